"""Running a plan of trials, and gathering its estimates."""

from dataclasses import dataclass, replace
from itertools import product
from multiprocessing.pool import ThreadPool

import numpy as np

from plotrec.arrays import Arrays
from plotrec.errors import InputError
from plotrec.evaluation.metrics import Metric
from plotrec.evaluation.tallies import SEGMENTS, Estimate, estimates
from plotrec.pipeline.trials import Plan, Trials
from plotrec.progress import Progress
from plotrec.spark.blocks import Blocks
from plotrec.spark.rounds import train
from plotrec.spark.workspace import Workspace

_RATINGS_FOR_ONE_TASK = 5_000_000


@dataclass(frozen=True)
class Result:
    label: str
    settings: dict[str, object]
    """Those that a search chose most often, where there was one."""
    searched: list[str]
    estimates: dict[tuple[str, Metric], Estimate]
    """By segment and metric."""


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


def run_plan(workspace: Workspace, plan: Plan, blocks: Blocks, ratings: int) -> list[Result]:
    return _results(plan, _run(workspace, plan, blocks, ratings))
