"""`plotrec evaluate`: compare models on the same splits, and record how they did."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from plotrec.errors import InputError
from plotrec.evaluation.metrics import Metric
from plotrec.evaluation.splits import Split
from plotrec.ingest.inputs import Inputs
from plotrec.ingest.links import with_links
from plotrec.ingest.ratings import Ratings
from plotrec.models.training import require_suitable
from plotrec.pipeline.answerers import pack_lists
from plotrec.pipeline.attempt import ingest, work_area
from plotrec.pipeline.build import Build
from plotrec.pipeline.contest import Contender
from plotrec.pipeline.reports import leave_page
from plotrec.pipeline.results import Result, run_plan
from plotrec.pipeline.sample import topics_in
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.summary import Summary
from plotrec.pipeline.texts import embedded_spaces
from plotrec.pipeline.trials import Plan
from plotrec.progress import Progress
from plotrec.report.evaluation import evaluation_page
from plotrec.report.topics import Topics
from plotrec.spark.workspace import Workspace
from plotrec.store.output import Output
from plotrec.store.retention import EVALUATION

_LISTS_LABEL = "given lists"


@dataclass(frozen=True)
class Evaluation:
    split: Split
    among: str
    metrics: list[Metric]
    results: list[Result]
    topics: list[Topics]

    @property
    def method(self) -> str:
        is_ranked = not all(metric.is_of_ratings for metric in self.metrics)
        return f"Held out: {self.split}." + f"\nRanked among: {self.among}." * is_ranked


def _splits(settings: Settings, ratings: Ratings) -> tuple[Split, Split]:
    """The split, and the one that a search makes inside its training part."""
    split, has_test = settings.evaluate.split, bool(settings.test.path)
    usual = "time" if ratings.timed else "per_user"
    split = split.model_copy(update={"kind": split.kind or ("given" if has_test else usual)})
    if has_test != (split.kind == "given"):
        raise InputError("setting evaluate.split.kind: `given` needs --test, and --test goes with no other kind")
    if split.kind in ("time", "latest_items") and not ratings.timed:
        raise InputError(f"setting evaluate.split.kind: `{split.kind}` needs a timestamp column in the ratings")
    return split, Split.model_validate({"kind": usual}) if has_test else split


def _contenders(settings: Settings, inputs: Inputs, ratings: Ratings, metrics: list[Metric]) -> list[Contender]:
    if not ratings.explicit and (of_ratings := [metric for metric in metrics if metric.is_of_ratings]):
        raise InputError(f"setting evaluate.metrics: {of_ratings[0]} needs explicit ratings")
    usual = list(dict.fromkeys([settings.ranking_model, *[settings.rating_model] * ratings.explicit]))
    contenders = settings.evaluate.contenders(settings.models, usual, settings.seed)
    contenders = [Contender(_LISTS_LABEL, [])] * bool(inputs.lists) + contenders
    for contender in contenders:
        for model in contender.variants:
            require_suitable(contender.label, model, ratings, inputs.catalogue)
    able = [contender for contender in contenders if any(map(contender.supports, metrics))]
    for contender in contenders:
        if contender not in able and not (settings.evaluate.models is None and contender.variants):
            raise InputError(f"setting evaluate.metrics: none of them applies to {contender.label}")
    if not able:
        raise InputError("setting evaluate.models: there is no model to measure")
    return able


def compare(workspace: Workspace, settings: Settings, summary: Summary) -> Evaluation:
    inputs = ingest(workspace, settings, summary, unused=("pairs", "users", "exclusions"))
    ratings, catalogue, options = inputs.ratings, inputs.catalogue, settings.evaluate
    assert ratings
    metrics, (split, validation) = options.chosen_metrics(ratings.explicit), _splits(settings, ratings)
    contenders, usual = _contenders(settings, inputs, ratings, metrics), settings.usual_spaces
    wanted = [name for contender in contenders for model in contender.variants for name in model.text_spaces(usual)]
    build = Build.in_work_area(workspace, summary)
    embedded = embedded_spaces(build, settings, inputs, list(dict.fromkeys(wanted)))
    spaces = {name: own.shipped for name, own in embedded}
    with summary.timed("evaluate", workspace.progress) as stage:
        plan = Plan(
            contenders, metrics, split, validation, options.among == "test_items", options.liked, ratings.explicit,
            ratings.half_life, settings.seed, settings.search.block_size,
            workspace.ship({"ids": catalogue.ids, "is_candidate": catalogue.is_candidate}), spaces, usual,
        )  # fmt: skip
        blocks, stage.rows = ratings.blocks, catalogue.pair_count
        if inputs.follows and any(model.reads_links for contender in contenders for model in contender.variants):
            blocks = with_links(workspace, blocks, inputs.follows)
        if inputs.lists:
            blocks = blocks.beside(inputs.lists, F.col("user_id"), pack_lists)
        results = run_plan(workspace, plan, blocks, stage.rows)

    among = "held-out items" if split.holds_out_items else "candidates" if settings.candidates.path else "catalogue"
    among = "each user's test items" if plan.among_test_items else among
    among += "" if plan.liked is None else f", liked from {plan.liked:g}"
    return Evaluation(split, among, metrics, results, topics_in(build))


def evaluation_rows(run_id: str, evaluation: Evaluation) -> list[tuple[object, ...]]:
    now = datetime.now(UTC)
    return [
        (run_id, now, str(evaluation.split), None if metric.is_of_ratings else evaluation.among, result.label,
         json.dumps(result.settings), segment, str(metric), *found)
        for result in evaluation.results
        for (segment, metric), found in result.estimates.items()
    ]  # fmt: skip


def run_evaluation(spark: SparkSession, settings: Settings, run_id: str, progress: Progress) -> Evaluation:
    """It takes no lock, as it only adds to a table of its own."""
    summary, output = Summary(run_id), Output.at(spark, settings.out)
    existed = output.folder.exists()
    try:
        with work_area(output, settings, run_id + EVALUATION, progress) as workspace:
            evaluation = compare(workspace, settings, summary)
        if not (rows := evaluation_rows(run_id, evaluation)):
            raise InputError("nothing could be measured: no user with training ratings has a relevant test rating")
        with summary.timed("publish", progress) as stage:
            output.claim()
            output.log("evaluations", *rows)
            output.register(settings.out)
            stage.rows = len(rows)
    finally:
        with suppress(Exception):
            if not output.is_claimed():
                output.remove_traces(with_folder=not existed)
    summary.status = "evaluated"
    shown = asdict(summary), evaluation.method, evaluation.metrics, evaluation.results, evaluation.topics
    leave_page(output.private, False, lambda: evaluation_page(*shown), summary, progress)
    summary.save(settings.summary)
    return evaluation
