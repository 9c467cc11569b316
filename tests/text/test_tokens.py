import re

import numpy as np
import pyarrow as pa
import Stemmer
from hypothesis import given
from hypothesis import strategies as st

from plotrec.text.corpus import TextOptions, tokenise
from plotrec.text.tokens import Tokeniser


def stems(texts, tokeniser=Tokeniser("english", ("the", "don't"))):  # noqa: B008
    block = tokeniser(pa.array(texts, pa.string()))
    words = np.array(block["terms"].take(block["codes"]).to_pylist(), object)
    return [list(part) for part in np.split(words, block["offsets"][1:-1])][: len(texts)]


def test_cleaning():
    text = "The Toys\u2014RUNNING\xa0from Andy\u2019s cafe\u0301, don\u2019t see https://a.example/x R2-D2"
    assert stems([text, None, "", "the ... a"]) == [
        ["toy", "run", "from", "andi", "café", "see", "r2", "d2"],
        [],
        [],
        [],
    ]


def test_other_scripts_keep_their_letters():
    assert stems(["Красивые КОШКИ"], Tokeniser("russian", ())) == [["красив", "кошк"]]


@given(st.lists(st.lists(st.sampled_from(["the", "Running", "dogs", "x", "-", " ", "\n", ".", "é"])).map("".join)))
def test_blocks_agree_with_a_plain_loop(texts):
    words = [
        [word for word in re.findall(r"\w+", text.lower()) if 2 <= len(word) <= 40 and word != "the"] for text in texts
    ]
    assert stems(texts) == [Stemmer.Stemmer("english").stemWords(text) for text in words]


def test_the_vocabulary_has_document_frequency_limits(workspace):
    plots = [f"the film unique{n} {'robots robot' if n < 5 else 'pirates' if n < 8 else ''}" for n in range(50)]
    texts = workspace.spark.createDataFrame(list(zip(map(str, range(50)), plots, strict=True)), ["item_id", "plot"])
    vocabulary = tokenise(workspace, texts, TextOptions()).vocabulary
    assert vocabulary["terms"].to_pylist() == ["robot", "pirat"]
    assert (vocabulary["counts"].tolist(), vocabulary["texts"].tolist()) == ([10, 3], [5, 3])
    options = TextOptions(stop_words=["Pirates"], stem=False, max_share=1, language="tamil")
    assert tokenise(workspace, texts, options).vocabulary["terms"].to_pylist() == ["film", "the", "robot", "robots"]
