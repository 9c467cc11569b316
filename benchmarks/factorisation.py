"""Implicit ALS beside MLlib's and implicit's, and users' lists beside MLlib's."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from threading import Barrier

import numpy as np
import pyarrow as pa
import scipy.sparse
from implicit.cpu.als import AlternatingLeastSquares
from pyspark.ml.recommendation import ALS
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from threadpoolctl import threadpool_limits

from als_problem import ITEMS, MODEL, PULL, Factors, K, problem_for, ridge_for_peers
from chain_mllib import product_search
from harness import Comparison, Timed, agreeing, timed
from material import Material
from plotrec.arrays import Arrays, row_lists
from plotrec.ingest.catalogue import Catalogue, build_catalogue
from plotrec.ingest.ratings import pack_ratings
from plotrec.models.feedback import Profiles, Setting
from plotrec.models.implicit_als import ImplicitAls
from plotrec.models.recommend import recommend
from plotrec.models.rules import Lister
from plotrec.models.serving import Served, prepare
from plotrec.models.training import Trained, fit, fit_shard
from plotrec.search.topk import SearchOptions
from plotrec.spark.driver import collect_table
from plotrec.spark.rounds import Shard, run_in_step

_FAINT = 0.001


def _matrix(rows: DataFrame, count: int, width: int = MODEL.rank) -> np.ndarray:
    """Rows of (id, vector) as a matrix indexed by id."""
    table, matrix = collect_table(rows.toDF("id", "vector")), np.zeros((count, width), np.float32)
    vectors = table["vector"].combine_chunks().flatten().to_numpy()
    matrix[table["id"].cast("int64").to_numpy()] = vectors.reshape(-1, width)
    return matrix


def _ours(material: Material, model: ImplicitAls) -> Timed[tuple[Trained, Catalogue, Factors]]:
    """From Parquet to factors."""
    workspace, problem = material.workspace, problem_for(material)

    def train() -> tuple[Trained, Catalogue]:
        as_read = problem.rows.select(*(F.col(name).cast("string") for name in problem.rows.columns))
        ratings = pack_ratings(workspace, as_read, problem.seen.nnz, explicit=False, half_life=np.inf)
        _, catalogue = build_catalogue(workspace, None, ratings, None, {})
        return fit(workspace, model, ratings, catalogue, {}), catalogue

    ours, items = timed(train), np.zeros((ITEMS, MODEL.rank), np.float32)
    trained, catalogue = ours.value
    items[catalogue.ids.cast("int64").to_numpy()[trained.shared["rated"]]] = trained.shared["item_vectors"]
    users = _matrix(trained.user_rows().select("user_id", "vector"), problem.seen.shape[0])
    return Timed(ours.seconds, (trained, catalogue, (users, items)))


def als(material: Material) -> Iterator[Comparison]:
    """MLlib's ridge grows with a row's ratings and ours does not, so the two share a loss only if both are faint."""
    problem, cores = problem_for(material), material.workspace.cores
    ours = _ours(material, MODEL.model_copy(update={"regularisation": _FAINT}))
    peer = ALS(
        rank=MODEL.rank, maxIter=MODEL.iterations, implicitPrefs=True, alpha=PULL, userCol="user_id",
        itemCol="item_id", numUserBlocks=cores, numItemBlocks=cores, regParam=_FAINT, seed=0,
    )  # fmt: skip
    theirs = timed(lambda: peer.fit(problem.rows.withColumn("rating", F.lit(1.0))))
    factors = _matrix(theirs.value.userFactors, problem.seen.shape[0]), _matrix(theirs.value.itemFactors, ITEMS)
    quality = problem.quality(ours.value[2], factors, ridge=0)
    yield Comparison("als", f"Implicit ALS, {problem.name}", ours.seconds, "MLlib", theirs.seconds, 10, quality)


def _in_threads(seen: scipy.sparse.csr_matrix, count: int) -> Factors:
    """plotrec's trainer without Spark: a thread for each shard."""
    profiles = Profiles(seen.indptr.astype(np.int64), seen.indices, seen.data)
    cuts = [*np.searchsorted(seen.indptr, np.arange(count) * seen.nnz / count), seen.shape[0]]
    parts: list[np.ndarray] = [np.empty(0)] * count
    meeting = Barrier(count)

    def train(number: int) -> tuple[np.ndarray, Arrays]:
        def add_others(part: np.ndarray) -> None:
            parts[number] = part
            meeting.wait()
            total = reduce(np.add, parts)
            meeting.wait()
            part[...] = total

        own, shard = profiles.part(slice(*cuts[number : number + 2])), Shard(number, count, [], lambda share: None)
        try:
            return run_in_step([fit_shard(MODEL, shard, own, Setting(ITEMS, False, {}), 0)], add_others)[0]
        except Exception:
            meeting.abort()
            raise

    with ThreadPoolExecutor(count) as pool:
        users, shared = zip(*pool.map(train, range(count)), strict=True)
    items = np.zeros((ITEMS, MODEL.rank), np.float32)
    items[shared[0]["rated"]] = shared[0]["item_vectors"]
    return np.concatenate(users), items


