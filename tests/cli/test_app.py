import re

import pytest
from gensim.models import KeyedVectors

from support import DEMO, content, plotrec


def test_the_demo_runs_anywhere_and_keeps_sparks_noise_in_a_log(tmp_path):
    result = plotrec("demo", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "Toy Story 2" in result.stdout
    assert "For user 1" in result.stdout
    assert all(line[:2] == "20" and "WARN" not in line for line in result.stderr.splitlines())
    assert [path.name for path in tmp_path.iterdir()] == ["plotrec-out"]


def test_look_ups_need_no_java(demo):
    environment = {"PATH": "", "PLOTREC_OUT": str(demo)}
    lines = plotrec("similar", "toy stroy", "-n", 3, env=environment).stdout.splitlines()
    assert lines[::4] == ["Like Toy Story (1995), by hybrid"]
    assert "Toy Story" in lines[1]
    lines = plotrec("similar", "toy stroy", "-n", 3, "--space", "all", env=environment).stdout.splitlines()
    assert lines[::4] == [f"Like Toy Story (1995), by {space}" for space in ("word2vec", "lda", "hybrid", "als")]

    best = content(demo, "recommendations").query("user_id == '7' and rank == 1").item_id.item()
    title = content(demo, "items").set_index("item_id").title[best]
    assert title in plotrec("recommend", 7, env=environment).stdout.splitlines()[1]
    stranger = plotrec("recommend", "x' OR user_id <> 'x", env=environment).stdout.splitlines()
    assert len(stranger) == 11
    assert all(line.endswith("popularity") for line in stranger[1:])


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["run", "--out", "out", "--items", "nowhere.csv"], "nowhere.csv"),
        (["run", "--out", "out", "--items", DEMO["items"], "--set", "colour=red"], "colour"),
        (["run", "missing.toml"], "missing.toml"),
        (["run", "--items", DEMO["items"]], "--out"),
        (["similar", "Heat", "--out", "nowhere"], "nowhere"),
    ],
)
def test_a_mistake_gets_one_line_and_exit_status_2_and_writes_nothing(tmp_path, arguments, named):
    result = plotrec(*arguments, cwd=tmp_path)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, named in line) == (2, True)
    assert not list(tmp_path.iterdir())


def test_words_and_topics_of_a_release(demo, tmp_path):
    def printed(*arguments):
        return plotrec(*arguments, env={"PATH": "", "PLOTREC_OUT": str(demo)}).stdout.splitlines()

    heading, *near = printed("similar", "--word", "Toys", "-n", 3)
    assert heading.split() == ["Near", "toy", "cosine"]
    for name in ("words.txt", "words.bin"):
        assert printed("export-words", tmp_path / name)
        exported = KeyedVectors.load_word2vec_format(tmp_path / name, binary=name.endswith("bin"))
        assert [line.split()[0] for line in near] == [word for word, _ in exported.most_similar("toy", topn=3)]
    assert "File exists" in plotrec("export-words", tmp_path / "words.txt", "--out", demo).stderr
    assert "not in the vocabulary" in plotrec("similar", "--word", "qqq", "--out", demo).stderr
    assert [len(line.split()) for line in printed("topics")[1:]] == [13] * 50


def test_evaluate_prints_a_table(tmp_path):
    result = plotrec("evaluate", "--ratings", DEMO["ratings"], "--model", "slope_one", "--segments", "--out", tmp_path)
    assert result.returncode == 0, result.stderr
    assert "Ranked among: catalogue" in result.stdout
    assert "users with 10 to 99 ratings" in result.stdout
    assert re.search(r"^slope_one +\d\.\d{4} ±0\.\d{4}", result.stdout, re.MULTILINE)
