from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from plotrec.text.corpus import TextOptions, tokenise
from plotrec.vectors.lda import Lda
from plotrec.vectors.space import embed_items
from plotrec.vectors.word2vec import Word2Vec
from support import exact_similarities


def vectors_of(workspace, space, texts):
    corpus = tokenise(workspace, workspace.spark.createDataFrame(texts[["item_id", "plot"]]), TextOptions())
    ids = pa.array(sorted(texts.item_id.dropna()))
    embedded = embed_items(workspace, corpus, space, space.fit(workspace, corpus), ids)
    return ids.take(embedded.items).to_pylist(), embedded.vectors


@pytest.mark.parametrize("shards", [1, 8])
@pytest.mark.parametrize(
    "space", [Word2Vec(dimensions=24), Word2Vec(dimensions=24, method="cbow"), Lda(topics=8)], ids=str
)
def test_a_space_finds_planted_themes_and_repeats_itself(workspace, space, shards):
    rng, themes = np.random.default_rng(0), np.arange(400) % 4
    plots = [" ".join(f"word{theme}x{word}" for word in rng.integers(60, size=15)) for theme in themes]
    texts = pd.DataFrame({"item_id": [f"{n:03}" for n in range(400)], "plot": plots})
    extras = pd.DataFrame(
        {"item_id": ["empty", "stop words", "unknown", None], "plot": ["", "of the", "zzz", plots[0]]}
    )
    texts, workspace = pd.concat([texts, extras]), replace(workspace, shards=shards)

    ids, vectors = vectors_of(workspace, space, texts)
    assert ids == list(texts.item_id[:400])
    assert np.mean(themes[exact_similarities(vectors, space.metric).argmax(axis=1)] == themes) > 0.98
    np.testing.assert_array_equal(vectors_of(workspace, space, texts[::-1])[1], vectors)


@pytest.mark.parametrize(("space", "least"), [(Word2Vec(), 0.5), (Lda(), 0.1)], ids=["word2vec", "lda"])
def test_a_short_plot_finds_the_long_plot_of_the_same_film_at_1_and_8_shards(workspace, data, space, least):
    short, long = (pd.read_csv(data / "ml-1m" / name, dtype=str) for name in ("plots.csv.gz", "plots_wikipedia.csv.gz"))
    texts = pd.concat([short.assign(item_id="a" + short.item_id), long.assign(item_id="b" + long.item_id)])
    found = []
    for shards in (1, 8):
        ids, vectors = vectors_of(replace(workspace, shards=shards), space, texts.dropna(subset="plot"))
        place, similarities = {name: row for row, name in enumerate(ids)}, exact_similarities(vectors, space.metric)
        twins = [
            (row, place["b" + name[1:]]) for name, row in place.items() if name[0] == "a" and "b" + name[1:] in place
        ]
        found.append(np.mean([(similarities[row] > similarities[row, twin]).sum() < 10 for row, twin in twins]))
    assert min(found) > least
    assert found[1] > found[0] - 0.08
