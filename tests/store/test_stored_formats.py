"""What users stored opens in every later release.

frozen/ has the output of commits fc09a88 (format 1) and a4f2f89 (format 2), each with its input: 30 of the demo's
films, with model-written synopses and simulated ratings. Never make them again with newer code.
"""

import tarfile
from pathlib import Path

import pandas as pd
import pytest

from plotrec.query import lookups, text_models
from support import content, publish, read, roll_back


def titles(rows):
    return [row["title"] for row in rows]


@pytest.mark.parametrize(("version", "nearest_word"), [(1, "destroy"), (2, "reviv")])
def test_a_frozen_output_answers_look_ups_and_takes_a_new_run(spark, tmp_path, version, nearest_word):
    with tarfile.open(Path(__file__).with_name("frozen") / f"format-{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    old = lookups.LiveRelease(out := str(tmp_path / "out"))
    assert titles(lookups.similar(old, "Alien", 3).by_space["hybrid"]) == ["Aliens", "Alien: Romulus", "Prometheus"]
    assert titles(lookups.recommendations(old, "9", 3)) == ["Finding Nemo", "Inside Out 2", "Ratatouille"]
    assert titles(lookups.recommendations(old, "nobody", 2)) == ["Interstellar", "Toy Story 3"]
    assert text_models.near_words(old, "space", 1, None)[1][0][0] == nearest_word
    before, old_lists = read(out, "recommendations"), content(out, "recommendations")

    settings = "top_k=2", "model=implicit_als", 'vectors.spaces=["als"]', "ratings.kind=implicit", "keep.days=36500"
    run = publish(spark, out, *settings, items=tmp_path / "films.csv", ratings=tmp_path / "ratings.csv").run_id
    assert set(read(out, "releases").run_id) == set(read(out, "runs").run_id) == {before.run_id[0], run}
    assert set(read(out, "recommendations").run_id) == {run}
    assert read(out, "predictions").empty
    assert len(lookups.recommendations(lookups.LiveRelease(out), "9", 5)) == 2
    pd.testing.assert_frame_equal(read(out, "recommendations", version=0), before)

    roll_back(spark, out)
    pd.testing.assert_frame_equal(content(out, "recommendations"), old_lists)
    assert text_models.near_words(lookups.LiveRelease(out), "space", 1, None)[1][0][0] == nearest_word
