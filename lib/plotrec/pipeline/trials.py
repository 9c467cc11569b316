"""Evaluation on the executors. Every split, model and search runs inside one stage of training in rounds."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import pyarrow as pa

from plotrec.arrays import Arrays, id_keys, offsets_of, owners
from plotrec.evaluation.answers import Answers, Judged
from plotrec.evaluation.metrics import Metric
from plotrec.evaluation.rows import Rows, scramble
from plotrec.evaluation.splits import Split
from plotrec.evaluation.tallies import no_tallies, tally
from plotrec.ingest.ratings import NO_TIME
from plotrec.models.feedback import Setting
from plotrec.models.graph import Links, known_users
from plotrec.models.model import Model, spaces_for
from plotrec.models.profiles import Profiles
from plotrec.models.serving import Served, prepare
from plotrec.models.training import fit_shard, load_spaces
from plotrec.pipeline.answerers import GivenLists, ModelAnswers
from plotrec.pipeline.contest import Contender
from plotrec.spark.rounds import Outcome, Rounds, Shard
from plotrec.spark.workspace import Shipped


@dataclass(frozen=True)
class Plan:
    contenders: list[Contender]
    metrics: list[Metric]
    split: Split
    validation: Split
    """Made inside each training part, for a search to choose on."""
    among_test_items: bool
    liked: float | None
    explicit: bool
    half_life: float
    seed: int
    block_size: int
    catalogue: Shipped
    """`ids` and `is_candidate`."""
    spaces: dict[str, Shipped]
    usual_spaces: list[str]


@dataclass(frozen=True)
class Fold:
    train: Rows
    test: Rows
    item_counts: np.ndarray
    """Over all shards' training rows, as is the next."""
    user_count: int
    is_candidate: np.ndarray
    is_usable: bool


def _rows(blocks: list[Arrays], ids: pa.Array, user_keys: np.ndarray, item_keys: np.ndarray) -> Rows:
    def column(name: str, otherwise: float) -> np.ndarray:
        return np.concatenate([block.get(name, np.full(len(block["values"]), otherwise)) for block in blocks])

    offsets, items, values, *_ = Profiles.from_blocks(blocks, ids)
    users = owners(offsets)
    keys = scramble(scramble(user_keys, 0)[users] ^ item_keys[items], 0)
    times, for_training = column("timestamp", float(NO_TIME)), column("for_training", 1) > 0
    return Rows(users, items.astype(np.int64), values, times, keys, for_training, column("views", 0.0))