def als_kernel(material: Material) -> Iterator[Comparison]:
    problem, cores = problem_for(material), material.workspace.cores
    ridge, confidences = ridge_for_peers(problem.seen * PULL), problem.seen * (1 + PULL)
    with threadpool_limits(1, "blas"):
        peer = AlternatingLeastSquares(
            MODEL.rank, ridge, iterations=MODEL.iterations, num_threads=cores, random_state=0
        )
        ours = timed(lambda: _in_threads(problem.seen, cores))
        theirs = timed(lambda: peer.fit(confidences, show_progress=False))
    quality = problem.quality(ours.value, (peer.user_factors, peer.item_factors), ridge)
    work = f"Implicit ALS without Spark, {problem.name}"
    yield Comparison("als_kernel", work, ours.seconds, "implicit", theirs.seconds, 2, quality)


def lists(material: Material) -> Iterator[Comparison]:
    """Both sides rank with our factors and store the lists. MLlib leaves seen items in."""
    workspace, seen = material.workspace, problem_for(material).seen
    trained, catalogue, factors = _ours(material, MODEL).value

    def rank() -> DataFrame:
        prepared = prepare(MODEL, trained.shared, {}, catalogue.is_candidate)
        served = Served(MODEL, workspace.ship(prepared | {"ids": catalogue.ids}).load)
        return workspace.keep(recommend(Lister(served), trained.users, K, SearchOptions()))

    def frame(side: np.ndarray) -> DataFrame:
        table = pa.table({"id": np.arange(len(side), dtype=np.int32), "features": row_lists(side)})
        return workspace.keep(workspace.spark.createDataFrame(table)).repartition(workspace.cores).localCheckpoint()

    users, items = map(frame, factors)
    ours, theirs = timed(rank), timed(lambda: workspace.keep(product_search(users, items, MODEL.rank, K)))
    own = _matrix(ours.value.select("user_id", "entries.score"), seen.shape[0], K)
    found, scores = (
        _matrix(theirs.value.select("id", f"recommendations.{name}"), len(own), K) for name in ("found", "rating")
    )
    unseen = np.take_along_axis(seen.astype(bool).toarray(), found.astype(int), axis=1) == 0
    same = np.isclose(np.take_along_axis(own, unseen.cumsum(axis=1) - 1, axis=1), scores, atol=1e-5)[unseen]
    work, quality = (
        f"Top-{K} for {len(own):,} users x {ITEMS:,} items",
        agreeing(same.mean(), "its unseen entries the same"),
    )
    yield Comparison("lists", work, ours.seconds, "MLlib", theirs.seconds, 5, quality, 2 * len(own) * factors[1].size)
