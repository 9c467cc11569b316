"""`plotrec evaluate`: compare models on the same splits, and record how they did."""

import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import product
from multiprocessing.pool import ThreadPool

import numpy as np
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from plotrec.arrays import Arrays
from plotrec.errors import InputError
from plotrec.evaluation.metrics import Metric
from plotrec.evaluation.splits import Split
from plotrec.evaluation.tallies import SEGMENTS, Estimate, estimates
from plotrec.ingest.inputs import Inputs
from plotrec.ingest.ratings import Ratings
from plotrec.models.training import require_suitable
from plotrec.pipeline.answerers import pack_lists
from plotrec.pipeline.attempt import attempt
from plotrec.pipeline.contest import Contender
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.summary import Summary
from plotrec.pipeline.texts import embedded_spaces
from plotrec.pipeline.trials import Plan, Trials
from plotrec.progress import Progress
from plotrec.spark.blocks import Blocks
from plotrec.spark.rounds import train
from plotrec.spark.workspace import Workspace

_RATINGS_FOR_ONE_TASK = 5_000_000
_LISTS_LABEL = "given lists"


@dataclass(frozen=True)
class Result:
    label: str
    settings: dict[str, object]
    """Those that a search chose most often, where there was one."""
    searched: list[str]
    estimates: dict[tuple[str, Metric], Estimate]
    """By segment and metric."""


@dataclass(frozen=True)
class Evaluation:
    split: Split
    among: str
    metrics: list[Metric]
    results: list[Result]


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


def _run(workspace: Workspace, plan: Plan, blocks: Blocks, ratings: int) -> list[Arrays]:
    """Ratings that one task can hold are not sharded: the cores take different trials instead."""
    trials = [(split, place) for split in range(plan.split.count) for place in range(len(plan.contenders))]
    if ratings <= _RATINGS_FOR_ONE_TASK and not workspace.shards:
        blocks = Blocks(blocks.frame, replace(blocks.layout, shards=1))
    teams = max(1, min(workspace.cores // blocks.layout.shards, len(trials)))

    def run(team: int) -> Arrays:
        whole_splits = plan.split.count >= teams
        own = [trial for at, trial in enumerate(trials) if (trial[0] if whole_splits else at) % teams == team]
        watched = workspace if team == 0 else replace(workspace, progress=Progress())
        return train(watched, blocks, lambda shard: Trials(plan, shard).run(own))[0]

    # Ctrl-C does not wait for this pool's threads. A fixed port serves one stage at a time.
    with ThreadPool(1 if workspace.port else teams) as pool:
        return pool.map(run, range(teams))


def _results(plan: Plan, parts: list[Arrays]) -> list[Result]:
    tallies = np.sum([part["tallies"] for part in parts], axis=0)
    chosen, results = np.max([part["chosen"] for part in parts], axis=0), []
    if (chosen < 0).any():
        raise InputError(f"holding out {plan.split} leaves nothing to train on, to test on, or to validate a search on")
    for contender, choices in zip(plan.contenders, chosen.T, strict=True):
        variants = [variant.model_dump() for variant in contender.variants] or [{}]
        searched = [name for name in variants[0] if any(variant[name] != variants[0][name] for variant in variants)]
        results.append(Result(contender.label, variants[np.bincount(choices).argmax()], searched, {}))
    for (row, segment), (column, metric) in product(enumerate(SEGMENTS), enumerate(plan.metrics)):
        for place, found in estimates(metric, tallies[:, row, column]).items():
            results[place].estimates[segment, metric] = found
    return results


def _compare(workspace: Workspace, settings: Settings, inputs: Inputs, summary: Summary) -> Evaluation:
    ratings, catalogue, options = inputs.ratings, inputs.catalogue, settings.evaluate
    assert ratings
    metrics, (split, validation) = options.chosen_metrics(ratings.explicit), _splits(settings, ratings)
    contenders, usual = _contenders(settings, inputs, ratings, metrics), settings.usual_spaces
    wanted = [name for contender in contenders for model in contender.variants for name in model.text_spaces(usual)]
    spaces = {
        name: workspace.ship(space.as_arrays())
        for name, space in embedded_spaces(workspace, settings, inputs, list(dict.fromkeys(wanted)), summary)
    }
    with summary.timed("evaluate", workspace.progress) as stage:
        plan = Plan(
            contenders, metrics, split, validation, options.among == "test_items", options.liked, ratings.explicit,
            ratings.half_life, settings.seed, settings.search.block_size,
            workspace.ship({"ids": catalogue.ids, "is_candidate": catalogue.is_candidate}), spaces, usual,
        )  # fmt: skip
        blocks, stage.rows = ratings.blocks, catalogue.pair_count
        if inputs.lists:
            blocks = blocks.beside(inputs.lists, F.col("user_id"), pack_lists)
        parts = _run(workspace, plan, blocks, stage.rows)
    results = _results(plan, parts)

    among = "held-out items" if split.holds_out_items else "candidates" if settings.candidates.path else "catalogue"
    among = "each user's test items" if plan.among_test_items else among
    return Evaluation(split, among + ("" if plan.liked is None else f", liked from {plan.liked:g}"), metrics, results)


def run_evaluation(spark: SparkSession, settings: Settings, run_id: str, progress: Progress) -> Evaluation:
    summary = Summary(run_id)
    with attempt(spark, settings, summary, progress, unused=("pairs", "users")) as (workspace, output, read):
        evaluation, now = _compare(workspace, settings, read(), summary), datetime.now(UTC)
        rows = [
            (run_id, now, str(evaluation.split), None if metric.is_of_ratings else evaluation.among, result.label,
             json.dumps(result.settings), segment, str(metric), *found)
            for result in evaluation.results
            for (segment, metric), found in result.estimates.items()
        ]  # fmt: skip
        if not rows:
            raise InputError("nothing could be measured: no user with training ratings has a relevant test rating")
        with summary.timed("publish", progress) as stage:
            output.claim()
            output.log("evaluations", *rows)
            stage.rows = len(rows)
    summary.status = "evaluated"
    summary.save(settings.summary)
    return evaluation
