"""The inputs' settings, and what each input's columns are read as. Nothing is written yet."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from pyspark.sql import SparkSession

from plotrec.errors import InputError
from plotrec.ingest.checked import Checked
from plotrec.ingest.columns import Columns
from plotrec.ingest.dates import DAY
from plotrec.ingest.events import EventsSource
from plotrec.ingest.names import AMOUNTS, PLOT_LANGUAGE, bare
from plotrec.ingest.opening import Opened, blaming, open_source
from plotrec.ingest.ratings import RatingsSource
from plotrec.ingest.rules import RuleOptions
from plotrec.ingest.source import Source
from plotrec.ingest.users import UsersSource
from plotrec.options import Options

FEEDBACK = ("ratings", "events")
NO_TIMES = "setting users.active_within_days: needs ratings that have a timestamp, or --events"
Day = date


class InputOptions(Options):
    date: Day | None = None
    """The [day that the run is for](nightly.md#dates), in UTC. Later ratings and views are left out."""
    items: Source = Source()
    ratings: RatingsSource = RatingsSource()
    events: EventsSource = EventsSource()
    links: Source = Source()
    corpus: Source = Source()
    pairs: Source = Source()
    candidates: Source = Source()
    deny: Source = Source()
    exclusions: Source = Source()
    users: UsersSource = UsersSource()
    test: Source = Source()
    lists: Source = Source()
    rules: RuleOptions = RuleOptions()

    @property
    def sources(self) -> dict[str, Source]:
        """Those that are given."""
        return {name: own for name, own in self if isinstance(own, Source) and own.path}

    @property
    def end_of_day(self) -> float | None:
        return datetime.combine(self.date, time(), UTC).timestamp() + DAY if self.date else None


@dataclass(frozen=True)
class OpenedInputs:
    """Inputs that exist and have the right columns."""

    tables: dict[str, Checked]
    explicit: bool
    estimated_ratings: int
    """Views included."""
    events: EventsSource
    active_within_days: float | None
    rules: RuleOptions


def _ratings(columns: Columns, kind: str | None) -> bool:
    """Returns whether they are explicit."""
    is_amount = any(bare(name) in AMOUNTS.split() for name in columns.given_names("rating"))
    explicit = kind == "explicit" or (kind is None and columns.has("rating") and not is_amount)
    if explicit or columns.has("rating"):
        columns.number("rating", may_be_negative=explicit)
    return explicit


def _with_ids(opened: Opened) -> Columns:
    columns = Columns(opened)
    if opened.name == "links" and len(columns.names) <= 3 and not columns.has("friend_id"):
        columns.take_in_order("user_id", "friend_id")
    for name in opened.shape.required:
        if name.endswith("_id"):
            columns.identifier(name)
    return columns


def _choose_others(columns: Columns, opened: Opened, options: InputOptions) -> None:
    name, shape = opened.name, opened.shape
    if name == "items":
        columns.text("title")
    if "plot" in shape.required:
        columns.prose("plot")
    if name == "items":
        columns.year("year")
        for attribute in ("genres", "director", "cast", "tags"):
            columns.text(attribute, joined_by="|")
        if columns.has("comments"):
            columns.prose("comments")
        if columns.has(PLOT_LANGUAGE):
            columns.text(PLOT_LANGUAGE)
        if options.rules.only or options.rules.never:
            columns.allow_by(options.rules)
    if name == "lists":
        columns.number("rank", may_be_negative=True)
    if "weight" in shape.optional and (columns.has("weight") or (name == "events" and options.events.min_weight)):
        columns.number("weight", may_be_negative=name == "links")
    if "timestamp" in shape.required or ("timestamp" in shape.optional and columns.has("timestamp")):
        columns.time("timestamp")


def open_inputs(spark: SparkSession, options: InputOptions, unused: tuple[str, ...] = ()) -> OpenedInputs:
    tables, explicit, estimated_ratings = {}, False, 0
    for name, source in options.sources.items():
        if name in unused:
            continue
        opened = open_source(spark, name, source)
        with blaming(opened.label, opened.proofread):
            columns = _with_ids(opened)
            if name == "ratings":
                explicit = _ratings(columns, options.ratings.kind)
            elif name == "test":
                _ratings(columns, "explicit" if explicit else "implicit")
            _choose_others(columns, opened, options)
            estimated_ratings += opened.estimate_rows() if name in FEEDBACK else 0
        tables[name] = columns.checked(options.end_of_day if name in FEEDBACK else None)
    if "pairs" in tables and not explicit:
        raise InputError("pairs: predicting them needs explicit ratings")
    days = None if "users" in unused else options.users.active_within_days
    if days and not any("timestamp" in tables[name].frame.columns for name in FEEDBACK if name in tables):
        raise InputError(NO_TIMES)
    return OpenedInputs(tables, explicit, estimated_ratings, options.events, days, options.rules)
