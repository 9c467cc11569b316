"""Cornac's SoRec, BPR and SBPR, behind the frames that the other benchmarks use."""

import cornac
import numpy as np
import pandas as pd

from accuracy_peers import TOP, as_lists


class Cornac:
    """For `train` with `user_id`, `item_id` and `rating`, and `links` with `user_id` and `friend_id`."""

    def __init__(self, train: pd.DataFrame, links: pd.DataFrame) -> None:
        (who, self._users), (what, self._items) = train.user_id.factorize(), train.item_id.factorize()
        maps = [{name: at for at, name in enumerate(ids)} for ids in (self._users, self._items)]
        self.data = cornac.data.Dataset(*map(len, maps), *maps, (who, what, train.rating.to_numpy(float)))
        graph = cornac.data.GraphModality(data=[(*pair, 1.0) for pair in links.drop_duplicates().to_numpy()])
        self.data.add_modalities(user_graph=graph.build(id_map=maps[0]))

    def predictions(self, model: cornac.models.Recommender, pairs: pd.DataFrame) -> np.ndarray:
        """With the mean rating for an unknown user or item, as Cornac's own evaluation has."""
        numbers = zip(self._users.get_indexer(pairs.user_id), self._items.get_indexer(pairs.item_id), strict=True)
        return np.array([model.rate(*pair) if min(pair) >= 0 else self.data.global_mean for pair in numbers], float)

    def lists(self, model: cornac.models.Recommender, users: pd.Series) -> pd.DataFrame:
        rows = np.flatnonzero(self._users.isin(users))
        scores = np.array([model.score(row) for row in rows])
        scores[self.data.matrix[rows].nonzero()] = -np.inf
        best = np.argpartition(-scores, TOP, axis=1)[:, :TOP]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, axis=1)), axis=1)
        return as_lists(self._users[rows], self._items, best)
