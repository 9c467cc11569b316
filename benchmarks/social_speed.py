"""SoRec, BPR and SBPR beside Cornac's on 10M ratings: from the packed ratings and the links' rows to stored factors."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from cornac.models import BPR, SBPR, Recommender, SoRec

from accuracy import yardstick
from harness import Comparison, no_higher, no_lower, timed
from material import Material
from plotrec.ingest.inputs import read_inputs
from plotrec.models.predict import predict
from plotrec.models.recommend import recommend
from plotrec.models.registry import ModelOptions
from plotrec.models.rules import Lister
from plotrec.models.serving import Served, prepare
from plotrec.models.training import fit
from simulated import simulate_ratings
from social import settings_for
from social_peers import Cornac

_RATINGS, _USERS, _ITEMS, _SCORED_USERS = 10_000_000, 100_000, 20_000, 2000
_OURS = ModelOptions(**{name: {"consumed_from": 0} for name in ("bpr", "sbpr")})


def _simulated(material: Material, friends: int) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Training ratings, test ratings and links. A friend is another rater of one of the user's films."""
    count, users = (max(int(own * material.fraction), _SCORED_USERS) for own in (_RATINGS, _USERS))
    rows = simulate_ratings(count, users, _ITEMS).drop(columns="timestamp")
    is_test = (rows.user_id < _SCORED_USERS) & (rows.index % 10 == 0)
    raters = rows[~is_test].sort_values("item_id", kind="stable").user_id
    links = (
        pd.DataFrame({"user_id": raters, "friend_id": np.roll(raters, 1)}).sort_index().groupby("user_id").head(friends)
    )
    return rows[~is_test], rows[is_test].astype({"user_id": str, "item_id": str}), links


def _beside(material: Material, name: str, theirs: Recommender, friends: int) -> Comparison:
    (train, test, links), workspace, judge = _simulated(material, friends), material.workspace, yardstick(material.data)
    settings = settings_for(material.scratch, {"ratings": train, "links": links, "pairs": test.drop(columns="rating")})
    inputs, peer, model = read_inputs(workspace, settings), Cornac(train, links), getattr(_OURS, name)
    ours = timed(lambda: fit(workspace, model, inputs.ratings, inputs.catalogue, {}, None, inputs.follows))
    their_seconds, catalogue = timed(lambda: theirs.fit(peer.data)).seconds, inputs.catalogue
    prepared = prepare(model, ours.value.shared, {}, catalogue.is_candidate) | {"ids": catalogue.ids}
    served, numbered = Served(model, workspace.ship(prepared).load), test.astype({"user_id": int, "item_id": int})
    if model.predicts_ratings:
        rows = predict(served, ours.value.users, inputs.pairs).selectExpr("user_id", "inline(entries)").toPandas()
        both = rows, test.assign(prediction=peer.predictions(theirs, numbered))
        quality = no_higher("RMSE", *(judge.rmse(test, own) for own in both), 0)
    else:
        lists = recommend(Lister(served), ours.value.users, 10, settings.search).where(f"user_id < {_SCORED_USERS}")
        both = lists.selectExpr("user_id", "inline(entries)").toPandas(), peer.lists(theirs, numbered.user_id)
        quality = no_lower("NDCG@10", *(judge.ndcg(test, test, own) for own in both), 0)
    work = f"`{name}`, {len(train) / 1e6:.1f}M simulated ratings"
    return Comparison(name, work, ours.seconds, "Cornac", their_seconds, 2, quality)


def _like_ours(material: Material) -> dict[str, float]:
    epochs = _OURS.bpr.epochs_for(int(_RATINGS * material.fraction))
    return {"k": _OURS.bpr.rank, "max_iter": epochs, "learning_rate": 0.05, "num_threads": material.workspace.cores}


def sorec(material: Material) -> Iterator[Comparison]:
    yield _beside(material, "sorec", SoRec(k=10, max_iter=30), friends=10)


def bpr(material: Material) -> Iterator[Comparison]:
    yield _beside(material, "bpr", BPR(**_like_ours(material)), friends=10)


def sbpr(material: Material) -> Iterator[Comparison]:
    """With ten friends each, the process was killed on a machine of 24 GiB, apparently for want of memory."""
    yield _beside(material, "sbpr", SBPR(**_like_ours(material)), friends=3)