class Trials:
    """One shard's part in them."""

    def __init__(self, plan: Plan, shard: Shard) -> None:
        self._plan, self._shard, catalogue = plan, shard, plan.catalogue.load()
        self._ids, self._is_candidate = catalogue["ids"], catalogue["is_candidate"]
        self._user_ids = pa.concat_arrays([block["user_ids"] for block in shard.blocks])
        self._user_keys, self._item_keys = id_keys(self._user_ids), id_keys(self._ids)
        self._rows = _rows(shard.blocks, self._ids, self._user_keys, self._item_keys)
        self._spaces, self._links = load_spaces(plan.spaces), Links.from_blocks(shard.blocks)

    def run(self, trials: list[tuple[int, int]]) -> Rounds:
        """Each trial is the number of a split and of a contender."""
        plan, done = self._plan, 0
        tallies = np.array([no_tallies(len(plan.metrics)) for _ in plan.contenders])
        chosen = np.full((plan.split.count, len(plan.contenders)), -1)
        for number, own in groupby(trials, lambda trial: trial[0]):
            fold = yield from self._fold(plan.split, self._rows, number, plan.seed)
            for _, place in own if fold.is_usable else ():
                contender = plan.contenders[place]
                metrics = {at: metric for at, metric in enumerate(plan.metrics) if contender.supports(metric)}
                chosen[number, place] = yield from self._search(contender.variants, fold, next(iter(metrics.values())))
                if chosen[number, place] >= 0:
                    model = contender.variants[chosen[number, place]] if contender.variants else None
                    yield from self._measure(model, fold, metrics, tallies[place])
                done += 1
                self._shard.advanced(done / len(trials))
        return Outcome({"tallies": (yield tallies), "chosen": chosen})

    def _fold(self, split: Split, rows: Rows, number: int, seed: int) -> Generator[np.ndarray, np.ndarray, Fold]:
        held_out, size = (yield from split.held_out(rows, self._item_keys, number, seed)), len(self._ids)
        train, test = rows.where(~held_out), rows.where(held_out)
        counts, in_test = (yield np.array([np.bincount(part.items, minlength=size) for part in (train, test)])).copy()
        (users,) = yield np.array([np.count_nonzero(np.bincount(train.users))])
        is_candidate = self._is_candidate & (in_test > 0) if split.holds_out_items else self._is_candidate
        return Fold(train, test, counts, users, is_candidate, bool(users and in_test.any() and is_candidate.any()))

    def _search(self, variants: list[Model], fold: Fold, metric: Metric) -> Generator[np.ndarray, np.ndarray, int]:
        """The variant that does best on a split of the training part, or -1 if that is too small to split."""
        if len(variants) < 2:
            return 0
        plan, rows = self._plan, fold.train
        if plan.split.holds_out_items:  # or their few revealed ratings would be taken for the newest items again
            rows = rows.where(~fold.is_candidate[rows.items])
        inner = yield from self._fold(plan.validation, rows, 0, plan.seed + 1)
        values = []
        for variant in variants if inner.is_usable else ():
            sums = no_tallies(1)[:1]
            yield from self._measure(variant, inner, {0: metric}, sums)
            values.append(metric.value((yield sums[0, 0].sum(axis=1))) * (-1 if metric.lower_is_better else 1))
        return -1 if np.isnan(values).all() else int(np.nanargmax(values))

    def _answers(self, model: Model | None, fold: Fold) -> Generator[np.ndarray, np.ndarray, Answers]:
        if not model:
            return GivenLists(self._shard.blocks, self._user_ids, self._ids)
        plan, train, lengths = self._plan, fold.train, np.bincount(fold.train.users, minlength=len(self._user_keys))
        extras = {"timestamp": train.times, "views": train.views}
        given = (column if name in self._shard.blocks[0] else None for name, column in extras.items())
        links = self._links if model.reads_links else None
        is_known = yield from known_users(self._shard, links, lengths > 0)
        profiles = Profiles(offsets_of(lengths[is_known]), train.items.astype(np.int32), train.values, *given)
        spaces = spaces_for(model, plan.usual_spaces, self._spaces)
        setting = Setting(len(self._ids), plan.explicit, spaces, plan.half_life)
        quiet = replace(self._shard, advanced=lambda _: None)
        vectors, trained = yield from fit_shard(
            model, quiet, profiles, setting, plan.seed, links and links.select(is_known)
        )
        prepared = prepare(model, trained, spaces, fold.is_candidate)
        return ModelAnswers(Served(model, lambda: prepared), profiles, vectors, is_known, plan.block_size)

    def _measure(
        self, model: Model | None, fold: Fold, metrics: dict[int, Metric], into: np.ndarray
    ) -> Generator[np.ndarray, np.ndarray, None]:
        plan, answers, candidates = (
            self._plan,
            (yield from self._answers(model, fold)),
            np.flatnonzero(fold.is_candidate),
        )
        judged = Judged(
            answers, fold.train, fold.test, ~(fold.test.values < (-np.inf if plan.liked is None else plan.liked)),
            self._user_keys, candidates[np.argsort(scramble(self._item_keys[candidates], plan.seed))],
            np.log2((fold.user_count + 1) / (fold.item_counts + 1)), plan.among_test_items,
            max(metric.k for metric in metrics.values()),
        )  # fmt: skip
        yield from tally(judged, metrics, fold.item_counts, self._shard.number == 0, into)
