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


def _by_factors(release: LiveRelease, liked: pa.Array) -> Pulls | None:
    """The least-squares fit that a user with these likes would get. The factors' Gram matrix is the identity."""
    if "likes" not in release.models:
        return None
    model = release.model("likes")
    vectors, places, is_known = model["whitened"], positions(liked, model["item_ids"]), model["is_known"] > 0
    if not is_known[places].all():
        return None
    own = vectors[places]
    fit = np.linalg.solve(np.eye(own.shape[1]) + _CONFIDENCE * own.T @ own, (1 + _CONFIDENCE) * own.T)
    return model["item_ids"].filter(is_known), (vectors @ fit.astype(np.float32))[is_known]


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
    liked_ids = pa.array([item["item_id"] for item in liked])
    ids, pulls = _by_factors(release, liked_ids) or _by_neighbours(release, liked_ids)
    rows = best_of(release, "recommendations", ids, pulls.sum(axis=1) * (positions(ids, liked_ids) < 0), count)
    places = positions(pa.array([row["item_id"] for row in rows], pa.string()), ids)
    for row, own in zip(rows, pulls[places], strict=True):
        row["because"] = [liked[at] for at in np.argsort(-own, kind="stable")[:_REASONS] if own[at] > 0]
    return rows
