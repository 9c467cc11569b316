"""Time plotrec beside its peers, in one run, and write the rows into docs/benchmarks.md."""

from dataclasses import replace
from functools import cache

import command_line
import comparing
import default_model
import factorisation
import neighbours
import social_speed
import tokenising
import topics
import whole_job
import word_vectors
from harness import HEADER
from material import SMALLEST, Material
from page import Table

# Whole commands come first, while this process holds no Spark session.
_COMMANDS = [
    whole_job.job, whole_job.job_default, whole_job.job_mllib, whole_job.job_mllib_extrapolated, comparing.evaluate,
]  # fmt: skip
_STAGES = [
    tokenising.tokens, word_vectors.cbow, neighbours.cosine, neighbours.noise, neighbours.kl, factorisation.als,
    factorisation.als_kernel, factorisation.lists, topics.lda, topics.btm, default_model.blend,
    default_model.blend_large, social_speed.sorec, social_speed.bpr, social_speed.sbpr, tokenising.tokens_nlp,
]  # fmt: skip
BENCHMARKS = {benchmark.__name__: benchmark for benchmark in [*_COMMANDS, *_STAGES, whole_job.sharded]}


@cache
def _begin(material: Material) -> Material:
    """Returns the input for warming up."""
    command_line.describe_machine(material.page)
    return replace(material, fraction=SMALLEST)


def measure(name: str, material: Material) -> None:
    benchmark, small = BENCHMARKS[name], _begin(material)
    if benchmark in _STAGES and material.fraction > SMALLEST:
        list(benchmark(small))  # so that no time includes compiling, in numba or in the JVM
    for row in benchmark(material):
        Table(material.page, "speed", HEADER).put(row.key, row.cells())


if __name__ == "__main__":
    command_line.main(__doc__, list(BENCHMARKS), measure)
