"""Every text space places a new plot on a later night as it placed the same plot at the full rebuild."""

import numpy as np
import pandas as pd
import pytest

from plotrec.vectors.registry import TEXT_SPACES
from support import DEMO, content, publish


def test_a_copy_of_a_film_is_folded_in_beside_it(spark, tmp_path):
    pytest.importorskip("sentence_transformers")
    spaces, films = [name for name in TEXT_SPACES if name != "pretrained"], pd.read_csv(DEMO["items"], dtype=str)
    for rows in (films, pd.concat([films[:1].assign(item_id="copy"), films.drop(5)])):
        rows.to_csv(tmp_path / "films.csv", index=False)
        summary = publish(spark, tmp_path / "out", f"vectors.spaces={spaces}", "top_k=3", items=tmp_path / "films.csv")
    assert (summary.rebuild, summary.stages["tokens"].rows) == (None, 1)
    vectors = content(tmp_path / "out", "item_vectors").set_index(["space", "item_id"]).vector
    for space in spaces:
        assert films.item_id[5] not in vectors[space]
        np.testing.assert_allclose(vectors[space, "copy"], vectors[space, films.item_id[0]], atol=1e-4, err_msg=space)
