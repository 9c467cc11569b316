"""With Spark NLP's real jar: `make test-nlp`."""

import os
import subprocess
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from plotrec.errors import InputError
from plotrec.text.corpus import tokenise
from plotrec.text.options import TextOptions
from support import DEMO, ROOT, content, plotrec, publish

pytestmark = pytest.mark.nlp


def corpus_of(workspace, plots, **options):
    items = workspace.spark.createDataFrame(
        [(str(at), plot) for at, plot in enumerate(plots)], "item_id string, plot string"
    )
    return tokenise(workspace, items, TextOptions(engine="spark_nlp", min_texts=1, **options))


def terms(workspace, *plots, **options):
    vocabulary = corpus_of(workspace, plots, **{"language": "english"} | options).vocabulary
    return Counter(dict(zip(vocabulary["terms"].to_pylist(), vocabulary["counts"], strict=True)))


def test_english_is_stemmed_by_porters_first_rules_and_not_by_snowball(workspace):
    found = terms(workspace, "The SKIES, generously running-mates!", "", "It's the crew's ship", stop_words=["Ship"])
    assert found == Counter(["ski", "gener", "run", "mate", "crew"])


def test_other_languages_are_still_read_right(workspace):
    assert terms(workspace, "Los ladrones roban los bancos", language="spanish") == Counter(["ladron", "rob", "banc"])
    assert {"警察", "凶手"} <= set(terms(workspace, "警察追捕凶手。", language="chinese"))


def test_dictionaries_and_single_words_go_through_the_same_steps(workspace):
    words = {"phrases": ["Lord of the Skies"], "noise_words": ["generous"], "synonyms": ["car, automobile"]}
    found = terms(workspace, "The lords of the skies generously drive automobiles", **words)
    assert found == Counter(["lord_ski", "drive", "car"])
    block = corpus_of(workspace, ["skies"], language="english").read_words(["Skies", "the"])
    assert (block["terms"].take(block["codes"]).to_pylist(), block["offsets"].tolist()) == (["ski"], [0, 1, 1])


def test_a_dictionary_of_lemmas_replaces_the_stemmer(workspace, tmp_path):
    (file := tmp_path / "lemmas.txt").write_text("mouse -> mice\r\nGo\t->\twent gone\r\n", encoding="utf-16")
    assert terms(workspace, "Mice went running", nlp={"lemmas": str(file)}) == Counter(["mouse", "go", "running"])
    file.write_text("mouse mice")
    with pytest.raises(InputError, match="'mouse mice' is not of the form"):
        terms(workspace, "Mice", nlp={"lemmas": str(file)})


def test_a_saved_pipelines_tokens_are_taken_whole(workspace, tmp_path):
    from pyspark.ml import Pipeline
    from sparknlp.annotator import NGramGenerator, Tokenizer
    from sparknlp.base import DocumentAssembler, Finisher

    stages = [
        DocumentAssembler().setInputCol("story").setOutputCol("plot"),
        Tokenizer().setInputCols("plot").setOutputCol("words"),
        NGramGenerator().setInputCols("words").setOutputCol("pairs"),
        Finisher().setInputCols("pairs"),
    ]
    for count in (3, 4):
        fitted = Pipeline(stages=stages[:count]).fit(workspace.spark.createDataFrame([], "story string"))
        fitted.save(folder := str(tmp_path / str(count)))
        assert terms(workspace, "The running men", nlp={"pipeline": folder}) == Counter(["the_running", "running_men"])
    Pipeline(stages=stages).save(unfitted := str(tmp_path / "unfitted"))
    for folder in (unfitted, str(tmp_path)):
        with pytest.raises(InputError, match="is not a fitted and saved PipelineModel"):
            terms(workspace, "men", nlp={"pipeline": folder})


def test_a_new_plot_is_folded_in_as_its_twin_was_read(spark, tmp_path):
    films, out, settings = pd.read_csv(DEMO["items"], dtype=str), tmp_path / "out", ["vectors.spaces=['tfidf']"]
    for rows in (films, pd.concat([films, films[:1].assign(item_id="twin", title="Twin")])):
        rows.to_csv(tmp_path / "films.csv", index=False)
        summary = publish(spark, out, "text.engine=spark_nlp", *settings, items=tmp_path / "films.csv")
    assert summary.stages["tokens"].rows == 1
    best = content(out, "neighbours").query("item_id == 'twin'").iloc[0]
    assert best.neighbour_id == films.item_id[0] and np.isclose(best.score, 1)


def test_the_whole_job_runs_beside_delta_under_spark_submit(tmp_path):
    inputs = [part for name, path in DEMO.items() for part in (f"--{name}", path)]
    jars, out = plotrec("jars", "--nlp").stdout.strip(), tmp_path / "out"
    command = [
        ROOT / "scripts/submit.sh",
        "--jars",
        jars,
        "--",
        *inputs,
        "--out",
        out,
        "--set",
        "text.engine=spark_nlp",
    ]
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"PLOTREC_LOG": str(tmp_path / "log")}
    )
    assert result.returncode == 0, result.stdout
    assert content(out, "neighbours").item_id.nunique() == len(pd.read_csv(DEMO["items"]))
    assert content(out, "recommendations").user_id.nunique() == pd.read_csv(DEMO["ratings"]).user_id.nunique()
