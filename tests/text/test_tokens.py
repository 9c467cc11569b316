import re

import numpy as np
import pyarrow as pa
import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st

from plotrec.errors import InputError
from plotrec.text.corpus import tokenise
from plotrec.text.languages import NAMES, usual_name
from plotrec.text.options import TextOptions
from plotrec.text.phrases import find_phrases
from plotrec.text.reader import Reader
from plotrec.text.tokens import Tokeniser


def stems(texts, tokeniser=Tokeniser("english", ("the", "don't")), *languages):  # noqa: B008
    block = tokeniser(*(pa.array(own, pa.string()) for own in (texts, *languages)))
    assert len(set(block["terms"].to_pylist())) == len(block["terms"])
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


def reader(spark, plots, **options):
    frame = spark.createDataFrame(plots, "plot string, plot_language string")
    return Reader.from_arrays(TextOptions(**options).reader(frame).as_arrays())


def test_a_dictionary_keeps_joins_and_drops_words_in_any_of_their_forms(spark, tmp_path):
    (tmp_path / "phrases.txt").write_text("Lord of the Rings\r\n\r\nNew York\r\nUp\r\n千与千寻\r\n", "utf-16")
    lists = {
        "noise_words": ["director", "based on", "film"],
        "synonyms": ["New York, NYC", "car; automobile", "film, movie"],
    }
    read = reader(spark, [("a", None)], language="en", phrases=str(tmp_path / "phrases.txt"), **lists)
    texts = [
        "The Lord of the Rings, up in NYC",
        "Directors' movies, based on automobiles in new",
        "York",
        "我看了千与千寻的故事",
    ]
    assert stems(texts, read) == [
        ["lord_of_the_rings", "up", "new_york"],
        ["car", "new"],
        ["york"],
        ["千与千寻", "故事"],
    ]
    with pytest.raises(InputError, match="'car automobile' needs two or more words"):
        reader(spark, [("a", None)], synonyms=["car automobile"])
    with pytest.raises(InputError, match=r"text\.phrases new york: no such file"):
        reader(spark, [("a", None)], phrases="new york")


words = st.integers(0, 2)


@given(
    st.lists(st.lists(words, max_size=12), max_size=4), st.lists(st.lists(words, min_size=1, max_size=4), max_size=6)
)
def test_phrases_are_found_as_a_plain_loop_finds_them(texts, phrases):
    expected = []
    for text in texts:
        while text:
            fitting = [(len(own), number) for number, own in enumerate(phrases) if text[: len(own)] == own]
            length, number = max(fitting, default=(1, -1))
            expected, text = [*expected, (number, False), *[(-1, True)] * (length - 1)], text[length:]
    offsets, flat = np.cumsum([0, *map(len, texts)]), np.array([word for text in texts for word in text], np.int32)
    assert list(zip(*find_phrases(offsets, flat, phrases), strict=True)) == expected


MIXED = {
    "Two brothers are running from the police after they rob a bank in their small town.": "brother",
    "Los hermanos huyen de la policía después de robar un banco en su pequeña ciudad.": "herman",
    "Братья убегают от полиции после ограбления банка в своём маленьком городе.": "брат",
    "兄弟在他们的小镇抢劫银行之后躲避警察的追捕": "兄弟",
}


def test_each_text_of_a_mixed_catalogue_is_read_in_its_own_language(spark):
    rows, names = [(text, None) for text in MIXED], ["en-GB", "Spanish", "RU", "?"]
    detected = stems(list(MIXED), reader(spark, rows))
    assert [next(stem for stem in own if stem != "two") for own in detected] == list(MIXED.values())
    assert not {"the", "los", "после", "他们"} & {stem for own in detected for stem in own}
    assert (
        stems(list(MIXED), reader(spark, list(zip(MIXED, names, strict=True)), language="chinese"), names) == detected
    )


def test_nearly_every_language_has_stop_words(spark):
    read = reader(spark, [("a", name) for name in NAMES], language="vi")
    assert {usual_name(own.language) for own in read.tokenisers if not own.stop_words} == {
        "nepali",
        "serbian",
        "tamil",
        "yiddish",
    }
