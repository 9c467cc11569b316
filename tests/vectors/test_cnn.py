"""The text CNN against plain NumPy, and the models that train it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from plotrec.arrays import offsets_of
from plotrec.models.teccs import Teccs
from plotrec.models.teics import Teics
from plotrec.spark.files import Location
from plotrec.spark.workspace import Workspace
from plotrec.text.corpus import tokenise
from plotrec.text.options import TextOptions
from plotrec.text.vocabulary import Documents
from plotrec.vectors.cnn import Cnn, texts_in, weights_in
from support import DEMO, content, on_shards, predicted, publish, serve

cnn_network = pytest.importorskip("plotrec.vectors.cnn_network", exc_type=ModuleNotFoundError)

SMALL = Cnn(windows=[2, 3], filters=8, hidden=12, dimensions=4)
TEXTS = [[0], [3, 3, 3, 3], [1, 2], [5, 4, 3, 2, 1, 0, 6], [6, 2, 2, 5, 1]]
DOCUMENTS = Documents(offsets_of(np.array([len(text) for text in TEXTS])), np.concatenate(TEXTS).astype(np.int32))
ROWS = np.arange(len(TEXTS))


def plain_theta(weights, text, dropout=1):
    pooled = []
    for size in SMALL.windows:
        vectors = np.pad(weights["embeddings"][text].astype(float), ((0, size - 1), (0, 0)))
        filters = weights[f"filters{size}"].reshape(vectors.shape[1], size, -1)
        responses = [np.einsum("we,ewf->f", vectors[at : at + size], filters) for at in range(len(text))]
        pooled.append(np.maximum(responses + weights[f"bias{size}"], 0).max(axis=0))
    hidden = np.tanh(np.concatenate(pooled) @ weights["hidden"] + weights["hidden_bias"]) * dropout
    return np.tanh(hidden @ weights["output"] + weights["output_bias"])


@pytest.fixture
def weights():
    rng = np.random.default_rng(0)
    shapes = SMALL.initial_weights(np.ones((7, 5)), 0)
    return {name: rng.normal(0, 0.4, weight.shape).astype(np.float32) for name, weight in shapes.items()}


def test_features_are_the_formulas_however_short_the_text(weights):
    network, expected = cnn_network.Network(weights), [plain_theta(weights, text) for text in TEXTS]
    np.testing.assert_allclose(network.theta(DOCUMENTS, ROWS), expected, atol=1e-5)
    np.testing.assert_allclose(network.theta(DOCUMENTS, ROWS[:1]), expected[:1], atol=1e-5)


@pytest.mark.parametrize("shards", [1, 7])
def test_an_epoch_is_rmsprop_on_the_numerical_gradient_even_with_idle_shards(weights, shards):
    targets, rate, decay = np.random.default_rng(1).normal(size=(5, 4)).astype(np.float32), 0.01, 0.1

    def train(shard):
        network = cnn_network.Network(weights)
        yield from cnn_network.Trainer(network, 3, rate, 0.25, decay, seed=2).epoch(shard, DOCUMENTS, ROWS, targets)
        return {name: weight.detach().numpy() for name, weight in network.weights.items()}

    rng, expected = np.random.default_rng(2), {name: weight.astype(float) for name, weight in weights.items()}
    squares = dict.fromkeys(weights, 0)
    for batch in np.split(rng.permutation(5), [3]):
        kept = (rng.random((len(batch), 12)) >= 0.25) / 0.75
        gradients = {name: decay * weight * (name != "embeddings") for name, weight in expected.items()}
        for name, weight in expected.items():
            for at in np.ndindex(weight.shape):
                for sign in (1, -1):
                    nudged = expected | {name: weight.copy()}
                    nudged[name][at] += sign * 1e-6
                    theta = [plain_theta(nudged, TEXTS[row], own) for row, own in zip(batch, kept, strict=True)]
                    gradients[name][at] += sign * np.square(theta - targets[batch]).sum() / (2 * len(batch)) / 2e-6
        for name, gradient in gradients.items():
            squares[name] = 0.9 * squares[name] + 0.1 * gradient**2
            expected[name] -= rate * gradient / (np.sqrt(squares[name]) + 1e-7)
    for trained in on_shards(shards, train):
        for name, weight in expected.items():
            np.testing.assert_allclose(trained[name], weight, atol=1e-4, err_msg=name)


def test_embeddings_are_the_most_frequent_word_vectors_scaled_down_and_none_is_left_empty():
    vectors = np.random.default_rng(0).normal(size=(9, 400)).astype(np.float32)
    vectors[2] = 0
    embeddings = Cnn(terms=4).initial_weights(vectors, 0)["embeddings"]
    np.testing.assert_allclose(np.delete(embeddings, 2, axis=0), vectors[[0, 1, 3]] / 20)
    assert embeddings[2].std() == pytest.approx(1 / 20, rel=0.15)


def placed(spark, folder, plots, space):
    """With random word vectors, so that all that the network comes to know of a word is from ratings."""
    workspace, ids = Workspace(spark, Location.of(spark, str(folder)), shards=3), [f"{n:03}" for n in range(len(plots))]
    frame = spark.createDataFrame(pd.DataFrame({"item_id": ids, "plot": plots}))
    corpus = tokenise(workspace, frame, TextOptions(min_texts=1, max_share=1))
    terms = corpus.vocabulary["terms"].to_pylist()
    corpus.fitted["word2vec"] = {"word_vectors": np.random.default_rng(0).normal(size=(len(terms), 16))}
    return terms, space.place_items(workspace, corpus, space.fit(workspace, corpus), pa.array(ids))


def test_executors_give_standardised_features_of_the_first_frequent_words(spark, tmp_path):
    plots = ["rare cat dog fox cat", "odd", "dog dog", "", "fox the cat", "cat"]
    terms, space = placed(spark, tmp_path, plots, SMALL.model_copy(update={"terms": 3, "words": 3}))
    texts = [[terms.index(word) for word in text.split()] for text in ("cat dog fox", "dog dog", "fox cat", "cat")]
    assert space.items.tolist() == [0, 2, 4, 5]
    assert [text.tolist() for text in np.split(texts_in(space).words, texts_in(space).offsets[1:-1])] == texts
    theta = np.array([plain_theta(weights_in(space.parts), text) for text in texts])
    np.testing.assert_allclose(space.vectors, (theta - theta.mean(axis=0)) / theta.std(axis=0), atol=1e-4)


@pytest.fixture(scope="module")
def one_telling_word(spark, tmp_path_factory):
    """Each user likes either love or war, which is one word of a plot's twenty. The last 40 films are unrated."""
    rng, kinds = np.random.default_rng(0), np.arange(340) % 2
    words = [[f"word{word}" for word in rng.integers(50, size=19)] + [("love", "war")[kind]] for kind in kinds]
    plots, network = [" ".join(rng.permutation(own)) for own in words], Cnn(filters=16, hidden=32, dimensions=4)
    truth = np.where(np.arange(60)[:, None] % 2 == kinds, 4.0, 2.0)
    user, item = np.nonzero(rng.random((60, 300)) < 0.4)
    ratings = pd.DataFrame({"user": user, "item": item, "rating": truth[user, item]})
    spaces = {"cnn": placed(spark, tmp_path_factory.mktemp("telling"), plots, network)[1]}

    def error(model, shards=1):
        who, what = np.repeat(np.arange(60), 40), np.tile(np.arange(300, 340), 60)
        guesses = predicted(*serve(model, ratings, 340, spaces, shards, stored=True), who, what)
        return np.sqrt(np.mean(np.square(guesses - truth[who, what])))

    return error


