"""The ingest stage: every input opened and checked, then read once."""

from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from plotrec.errors import InputError, MissingInputError
from plotrec.ingest.catalogue import Catalogue, build_catalogue
from plotrec.ingest.columns import Checked, Columns
from plotrec.ingest.ratings import Ratings, RatingsSource, choose_columns, pack_ratings
from plotrec.ingest.source import Opened, Source, blaming, open_source
from plotrec.options import Options
from plotrec.spark.workspace import Workspace


class InputOptions(Options):
    items: Source = Source()
    ratings: RatingsSource = RatingsSource()
    corpus: Source = Source()
    pairs: Source = Source()
    candidates: Source = Source()
    test: Source = Source()
    lists: Source = Source()


@dataclass(frozen=True)
class OpenedInputs:
    """Inputs that exist and have the right columns. Getting this far writes nothing."""

    tables: dict[str, Checked]
    explicit: bool
    estimated_ratings: int


@dataclass(frozen=True)
class Inputs:
    items: DataFrame | None
    corpus: DataFrame | None
    pairs: DataFrame | None
    lists: DataFrame | None
    ratings: Ratings | None
    catalogue: Catalogue
    rows: dict[str, int]
    fingerprints: dict[str, str]


def _choose(name: str, opened: Opened) -> Columns:
    columns = Columns(opened)
    if name in ("pairs", "lists"):
        columns.identifier("user_id")
    if name == "lists":
        columns.number("rank", may_be_negative=True)
    if name == "corpus":
        columns.text("plot")
    else:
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
            with blaming(opened.label):
                estimated_ratings = opened.estimate_rows()
        elif name == "test":
            columns, _ = choose_columns(opened, "explicit" if explicit else "implicit")
        else:
            columns = _choose(name, opened)
        tables[name] = columns.checked()
    if "pairs" in tables and not explicit:
        raise InputError("pairs: predicting them needs explicit ratings")
    return OpenedInputs(tables, explicit, estimated_ratings)


def read_inputs(workspace: Workspace, opened: OpenedInputs) -> Inputs:
    frames: dict[str, DataFrame] = {}
    rows: dict[str, int] = {}
    fingerprints, ratings = {}, None
    for name, table in sorted(opened.tables.items(), key=lambda entry: entry[0] == "ratings"):  # they take in `test`
        with blaming(table.label):
            if name == "ratings":
                given = _with_test(table.frame, frames.get("test"))
                ratings = pack_ratings(
                    workspace, given, opened.estimated_ratings + rows.get("test", 0), opened.explicit
                )
            else:
                frames[name] = workspace.keep(table.frame)
        rows[name], fingerprints[name] = table.verify()
        if not rows[name] and name != "pairs":
            raise MissingInputError(f"{table.label}: has no rows")
    catalogue = build_catalogue(frames.get("items"), ratings, frames.get("candidates"))
    items, corpus, pairs, lists = map(frames.get, ("items", "corpus", "pairs", "lists"))
    return Inputs(items, corpus, pairs, lists, ratings, catalogue, rows, fingerprints)


def _with_test(ratings: DataFrame, test: DataFrame | None) -> DataFrame:
    if not test:
        return ratings
    marked = ratings.withColumn("for_training", F.lit(1.0))
    return marked.unionByName(test.withColumn("for_training", F.lit(0.0)), allowMissingColumns=True).select(
        marked.columns
    )
