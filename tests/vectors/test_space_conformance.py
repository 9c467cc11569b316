"""What every text space in the registry must do. A new one is tested here as soon as it is registered."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from gensim.models import KeyedVectors

from plotrec import arrays
from plotrec.search.metrics import metric_of
from plotrec.spark.files import Location
from plotrec.spark.workspace import Workspace
from plotrec.text.corpus import tokenise
from plotrec.text.options import TextOptions
from plotrec.text.vocabulary import Documents
from plotrec.vectors.registry import TEXT_SPACES, VectorOptions
from plotrec.vectors.word2vec import Word2Vec

SPACES = {name: getattr(VectorOptions(), name) for name in TEXT_SPACES if name != "encoder"}
SPACES["cbow"] = SPACES["word2vec"].model_copy(update={"method": "cbow"})
SPACES["paragraph2vec dm"] = SPACES["paragraph2vec"].model_copy(update={"method": "dm"})
# The least share of short plots that have the long plot of their film among their ten nearest; 0.5 with no line.
LEAST = {"word2vec": 0.92, "cbow": 0.9, "pretrained": 0.9, "tfidf": 0.95, "tfidf_ngrams": 0.95, "lsi": 0.83}
LEAST |= {"paragraph2vec": 0.8, "paragraph2vec dm": 0.55, "lda": 0.38, "film_lda": 0.25, "btm": 0.7}
LEAST |= {"cnn": 0.05}  # untrained; chance is under 0.005
THEMES = np.arange(400) % 4
every_space = pytest.mark.parametrize("name", SPACES)


class Texts:
    """Plots, tokenised once for each shard count."""

    def __init__(self, spark, folder, frame):
        self.ids, self._folder, self._corpora = pa.array(sorted(frame.item_id.dropna())), folder, {}
        for shards, ordered in ((1, frame), (8, frame), ("reversed", frame[::-1])):
            workspace = Workspace(spark, Location.of(spark, str(folder)), shards=8 if shards == 8 else 1)
            self._corpora[shards] = workspace, spark.createDataFrame(ordered[["item_id", "plot"]]), None

    def corpus(self, shards):
        workspace, frame, corpus = self._corpora[shards]
        self._corpora[shards] = workspace, frame, corpus or tokenise(workspace, frame, TextOptions())
        return workspace, self._corpora[shards][2]

    def vectors(self, space, shards):
        workspace, corpus = self.corpus(shards)
        if space.extra:
            pytest.importorskip(space.extra)
        for name in space.builds_on:
            if name not in corpus.fitted:
                corpus.fitted[name] = SPACES[name].model_copy(update={"dimensions": 100}).fit(workspace, corpus)
        if "path" in type(space).model_fields:
            space = space.model_copy(update={"path": self._word_file()})
        model = space.fit(workspace, corpus)
        return model, space.place_items(workspace, corpus, model, self.ids)

    def _word_file(self):
        if not (path := self._folder / "words.bin").exists():
            keyed, (workspace, corpus) = KeyedVectors(100), self.corpus(1)
            keyed.add_vectors(
                corpus.vocabulary["terms"].to_pylist(), Word2Vec(dimensions=100).word_vectors(workspace, corpus)
            )
            keyed.save_word2vec_format(str(path), binary=True)
        return str(path)


def similarities_in(space, rows):
    metric = metric_of(space)
    similarities = metric.between(metric.rows(space.vectors[rows]), metric.rows(space.vectors))
    similarities[np.arange(len(rows)), rows] = -np.inf
    return similarities


def dense(vectors):
    return vectors.toarray() if scipy.sparse.issparse(vectors) else vectors


def small(name):
    sizes = {"dimensions": 24, "topics": 8}
    return SPACES[name].model_copy(update={key: size for key, size in sizes.items() if hasattr(SPACES[name], key)})


@pytest.fixture(scope="module")
def themed(spark, tmp_path_factory):
    rng = np.random.default_rng(0)
    plots = [" ".join(f"word{theme}x{word}" for word in rng.integers(60, size=15)) for theme in THEMES]
    texts = {f"{number:03}": plot for number, plot in enumerate(plots)}
    texts |= {"empty": "", "one word": "word2x7", "stop words": "of the", "unknown": "zzz", None: plots[0]}
    return Texts(spark, tmp_path_factory.mktemp("themed"), pd.DataFrame(texts.items(), columns=["item_id", "plot"]))


@every_space
@pytest.mark.parametrize("shards", [1, 8])
def test_planted_themes_are_found_and_only_texts_with_a_known_word_are_placed(themed, name, shards):
    _, space = themed.vectors(small(name), shards)
    assert themed.ids.take(space.items).to_pylist()[399:] == ["399", "one word"]
    assert np.isfinite(dense(space.vectors)).all()
    nearest = similarities_in(space, np.arange(401))[:, :400].argmax(axis=1)
    # In DM the words around a word already give the theme away, which leaves the text's vector less to learn.
    assert np.mean(THEMES[nearest[:400]] == THEMES) > (0.85 if name == "paragraph2vec dm" else 0.98)
    # One word fills none of the CNN's windows.
    assert THEMES[nearest[400]] == 2 or name in ("paragraph2vec dm", "cnn")


@every_space
def test_row_order_changes_nothing_and_a_stored_model_embeds_a_text_as_the_run_did(themed, name):
    (model, space), (_, again), corpus = *(themed.vectors(small(name), n) for n in (1, "reversed")), themed.corpus(1)[1]
    np.testing.assert_array_equal(dense(again.vectors), dense(space.vectors))
    documents = Documents.from_tokens([corpus.reader(pa.array(["", "Word2x7!"]))], corpus.vocabulary["terms"])
    embedded = dense(small(name).embed(arrays.decode(arrays.encode(model)), documents))
    assert np.isfinite(embedded).all()
    np.testing.assert_allclose(embedded[1], dense(space.vectors)[400], atol=1e-6)


@pytest.fixture(scope="module")
def twins(spark, data, tmp_path_factory):
    short, long = (
        pd.read_csv(data / "ml-100k" / name, dtype=str) for name in ("plots.csv.gz", "plots_wikipedia.csv.gz")
    )
    shared = set(short.dropna(subset="plot").item_id) & set(long.dropna(subset="plot").item_id)
    parts = [
        part[part.item_id.isin(shared)].assign(item_id=mark + part.item_id)
        for mark, part in (("a", short), ("b", long))
    ]
    return Texts(spark, tmp_path_factory.mktemp("twins"), pd.concat(parts))


@every_space
def test_a_short_plot_finds_the_long_plot_of_the_same_film_at_1_and_8_shards(twins, name):
    found, rows = [], np.arange(len(twins.ids) // 2)
    for shards in (1,) if "paragraph2vec" in name or name == "cnn" else (1, 8):
        _, space = twins.vectors(SPACES[name], shards)
        assert len(space.items) == len(twins.ids)
        similarities = similarities_in(space, rows)
        found.append(np.mean((similarities > similarities[rows, rows + len(rows), None]).sum(axis=1) < 10))
    assert found[0] > LEAST.get(name, 0.5)
    assert found[-1] > found[0] - 0.05
