"""The like-for-like job in Spark MLlib. It has no stemmer, so PyStemmer runs in a pandas UDF."""

import os
import sys

import numpy as np
import pandas as pd
from pyspark.ml.clustering import LDA
from pyspark.ml.feature import CountVectorizer, Normalizer, StandardScaler, Word2Vec
from pyspark.ml.functions import vector_to_array
from pyspark.ml.recommendation import ALS, ALSModel
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

import chain_parts
from chain_parts import RUN_ID, Chain, stem_lines
from plotrec.spark.jars import find_jars
from plotrec.spark.java import java_home

CORES = os.cpu_count() or 1
LDA_OFFSET = 10  # the default of 1024 barely moves in so few iterations
_SPARE = 4  # MLlib cannot leave out seen items, so it is asked for this many times the list's length


def product_search(queries: DataFrame, candidates: DataFrame, width: int, k: int) -> DataFrame:
    """MLlib's one exact top-k is the blocked product in ALSModel. Both sides have an `id` and `features`."""
    jvm = queries.sparkSession.sparkContext._jvm
    assert jvm
    model = jvm.org.apache.spark.ml.recommendation.ALSModel("search", width, queries._jdf, candidates._jdf)
    return ALSModel(model.setUserCol("id").setItemCol("found")).recommendForAllUsers(k)


