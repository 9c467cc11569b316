"""The ingest stage: every input opened and checked, then read once."""

from dataclasses import dataclass
from functools import reduce

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from plotrec.errors import InputError, MissingInputError
from plotrec.ingest.catalogue import Catalogue, build_catalogue
from plotrec.ingest.columns import Checked, Columns
from plotrec.ingest.events import DAY, EventsSource, choose_event_columns
from plotrec.ingest.ratings import Ratings, RatingsSource, choose_columns, pack_ratings
from plotrec.ingest.source import Opened, Source, blaming, open_source
from plotrec.ingest.users import UsersSource
from plotrec.options import Options
from plotrec.spark.workspace import Workspace

_FEEDBACK = ("ratings", "events")
_NO_TIMES = "setting users.active_within_days: needs ratings that have a timestamp, or --events"


class InputOptions(Options):
    items: Source = Source()
    ratings: RatingsSource = RatingsSource()
    events: EventsSource = EventsSource()
    corpus: Source = Source()
    pairs: Source = Source()
    candidates: Source = Source()
    users: UsersSource = UsersSource()
    test: Source = Source()
    lists: Source = Source()


@dataclass(frozen=True)
class OpenedInputs:
    """Inputs that exist and have the right columns. Getting this far writes nothing."""

    tables: dict[str, Checked]
    explicit: bool
    estimated_ratings: int
    """Views included."""
    events: EventsSource
    active_within_days: float | None


@dataclass(frozen=True)
class Inputs:
    items: DataFrame | None
    corpus: DataFrame | None
    pairs: DataFrame | None
    lists: DataFrame | None
    users: DataFrame | None
    active_since: float | None
    ratings: Ratings | None
    catalogue: Catalogue
    rows: dict[str, int]
    fingerprints: dict[str, str]

    @property
    def most_lists(self) -> int:
        return self.rows.get("users", self.catalogue.user_count)


def _choose(name: str, opened: Opened) -> Columns:
    columns = Columns(opened)
    if name in ("pairs", "lists", "users"):
        columns.identifier("user_id")
    if name == "pairs" and columns.has("timestamp"):
        columns.time("timestamp")
    if name == "lists":
        columns.number("rank", may_be_negative=True)
    if name == "corpus":
        columns.text("plot")
    elif name != "users":
        columns.identifier("item_id")
    if name == "items":
        columns.text("title")
        columns.text("plot")
        columns.year("year")
        for attribute in ("genres", "director", "cast", "tags"):
            columns.text(attribute, required=False, joined_by="|")
    return columns


def open_inputs(spark: SparkSession, options: InputOptions, unused: tuple[str, ...] = ()) -> OpenedInputs:
    tables, explicit, estimated_ratings = {}, False, 0
    for name in InputOptions.model_fields:
        source = getattr(options, name)
        if not source.path or name in unused:
            continue
        opened = open_source(spark, name, source)
        if name == "ratings":
            columns, explicit = choose_columns(opened, source.kind)
        elif name == "events":
            columns = choose_event_columns(opened, source)
        elif name == "test":
            columns, _ = choose_columns(opened, "explicit" if explicit else "implicit")
        else:
            columns = _choose(name, opened)
        if name in _FEEDBACK:
            with blaming(opened.label):
                estimated_ratings += opened.estimate_rows()
        tables[name] = columns.checked()
    if "pairs" in tables and not explicit:
        raise InputError("pairs: predicting them needs explicit ratings")
    days = None if "users" in unused else options.users.active_within_days
    if days and not any("timestamp" in tables[name].frame.columns for name in _FEEDBACK if name in tables):
        raise InputError(_NO_TIMES)
    return OpenedInputs(tables, explicit, estimated_ratings, options.events, days)


def _feedback(opened: OpenedInputs, test: DataFrame | None) -> DataFrame:
    """Ratings, views and any given test part, as one table."""
    parts = [opened.tables["ratings"].frame] if "ratings" in opened.tables else []
    if "events" in opened.tables:
        parts.append(opened.events.counted(opened.tables["events"].frame))
    given = reduce(lambda one, other: one.unionByName(other, allowMissingColumns=True), parts)
    if not test:
        return given
    marked = given.withColumn("for_training", F.lit(1.0))
    both = marked.unionByName(test.withColumn("for_training", F.lit(0.0)), allowMissingColumns=True)
    return both.select(marked.columns)


def read_inputs(workspace: Workspace, opened: OpenedInputs) -> Inputs:
    frames: dict[str, DataFrame] = {}
    rows: dict[str, int] = {}
    fingerprints, ratings = {}, None
    for name, table in sorted(opened.tables.items(), key=lambda entry: entry[0] in _FEEDBACK):  # they take in `test`
        if name not in _FEEDBACK:
            with blaming(table.label):
                frames[name] = workspace.keep(table.frame)
        elif not ratings:
            with blaming(" or ".join(opened.tables[own].label for own in _FEEDBACK if own in opened.tables)):
                given, size = _feedback(opened, frames.get("test")), opened.estimated_ratings + rows.get("test", 0)
                ratings = pack_ratings(workspace, given, size, opened.explicit, opened.events.half_life_days * DAY)
        rows[name], fingerprints[name] = table.verify()
        if not rows[name] and name != "pairs":
            raise MissingInputError(f"{table.label}: has no rows")
    catalogue = build_catalogue(frames.get("items"), ratings, frames.get("candidates"))
    since = None
    if opened.active_within_days:
        if catalogue.newest is None:
            raise InputError(_NO_TIMES)
        since = catalogue.newest - opened.active_within_days * DAY
    items, corpus, pairs, lists, users = map(frames.get, ("items", "corpus", "pairs", "lists", "users"))
    return Inputs(items, corpus, pairs, lists, users, since, ratings, catalogue, rows, fingerprints)
