import numpy as np
import pandas as pd
import pytest

from plotrec.errors import InputError
from support import content, publish

sentence_transformers = pytest.importorskip("sentence_transformers")

PLOTS = {
    "a": "Astronauts stranded on Mars struggle to get home.",
    "b": "The crew of a spaceship is marooned on a distant planet.",
    "c": "A chef opens a bistro in Paris and struggles to get guests.",
    "d": "A cook starts her own French restaurant.",
    "e": " - ",
}


@pytest.fixture
def items(tmp_path):
    pd.DataFrame({"item_id": list(PLOTS), "title": "", "plot": list(PLOTS.values())}).to_csv(tmp_path / "items.csv")
    return tmp_path / "items.csv"


def test_a_name_and_a_folder_give_the_models_own_vectors_and_match_plots_that_share_no_word(spark, items, tmp_path):
    model = sentence_transformers.SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    model.save(str(tmp_path / "saved"))
    expected = model.encode(list(PLOTS.values())[:4], normalize_embeddings=True)
    for name, chosen in {"name": [], "folder": [f"vectors.encoder.model={tmp_path / 'saved'}"]}.items():
        publish(spark, tmp_path / name, 'vectors.spaces=["encoder"]', "cluster.shards=3", *chosen, items=items)
        nearest = content(tmp_path / name, "neighbours").query("rank == 1")
        assert dict(zip(nearest.item_id, nearest.neighbour_id, strict=True)) == dict(zip("abcd", "badc", strict=True))
        vectors = np.stack(content(tmp_path / name, "item_vectors").sort_values("item_id").vector)
        np.testing.assert_allclose(vectors, expected - expected.sum(axis=0) / 5, atol=1e-4)


def test_a_folder_with_no_model_is_named(spark, items, tmp_path):
    (tmp_path / "empty").mkdir()
    chosen = 'vectors.spaces=["encoder"]', f"vectors.encoder.model={tmp_path / 'empty'}"
    with pytest.raises(InputError, match=r"vectors\.encoder\.model: .*empty"):
        publish(spark, tmp_path / "out", *chosen, items=items)
