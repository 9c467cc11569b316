"""Each space's particular arithmetic, against a plain version of it."""

import gzip
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from plotrec.errors import InputError
from plotrec.text.corpus import tokenise
from plotrec.text.options import TextOptions
from plotrec.text.vocabulary import Documents
from plotrec.vectors import topic_quality
from plotrec.vectors.btm import Btm
from plotrec.vectors.lda import Lda
from plotrec.vectors.lsi import Lsi
from plotrec.vectors.pretrained import Pretrained
from plotrec.vectors.tfidf import TfIdf
from support import exact_similarities, on_shards


def fitted(workspace, space, plots, **text):
    ids = [f"{number:04}" for number in range(len(plots))]
    frame = workspace.spark.createDataFrame(pa.table({"item_id": ids, "plot": plots}))
    corpus = tokenise(workspace, frame, TextOptions(max_share=1, **text))
    model = space.fit(workspace, corpus)
    return corpus, model, space.place_items(workspace, corpus, model, pa.array(ids))


def themed(themes, count=600):
    rng = np.random.default_rng(0)
    return [" ".join(f"w{n % themes}x{w}" for w in rng.integers(12, size=rng.integers(8, 20))) for n in range(count)]


def test_tfidf_with_ngrams(workspace):
    plots = themed(2, 80)
    words = [plot.split() for plot in plots]
    grams = [Counter(tuple(w[at : at + n]) for n in (1, 2, 3) for at in range(len(w) - n + 1)) for w in words]
    texts = {gram: count for gram, count in Counter(gram for own in grams for gram in own).items() if count >= 2}
    expected = [[own[gram] * np.log(81 / count) for gram, count in texts.items()] for own in grams]
    space = fitted(replace(workspace, shards=3), TfIdf(longest=3, sublinear=False), plots)[2]
    assert space.is_sparse
    assert space.vectors.shape == np.shape(expected)
    np.testing.assert_allclose(
        exact_similarities(space.vectors, "cosine"), exact_similarities(expected, "cosine"), atol=1e-5
    )


def test_lsi_is_the_truncated_svd(workspace):
    plots = themed(5)
    corpus, _, space = fitted(replace(workspace, shards=3), Lsi(dimensions=5, weighting="counts"), plots)
    counts = [[plot.split().count(term) for term in corpus.vocabulary["terms"].to_pylist()] for plot in plots]
    left, strengths, _ = np.linalg.svd(counts, full_matrices=False)
    np.testing.assert_allclose(np.abs(space.vectors), np.abs(left * strengths)[:, :5], atol=2e-3)


@pytest.mark.parametrize("kind", [Lda, Btm])
def test_too_few_topics_show_in_both_curves_and_either_can_choose(workspace, kind):
    tried, sharded = [2, 6, 12, 24], replace(workspace, shards=2)
    _, model, space = fitted(sharded, kind(topics=tried, choose_by="perplexity"), themed(3))
    assert model["tried"].tolist() == tried
    assert model["tried_perplexity"][1] == pytest.approx(12, rel=0.15)  # each theme has 12 equally likely words
    assert model["tried_perplexity"][0] > 15
    assert space.vectors.shape[1] == tried[np.argmin(model["tried_perplexity"])]
    assert fitted(sharded, kind(topics=tried), themed(3))[2].vectors.shape[1] == topic_quality.elbow(
        tried, model["tried_coherence"]
    )


@pytest.mark.parametrize("curve", [[-90, -70, -50, -48, -47], [-50, -70, -90, -91, -92]], ids=["rising", "falling"])
def test_the_elbow_is_where_the_curve_levels_off(curve):
    assert topic_quality.elbow([2, 5, 10, 20, 30], np.array(curve)) == 10


def test_coherence_is_mimnos():
    halves = [
        Documents(np.array([0, 3, 5]), np.array([0, 1, 1, 0, 2])),
        Documents(np.array([0, 3]), np.array([0, 1, 3])),
    ]
    found = on_shards(2, lambda shard: topic_quality.coherence(halves[shard.number], np.array([[0, 1, 2]]), 4))[0]
    assert found == pytest.approx([np.log(3 / 3) + np.log(2 / 3) + np.log(1 / 2)])


@pytest.mark.parametrize("name", ["glove.txt", "word2vec.txt", "glove.txt.gz"])
def test_pretrained_words_reach_their_stems(workspace, tmp_path, name):
    text = ("5 2\n" if "word2vec" in name else "") + "ships 3 0\nShip 0 3\nthe 9 9\nnew_ship 9 9\nrobot 0 1\n"
    (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith("gz") else text.encode())
    method = Pretrained(path=str(tmp_path / name), centre=False)
    space = fitted(workspace, method, ["shipping", "aliens", "the robots alien"], min_texts=1)[2]
    assert space.items.tolist() == [0, 2]
    np.testing.assert_allclose(space.vectors, [[2, 1], [0, 1]], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "no such file"), ("", "format|none"), ("a,b\n1,2\n", "format|none"), ("zebra 1 2\n", "none of its words")],
)
def test_a_useless_word_file_is_refused(workspace, tmp_path, text, message):
    if text is not None:
        (tmp_path / "words.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        fitted(workspace, Pretrained(path=str(tmp_path / "words.txt")), ["ship", "ship"])