def _session() -> SparkSession:
    os.environ.update(JAVA_HOME=str(java_home()), PYSPARK_PYTHON=sys.executable)
    settings: dict[str, str | int | float | bool | None] = {
        "spark.driver.memory": "12g",
        "spark.driver.maxResultSize": 0,
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraClassPath": os.pathsep.join(map(str, find_jars())),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": 1,
        "spark.sql.shuffle.partitions": CORES,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.log.level": "ERROR",
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    spark.sparkContext.addPyFile(chain_parts.__file__)
    return spark


def _kept(rows: DataFrame) -> DataFrame:
    return rows.localCheckpoint(eager=True)


def _ranked(lists: DataFrame, key: str, entries: str, names: DataFrame) -> DataFrame:
    """A row for each entry, with its `rank`, `score`, and the other column of `names`."""
    rows = lists.select(key, F.posexplode(entries))
    rows = rows.select(key, (F.col("pos") + 1).alias("rank"), "col.found", F.col("col.rating").alias("score"))
    return rows.join(F.broadcast(names), "found").drop("found")


def _neighbours(placed: DataFrame, names: DataFrame, metric: str, width: int, k: int) -> DataFrame:
    rows = placed.select("id", F.col("vector").alias("features"))
    logs = rows.withColumn("features", F.transform("features", lambda share: F.log(share).cast("float")))
    lists = product_search(rows, _kept(logs) if metric == "kl" else rows, width, k + 1).join(placed, "id")
    own = F.aggregate("vector", F.lit(0.0), lambda total, share: total + share * F.log(share))
    others = F.slice(F.filter("recommendations", lambda entry: entry.found != F.col("id")), 1, k)
    lists = lists.select(
        F.struct("item_id", (own if metric == "kl" else F.lit(0.0)).alias("own")).alias("key"), others.alias("others")
    )
    rows = _ranked(lists, "key", "others", names.toDF("found", "neighbour_id"))
    score = F.exp(F.col("score") - F.col("key.own")) if metric == "kl" else F.col("score")
    return rows.select(
        "key.item_id", F.lit(metric).alias("metric"), "rank", "neighbour_id", score.cast("float").alias("score")
    )


def main() -> None:
    job, spark = Chain(__doc__), _session()
    with job.stage("ingest"):
        items = spark.read.parquet(str(job.given.items))
        items = _kept(items.withColumn("id", F.row_number().over(Window.orderBy("item_id"))).repartition(CORES))
        names, ratings = items.select("id", "item_id"), spark.read.parquet(str(job.given.ratings))
        liking = F.log1p("rating") / (2 * ratings.agg(F.avg(F.log1p("rating"))).collect()[0][0])
        ratings = _kept(ratings.join(F.broadcast(names), "item_id").select("user_id", "id", liking.alias("rating")))
    with job.stage("tokens"):
        stems = F.pandas_udf(lambda plots: pd.Series(stem_lines(plots)), "string")  # type: ignore[call-overload]
        texts = _kept(items.select("id", "item_id", stems("plot").alias("line"))).where("line != ''")
        texts = texts.withColumn("words", F.split(F.rtrim("line"), " "))
        counter = CountVectorizer(
            minDF=job.text["min_texts"], maxDF=job.text["max_share"], vocabSize=job.text["max_terms"],
            inputCol="words", outputCol="features",
        ).fit(texts)  # fmt: skip
    with job.stage("vectors.word2vec"):
        word2vec = Word2Vec(
            vectorSize=job.word2vec["dimensions"], windowSize=job.word2vec["window"], maxIter=job.word2vec["epochs"],
            stepSize=job.word2vec["learning_rate"], minCount=job.text["min_texts"], numPartitions=CORES, seed=0,
            inputCol="words", outputCol="mean",
        ).fit(texts)  # fmt: skip
        means = _kept(word2vec.transform(texts).select("id", "item_id", "mean"))
        centred = StandardScaler(withMean=True, withStd=False, inputCol="mean", outputCol="centred").fit(means)
        unit = Normalizer(inputCol="centred", outputCol="unit").transform(centred.transform(means))
        by_words = _kept(unit.select("id", "item_id", vector_to_array(F.col("unit"), "float32").alias("vector")))
    with job.stage("vectors.lda"):
        counts = _kept(counter.transform(texts).select("id", "item_id", "features"))
        lda = LDA(
            k=job.lda["topics"], docConcentration=[job.lda["alpha"]], topicConcentration=job.lda["beta"], seed=0,
            maxIter=job.lda["sweeps"], learningOffset=LDA_OFFSET, optimizeDocConcentration=False,
        ).fit(counts)  # fmt: skip
        shares = vector_to_array(F.col("topicDistribution"), "float32").alias("vector")
        by_topics = _kept(lda.transform(counts).select("id", "item_id", shares)).where(F.col("vector")[0] > 0)
    spaces = {"word2vec": (by_words, "cosine", job.word2vec["dimensions"]), "lda": (by_topics, "kl", job.lda["topics"])}
    lists, vectors = [], []
    for name, (placed, metric, width) in spaces.items():
        with job.stage(f"neighbours.{name}"):
            lists.append(_kept(_neighbours(placed, names, metric, width, job.k)).withColumn("space", F.lit(name)))
            vectors.append(placed.select("item_id", F.lit(name).alias("space"), "vector"))
    with job.stage("train"):
        als = ALS(
            rank=job.als["rank"], maxIter=job.als["iterations"], implicitPrefs=True, alpha=job.als["confidence"],
            userCol="user_id", itemCol="found", numUserBlocks=CORES, numItemBlocks=CORES, seed=0,
        ).fit(ratings.withColumnRenamed("id", "found"))  # fmt: skip
    with job.stage("recommend"):
        seen = ratings.groupBy("user_id").agg(F.collect_list("id").alias("seen"))
        unseen = F.slice(F.filter("recommendations", lambda entry: ~F.array_contains("seen", entry.found)), 1, job.k)
        chosen = als.recommendForAllUsers(_SPARE * job.k).join(seen, "user_id")
        chosen = chosen.select(F.col("user_id").cast("string"), unseen.alias("unseen"))
        chosen = _kept(_ranked(chosen, "user_id", "unseen", names.toDF("found", "item_id")))
    with job.stage("publish"):
        totals = _kept(ratings.groupBy("id").agg(F.count("*").alias("rating_count"), F.sum("rating").alias("score")))
        popular = totals.join(names, "id").withColumn("rank", F.row_number().over(Window.orderBy(F.desc("score"))))
        tables = {
            "neighbours": lists[0].union(lists[1]),
            "recommendations": chosen.withColumn("source", F.lit("model")),
            "item_vectors": vectors[0].union(vectors[1]),
            "items": items.join(totals, "id", "left").drop("id", "plot", "score").fillna({"rating_count": 0}),
            "popular": popular.where(F.col("rank") <= job.k).select("rank", "item_id", "score"),
        }
        for name, rows in tables.items():
            rows.withColumn("run_id", F.lit(RUN_ID)).write.format("delta").save(str(job.given.out / name))
    words = word2vec.getVectors().select("word", vector_to_array(F.col("vector"), "float32").alias("vector")).toArrow()
    job.finish(words["word"].to_pylist(), np.stack(words["vector"].to_numpy()))


if __name__ == "__main__":
    main()
