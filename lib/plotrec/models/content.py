"""From what is known about an item to its factors: Gaussian-process regression (Rasmussen and Williams 2006).

Two items' similarity is a weighted sum over the spaces, and the weights are those under which the rated items' factors
are most likely (MacKay 1992). So a space that says nothing about taste drops out by itself.
"""

from collections.abc import Generator
from typing import Any

import numpy as np
import scipy.sparse

from plotrec.arrays import Arrays, slices
from plotrec.kernels.matrices import inverse
from plotrec.models.feedback import Spaces
from plotrec.spark.rounds import Shard, gather
from plotrec.vectors.attributes import PROMINENCE

_MOST_EXAMPLES, _TUNING_EXAMPLES, _TUNING_STEPS = 4096, 1024, 10
_ITEMS_AT_ONCE, _EXAMPLES_AT_ONCE = 1024, 256  # a tile that stays in cache
_LEAST_NOISE = 0.02
_TRUSTED_AFTER_RATINGS = 30


def is_described(spaces: Spaces, size: int) -> np.ndarray:
    """For each item, whether it has any content."""
    described = np.zeros(size, bool)
    for name, space in spaces.items():
        described[space.items] |= name != PROMINENCE
    return described


def doubt(counts: np.ndarray) -> np.ndarray:
    """A rarely rated item's factors are mostly shrinkage, and would teach a regression that every film is bland."""
    return 1 + _TRUSTED_AFTER_RATINGS / np.maximum(counts, 0.5)


def _terms(spaces: Spaces, curved: bool = True) -> list[tuple[str, bool]]:
    """Each space's dot product; and for dense text vectors its cube as well, which singles out close matches."""
    dense = [name for name, space in spaces.items() if space.metric == "cosine" and not space.is_sparse]
    return [(name, False) for name in spaces] + [(name, True) for name in dense if curved]


def _similarities(left: Any, right: Any, cubed: bool) -> np.ndarray:
    products = left @ right.T
    products = products.toarray() if scipy.sparse.issparse(products) else products
    if cubed:
        products *= np.square(products)
    return products


def _tune(kernels: list[np.ndarray], targets: np.ndarray, doubts: np.ndarray) -> np.ndarray:
    """A weight for each kernel, where the noise has 1."""
    stack = np.array([*kernels, np.diag(doubts / doubts.mean())], np.float32).reshape(len(kernels) + 1, -1)
    targets = (targets / (np.sqrt(np.mean(np.square(targets))) or 1)).astype(np.float32)
    weights = np.append(np.full(len(kernels), 0.5 / len(kernels)), 0.5)
    for _ in range(_TUNING_STEPS):
        precision = inverse((weights.astype(np.float32) @ stack).reshape(len(targets), -1))
        solved = precision @ targets
        found, expected = stack @ (solved @ solved.T).ravel() / targets.shape[1], stack @ precision.ravel()
        weights *= np.maximum(found, 0) / np.maximum(expected, 1e-12)
        weights[-1] = max(weights[-1], _LEAST_NOISE * max(weights.sum(), 1))
    return weights[:-1] / weights[-1] * doubts.mean()


def regress(
    spaces: Spaces, items: np.ndarray, targets: np.ndarray, counts: np.ndarray, doubts: np.ndarray,
    importance: np.ndarray | None = None, curved: bool = True,
) -> Arrays:  # fmt: skip
    """Learn the `targets` of these items from at most a few thousand of them, preferring those with high `counts`.

    An item's noise is in proportion to its `doubts`. An error e costs e . importance . e.
    """
    mean = np.average(targets, axis=0, weights=1 / doubts).astype(np.float32)
    usable = np.flatnonzero(np.any([np.isin(items, space.items) for space in spaces.values()] or [items < 0], axis=0))
    if len(usable) < 2:
        return {"mean": mean, "examples": items[:0]}
    lots = np.random.default_rng(0).random(len(usable)) / np.sqrt(counts[usable])
    chosen = np.sort(usable[np.argsort(lots)[:_MOST_EXAMPLES]])
    examples, targets, doubts = items[chosen], (targets[chosen] - mean).astype(np.float32), doubts[chosen]
    rows, terms = {name: space.unit_rows(examples) for name, space in spaces.items()}, _terms(spaces, curved)

    sample = np.random.default_rng(1).permutation(len(chosen))[:_TUNING_EXAMPLES]
    strengths, axes = np.linalg.eigh(np.eye(len(mean)) if importance is None else importance)
    kernels = [_similarities(rows[name][sample], rows[name][sample], cubed) for name, cubed in terms]
    weights = _tune(kernels, targets[sample] @ (axes * np.sqrt(np.maximum(strengths, 0))), doubts[sample])

    covariance = np.diag(doubts.astype(np.float32))
    for (name, cubed), weight in zip(terms, weights.astype(np.float32), strict=True):
        covariance += _similarities(rows[name] * weight ** np.float32(1 / 3 if cubed else 1), rows[name], cubed)
    precision = inverse(covariance)
    slopes = precision @ targets
    left_out = mean + targets - slopes / np.diag(precision)[:, None]
    return {"mean": mean, "examples": examples, "weights": weights, "slopes": slopes, "left_out": left_out}


def side_by_side(regressions: list[Arrays]) -> Arrays:
    """Regressions on the same items and counts as one, so that guessing compares each item with the examples once."""
    first = regressions[0]
    joined = {name: np.hstack([own[name] for own in regressions]) for name in first.keys() - {"examples", "weights"}}
    if "weights" in first:
        joined["weights"] = np.hstack([np.tile(own["weights"][:, None], len(own["mean"])) for own in regressions])
    return first | joined


def guess(regression: Arrays, spaces: Spaces, items: np.ndarray) -> np.ndarray:
    """What content says of these ascending items. An example's own targets have no part in its guess."""
    guesses, examples = np.tile(regression["mean"], (len(items), 1)), regression["examples"]
    if not len(examples):
        return guesses
    is_example = np.isin(items, examples)
    guesses[is_example] = regression["left_out"][np.searchsorted(examples, items[is_example])]
    others = np.flatnonzero(~is_example)
    for (name, cubed), weight in zip(_terms(spaces), regression["weights"], strict=False):
        known, slopes = spaces[name].unit_rows(examples), np.float32(weight) * regression["slopes"]
        used = np.unique(known.indices) if spaces[name].is_sparse else slice(None)
        slopes = slopes if cubed else known[:, used].T @ slopes
        for part in (others[own] for own in slices(len(others), _ITEMS_AT_ONCE * (1 if cubed else 16))):
            rows = spaces[name].unit_rows(items[part])
            if cubed:
                tiles = slices(len(examples), _EXAMPLES_AT_ONCE)
                guesses[part] += sum(_similarities(rows, known[tile], cubed) @ slopes[tile] for tile in tiles)
            else:
                guesses[part] += rows[:, used] @ slopes
    return guesses


def guess_together(
    shard: Shard, regression: Arrays, spaces: Spaces, items: np.ndarray
) -> Generator[np.ndarray, np.ndarray, np.ndarray]:
    own = guess(regression, spaces, items[shard.share_of(len(items))])
    return (yield from gather(shard, own.ravel())).reshape(len(items), own.shape[1])
