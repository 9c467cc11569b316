"""The tokens stage beside a PyStemmer loop on as many cores, which neither builds a vocabulary nor stores anything."""

from collections import Counter
from collections.abc import Iterator
from multiprocessing import get_context
from pathlib import Path

import pyarrow.parquet as pq
from pyspark.sql import functions as F

from chain_parts import stem_loop
from harness import Comparison, agreeing, timed
from material import Material
from plotrec.text.corpus import tokenise
from plotrec.text.options import TextOptions
from plotrec.text.spark_nlp import Engine, NlpOptions

_AT_ONCE = 2000


def _loop(file: Path, cores: int) -> list[list[str]]:
    plots = pq.read_table(file, columns=["plot"])["plot"].to_pylist()
    with get_context("fork").Pool(cores) as pool:
        parts = pool.imap(_lines, (plots[start : start + _AT_ONCE] for start in range(0, len(plots), _AT_ONCE)))
        return list(parts)


def _lines(plots: list[str]) -> list[str]:
    return [" ".join(stems) for stems in stem_loop(plots)]  # a line goes between processes faster than a list


def tokens(material: Material) -> Iterator[Comparison]:
    workspace, plots = material.workspace, material.job_plots
    ours = timed(lambda: tokenise(workspace, plots, TextOptions()))
    theirs = timed(lambda: _loop(material.job_input / "items.parquet", workspace.cores))
    corpus, counts = ours.value, Counter(stem for lines in theirs.value for stem in " ".join(lines).split())
    own = zip(corpus.vocabulary["terms"].to_pylist(), corpus.vocabulary["counts"], strict=True)
    differing = sum(abs(count - counts[term]) for term, count in own)
    quality = agreeing(1 - differing / corpus.token_count, "the vocabulary's tokens the same", least=0.99)
    work = f"Tokenise and stem {corpus.text_count:,} plots"
    yield Comparison("tokens", work, ours.seconds, "PyStemmer loop", theirs.seconds, 2, quality)


def tokens_nlp(material: Material) -> Iterator[Comparison]:
    """Beside Spark NLP's pipeline alone, whose tokens are only counted. Run it with scripts/with_spark.sh 3.5."""
    workspace, plots = material.workspace, material.job_plots.repartition(material.workspace.cores)
    ours = timed(lambda: tokenise(workspace, material.job_plots, TextOptions()))
    model = Engine.start(workspace.spark, NlpOptions(), ours.value.reader).model
    stems = model.transform(plots.withColumnRenamed("plot", "text"))
    theirs = timed(lambda: stems.agg(F.sum(F.size(stems.columns[-1]))).collect()[0][0])
    work, quality = f"Tokenise and stem {ours.value.text_count:,} plots, on Spark 3.5", "tokens {:.1f}M, {:.1f}M"
    counts = ours.value.token_count / 1e6, theirs.value / 1e6
    yield Comparison("tokens_nlp", work, ours.seconds, "Spark NLP", theirs.seconds, 5, quality.format(*counts))