def test_teics_learns_the_telling_word_on_any_number_of_shards(one_telling_word):
    one, three = (one_telling_word(Teics(space="cnn", batch=32), shards) for shards in (1, 3))
    assert one < 0.3
    assert three == pytest.approx(one, abs=0.02)


def test_teccs_gains_from_training_the_network(one_telling_word):
    untrained, trained = (one_telling_word(Teccs(space="cnn", regularisation=10, training_sweeps=n)) for n in (0, 30))
    assert trained < 0.4
    assert untrained > 0.8


def test_a_nightly_run_starts_from_a_glove_file_and_trains_on_the_executors(spark, tmp_path):
    words = pd.read_csv(DEMO["items"])["plot"].str.lower().str.findall("[a-z]+").explode().value_counts().index[:300]
    pd.DataFrame(np.random.default_rng(0).normal(size=(300, 8)), words).to_csv(
        tmp_path / "g.txt", sep=" ", header=False
    )
    chosen = [
        'vectors.spaces=["cnn"]',
        "vectors.cnn.embeddings=pretrained",
        f"vectors.pretrained.path={tmp_path}/g.txt",
    ]
    chosen += ["model=teics", "models.teics.space=cnn", "models.teics.iterations=2", "cluster.shards=2", "top_k=5"]
    publish(spark, tmp_path / "out", *chosen, **DEMO)
    vectors = np.stack(content(tmp_path / "out", "item_vectors").vector)
    np.testing.assert_allclose([vectors.mean(axis=0), vectors.std(axis=0)], [[0] * 50, [1] * 50], atol=1e-3)
    assert content(tmp_path / "out", "predictions").prediction.between(1, 5).sum() == 400 * 5
