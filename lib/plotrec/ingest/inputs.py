"""The ingest stage: every input read once, as one snapshot."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from plotrec.errors import InputError, MissingInputError
from plotrec.ingest.catalogue import Catalogue, build_catalogue
from plotrec.ingest.checked import Verdict
from plotrec.ingest.choosing import FEEDBACK, NO_TIMES, InputOptions, OpenedInputs, open_inputs
from plotrec.ingest.dates import DAY
from plotrec.ingest.links import Follows
from plotrec.ingest.opening import blaming, files_of
from plotrec.ingest.ratings import Ratings, pack_ratings
from plotrec.spark.workspace import Workspace

_READINGS = 3


@dataclass(frozen=True)
class Inputs:
    items: DataFrame | None
    corpus: DataFrame | None
    pairs: DataFrame | None
    lists: DataFrame | None
    users: DataFrame | None
    exclusions: DataFrame | None
    active_since: float | None
    ratings: Ratings | None
    follows: Follows | None
    catalogue: Catalogue
    verdicts: dict[str, Verdict]

    @property
    def rows(self) -> dict[str, int]:
        return {name: verdict.rows for name, verdict in self.verdicts.items()}

    @property
    def fingerprints(self) -> dict[str, str]:
        return {name: verdict.fingerprint for name, verdict in self.verdicts.items()}

    @property
    def most_lists(self) -> int:
        return self.rows.get("users", max(self.catalogue.user_count, self.follows.followers if self.follows else 0))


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


def _read(workspace: Workspace, opened: OpenedInputs) -> Inputs:
    frames: dict[str, DataFrame] = {}
    verdicts: dict[str, Verdict] = {}
    ratings, feedback = None, [table.opened for name, table in opened.tables.items() if name in FEEDBACK]
    for name, table in sorted(opened.tables.items(), key=lambda entry: entry[0] in FEEDBACK):  # they take in `test`
        if name not in FEEDBACK:
            with blaming(table.opened.label, table.opened.proofread):
                frames[name] = workspace.keep(table.frame)
        elif not ratings:
            with blaming(" or ".join(own.label for own in feedback), *(own.proofread for own in feedback)):
                size = opened.estimated_ratings + (verdicts["test"].rows if "test" in verdicts else 0)
                given, half_life = _feedback(opened, frames.get("test")), opened.events.half_life_days * DAY
                ratings = pack_ratings(workspace, given, size, opened.explicit, half_life)
        verdicts[name] = table.verify(workspace)
        if not verdicts[name].rows and name not in ("pairs", "links", "deny", "exclusions"):
            raise MissingInputError(f"{table.opened.label}: has no rows")
    items, catalogue = build_catalogue(workspace, frames, ratings, opened)
    since = None
    if opened.active_within_days:
        if catalogue.newest is None:
            raise InputError(NO_TIMES)
        since = catalogue.newest - opened.active_within_days * DAY
    corpus, pairs, lists, users, exclusions = map(frames.get, ("corpus", "pairs", "lists", "users", "exclusions"))
    follows = Follows.among(frames["links"]) if "links" in frames else None
    return Inputs(items, corpus, pairs, lists, users, exclusions, since, ratings, follows, catalogue, verdicts)


def read_inputs(
    workspace: Workspace, options: InputOptions, unused: tuple[str, ...] = (),
    on_opened: Callable[[], None] = lambda: None
) -> Inputs:  # fmt: skip
    """Read them all again if a file changes meanwhile, since it may have been half old and half new."""
    paths = [source.path or "" for name, source in options.sources.items() if name not in unused]
    after = {path: set(files_of(workspace.spark, path)) for path in paths}
    outcome: Inputs | Exception
    for _ in range(_READINGS):
        before = after
        try:
            opened = open_inputs(workspace.spark, options, unused)
            on_opened()
            outcome = _read(workspace, opened)
        except Exception as error:
            outcome = error
        after = {path: set(files_of(workspace.spark, path)) for path in paths}
        if not (changed := [path for path in paths if not before[path] <= after[path]]):  # a new file harms nothing
            if isinstance(outcome, Exception):
                raise outcome
            return outcome
        workspace.progress.note(f"{changed[0]} changed while it was being read")
    raise MissingInputError(f"{changed[0]}: kept changing while it was being read; write it elsewhere, then move it")
