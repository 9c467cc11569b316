"""The whole job beside the two chained peers, and the rows that come from those runs' stages."""

from collections.abc import Iterator
from dataclasses import replace

import job_quality
import job_runs
from full_size import PLOTS, RATINGS
from harness import Comparison, agreeing, verdict
from material import SKIP_GRAM, Material, sorted_ids, vectors_stage
from neighbours import TARGETS, K
from page import Table
from plotrec.text.corpus import tokenise
from plotrec.text.options import TextOptions
from processes import Run
from word_vectors import agreement_with_people, word_quality

STAGES = "ingest tokens vectors.word2vec neighbours.word2vec vectors.lda neighbours.lda train recommend publish".split()
_SEARCHES = ["neighbours.word2vec", "neighbours.lda", "recommend"]
_MOST_MEMORY = 12 * 2**30


def size_of(material: Material) -> str:
    return f"{PLOTS * material.fraction:,.0f} plots and {RATINGS * material.fraction / 1e6:g}M simulated ratings"


def _named(peer: str, run: Run) -> str:
    return peer + " (from an earlier run)" * run.is_earlier


def _save_stages(material: Material, name: str, run: Run) -> Run:
    seconds = [run.stages[stage]["seconds"] for stage in STAGES]
    cells = [f"{own:.1f}" for own in (*seconds, run.seconds - sum(seconds), run.seconds)]
    table = Table(material.page, "chains", ["Seconds", *(f"`{stage}`" for stage in STAGES), "Other", "All"])
    table.put(run.folder.name, [f"{name}, {PLOTS * material.fraction:,.0f} plots", *cells])
    return run


def _skip_gram(key: str, ours: Run, peer: str, theirs: Run, target: float) -> Comparison:
    seconds, peer_seconds = (run.stages["vectors.word2vec"]["seconds"] for run in (ours, theirs))
    quality = word_quality(job_quality.word_scores(ours.out), job_quality.word_scores(theirs.out))
    work = f"Skip-gram, {ours.counts['tokens'] / 1e6:.1f}M tokens"
    return Comparison(key, work, seconds, _named(peer, theirs), peer_seconds, target, quality)


def job(material: Material) -> Iterator[Comparison]:
    ours = _save_stages(material, "plotrec", job_runs.like_for_like(material))
    theirs = _save_stages(material, "Libraries", job_runs.libraries(material))
    work, quality = (
        f"**Whole job**, {size_of(material)}",
        job_quality.compared(ours.out, theirs.out, material.job_input),
    )
    yield Comparison("job", work, ours.seconds, _named("libraries", theirs), theirs.seconds, 3, quality)
    yield _skip_gram("skip_gram", ours, "gensim", theirs, 4)
    for space, metric, name in (("word2vec", "cosine", "cosine"), ("lda", "kl", "KL")):
        (count, width), share = job_quality.checked_lists(ours.out, space, metric)
        seconds, peer_seconds = (run.stages[f"neighbours.{space}"]["seconds"] for run in (ours, theirs))
        yield Comparison(
            f"job_{metric}", f"Top-{K} by {name}, plots, {count:,} x {width}", seconds, _named("faiss", theirs),
            peer_seconds, TARGETS[metric], agreeing(share, "sampled entries the same"), 2 * count**2 * width,
        )  # fmt: skip


def job_default(material: Material) -> Iterator[Comparison]:
    ours = job_runs.with_defaults(material)
    memory = f"{ours.memory / 2**30:.1f} GiB", verdict("12 GiB", ours.memory <= _MOST_MEMORY)
    table = Table(material.page, "default", ["Input", "Time", "Memory", "Limit"])
    table.put("job", [size_of(material), f"{ours.seconds:.0f} s", *memory])
    theirs = job_runs.libraries(material)
    quality = job_quality.compared(ours.out, theirs.out, material.job_input, same_tables=False)
    work, peer = "Whole job, ours with default settings", _named("libraries", theirs)
    yield Comparison("job_default", work, ours.seconds, peer, theirs.seconds, 1, quality)


def job_mllib(material: Material) -> Iterator[Comparison]:
    part = material.tenth
    ours = _save_stages(part, "plotrec", job_runs.like_for_like(part))
    theirs = _save_stages(part, "MLlib", job_runs.mllib(part))
    work, peer = f"Whole job, {size_of(part)}", _named("MLlib", theirs)
    quality = job_quality.compared(ours.out, theirs.out, part.job_input)
    yield Comparison("job_mllib", work, ours.seconds, peer, theirs.seconds, 10, quality)
    yield _skip_gram("skip_gram_mllib", ours, "MLlib", theirs, 8)
    by_default = _skip_gram("skip_gram_mllib_default", job_runs.with_defaults(part), "MLlib", theirs, 8)
    yield replace(by_default, work=f"{by_default.work}, each side's default step size")


def job_mllib_extrapolated(material: Material) -> Iterator[Comparison]:
    part = material.tenth
    theirs = job_runs.mllib(part)
    growth = material.fraction / part.fraction
    added = (theirs.stages[stage]["seconds"] * (growth ** (1 + (stage in _SEARCHES)) - 1) for stage in STAGES)
    work, seconds = f"Whole job, {size_of(material)}", job_runs.like_for_like(material).seconds
    peer, quality = "MLlib, **extrapolated**", "MLlib was not run at this size"
    yield Comparison("job_mllib_extrapolated", work, seconds, peer, theirs.seconds + sum(added), None, quality)


def sharded(material: Material) -> Iterator[Comparison]:
    theirs, workspace = job_runs.libraries(material), replace(material.workspace, shards=8)
    corpus = tokenise(workspace, material.job_plots, TextOptions())
    ours = vectors_stage(workspace, SKIP_GRAM, corpus, sorted_ids(material.job_plots))
    scores = agreement_with_people(corpus.vocabulary["terms"].to_pylist(), ours.value[0]["word_vectors"])
    yield Comparison(
        "sharded", f"Skip-gram, {corpus.token_count / 1e6:.1f}M tokens, 8 shards", ours.seconds,
        _named("gensim", theirs), theirs.stages["vectors.word2vec"]["seconds"], None,
        word_quality(scores, job_quality.word_scores(theirs.out), slack=0.03),
    )  # fmt: skip
