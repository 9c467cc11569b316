"""The peers of benchmarks/accuracy.py. A rater predicts each test row, and a ranker gives score matrices."""

import importlib.metadata
import sys
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import scipy.sparse
import surprise
from implicit.cpu.als import AlternatingLeastSquares
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import OneHotEncoder, normalize

KEYS = ["user_id", "item_id"]
LIKED, TOP = 4, 10
_RECENT_SHARES = (0.02, 0.05, 0.1, 0.2)


def user_mean(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    return test.user_id.map(train.groupby("user_id").rating.mean()).fillna(train.rating.mean()).to_numpy()


def surprise_svd(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    ratings = surprise.Dataset.load_from_df(train[[*KEYS, "rating"]], surprise.Reader())
    model = surprise.SVD(random_state=0).fit(ratings.build_full_trainset())
    return np.array([model.predict(*pair).est for pair in zip(test.user_id, test.item_id, strict=True)])


def my_fm(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    # myFM asks pkg_resources for its own version, and setuptools no longer ships that.
    lookup = SimpleNamespace(DistributionNotFound=ImportError, get_distribution=importlib.metadata.distribution)
    sys.modules.setdefault("pkg_resources", lookup)
    import myfm

    encoder = OneHotEncoder(handle_unknown="ignore").fit(train[KEYS])
    model, groups = myfm.MyFMRegressor(rank=16, random_seed=0), [len(ids) for ids in encoder.categories_]
    model.fit(encoder.transform(train[KEYS]), train.rating.to_numpy(), n_iter=200, group_shapes=groups)
    return np.clip(model.predict(encoder.transform(test[KEYS])), train.rating.min(), train.rating.max())


def as_lists(users: pd.Index, items: pd.Index, best: np.ndarray) -> pd.DataFrame:
    """`best` has a row of item numbers for each user, padded with -1."""
    rows, places = np.nonzero(best >= 0)
    return pd.DataFrame({"user_id": users[rows], "item_id": items[best[rows, places]], "rank": places + 1})


class Rankers:
    """Each ranker yields a users x items matrix of scores for every setting in its grid."""

    def __init__(self, train: pd.DataFrame, films: pd.DataFrame) -> None:
        self._train, self._films = train, films.fillna("")
        self._users, self._items = pd.Index(train.user_id.unique()), pd.Index(films.item_id)
        self._pairs = self._users.get_indexer(train.user_id), self._items.get_indexer(train.item_id)

    def _matrix(self, values: pd.Series) -> scipy.sparse.csr_matrix:
        matrix = scipy.sparse.csr_matrix((np.float32(values), self._pairs), (len(self._users), len(self._items)))
        matrix.eliminate_zeros()
        return matrix

    @cached_property
    def _inputs(self) -> list[scipy.sparse.csr_matrix]:
        """Liked films only, and every film with its rating as a graded weight."""
        ratings = self._train.rating
        return [self._matrix(ratings >= LIKED), self._matrix((ratings - 1) / (ratings.max() - 1))]

    def lists(self, scores: np.ndarray, candidates: pd.Series | None) -> pd.DataFrame:
        scores = np.array(np.broadcast_to(scores, (len(self._users), len(self._items))), np.float32)
        scores[self._pairs] = -np.inf
        if candidates is not None:
            scores[:, ~self._items.isin(candidates)] = -np.inf
        best = np.argpartition(-scores, TOP, axis=1)[:, :TOP]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, axis=1)), axis=1)
        return as_lists(self._users, self._items, best)

    def popularity(self) -> Iterator[np.ndarray]:
        yield np.asarray(self._inputs[0].sum(axis=0))

    def recent_popularity(self) -> Iterator[np.ndarray]:
        times, is_liked = self._train.timestamp, self._train.rating >= LIKED
        for share in _RECENT_SHARES:
            yield np.asarray(self._matrix(is_liked & (times > times.quantile(1 - share))).sum(axis=0))

    def ease(self) -> Iterator[np.ndarray]:
        for matrix in self._inputs:
            gram = (matrix.T @ matrix).toarray()
            for ridge in (100, 250, 600):
                weights = np.linalg.inv(gram + ridge * np.eye(len(gram), dtype=np.float32))
                weights /= -np.diag(weights)
                np.fill_diagonal(weights, 0)
                yield matrix @ weights

    def implicit_als(self) -> Iterator[np.ndarray]:
        for matrix, rank, (ridge, confidence) in product(
            self._inputs, (8, 64), ((10, 1), (30, 4), (100, 4), (100, 10))
        ):
            model = AlternatingLeastSquares(rank, ridge, confidence, iterations=10, num_threads=1, random_state=0)
            model.fit(matrix, show_progress=False)
            yield model.user_factors @ model.item_factors.T

    def content_profile(self) -> Iterator[np.ndarray]:
        """Cosine to the mean of the liked films: by TF-IDF of the plot, its LSA, and TF-IDF with the attributes."""
        films = self._films
        words = TfidfVectorizer(stop_words="english", sublinear_tf=True, min_df=2).fit_transform(films["plot"])
        names = TfidfVectorizer(token_pattern=r"[^|]+").fit_transform(
            films.genres + "|" + films.director + "|" + films.cast + "|" + films.year.str[:3]
        )
        topics = scipy.sparse.csr_matrix(TruncatedSVD(100, random_state=0).fit_transform(words))
        for space in map(normalize, (words, topics, scipy.sparse.hstack([words, names]))):
            yield self._inputs[0] @ (space @ space.T).toarray()
