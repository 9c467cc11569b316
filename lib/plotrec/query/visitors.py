"""A list for someone who is in no table, from a few films that they like."""

from collections import defaultdict

import numpy as np
import pyarrow as pa

from plotrec.arrays import positions
from plotrec.errors import InputError
from plotrec.query.lookups import Row, best_of, neighbours_of
from plotrec.query.release import LiveRelease

_CONFIDENCE, _REASONS = 10, 3
Pulls = tuple[pa.Array, np.ndarray]
"""Items, and what each liked film adds to the score of each."""


def _by_factors(model: dict, liked: pa.Array) -> Pulls | None:
    """The least-squares fit that a user with these likes would get. The factors' Gram matrix is the identity."""
    vectors, places = model["whitened"], positions(liked, model["item_ids"])
    own = vectors[places] * (is_known := model["is_known"][places] > 0)[:, None]
    if not is_known.all():
        return None
    fit = np.linalg.solve(np.eye(own.shape[1]) + _CONFIDENCE * own.T @ own, (1 + _CONFIDENCE) * own.T)
    is_listed = (model["is_candidate"] & model["is_known"]) > 0
    return model["item_ids"].filter(is_listed), (vectors @ fit.astype(np.float32))[is_listed]


def _by_neighbours(release: LiveRelease, liked: pa.Array) -> Pulls:
    pulls: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(liked)))
    for place, item in enumerate(liked.to_pylist()):
        for row in next(iter(neighbours_of(release, item, None).values()), []):
            pulls[row["item_id"]][place] = row["score"]
    if not pulls:
        raise InputError("nothing is known of those films: they have neither usable text nor ratings")
    return pa.array(list(pulls)), np.array(list(pulls.values()))


def for_likes(release: LiveRelease, liked: list[Row], count: int) -> list[Row]:
    """From the served model's factors; or, if it has none for one of these films, from their neighbours."""
    liked_ids, model = (
        pa.array([item["item_id"] for item in liked]),
        release.model("likes") if "likes" in release.models else None,
    )
    ids, pulls = (model and _by_factors(model, liked_ids)) or _by_neighbours(release, liked_ids)
    is_listed = positions(ids, liked_ids) < 0
    if model:
        is_listed &= model["is_candidate"][positions(ids, model["item_ids"])] > 0
    rows = best_of(release, ids, pulls.sum(axis=1), is_listed, count)
    for row, own in zip(
        rows, pulls[positions(pa.array([row["item_id"] for row in rows], pa.string()), ids)], strict=True
    ):
        row["because"] = [liked[at] for at in np.argsort(-own, kind="stable")[:_REASONS] if own[at] > 0]
    return rows
