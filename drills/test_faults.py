"""A night that is killed, paused or runs out of disk, at steps from taking the lock to the last deletion."""

import os
import re
import shutil
import signal
import subprocess
import time

import pytest

import faults
from support import publish, read

_KILLS_OUTSIDE_COMMITS = 14


@pytest.fixture(scope="module")
def nights(spark, tmp_path_factory):
    """The output after two nights; the third night's input; its steps; and the output after it."""
    folder = tmp_path_factory.mktemp("nights")
    for night in range(2):
        publish(spark, folder / "before", *faults.QUICK, **faults.inputs(folder, night))
    paths, after = faults.inputs(folder, 2), shutil.copytree(folder / "before", folder / "after")
    printed = faults.start("kill", "none", after, paths).communicate()[0]
    return folder / "before", paths, re.findall(r"step \d+ (.*)", printed), after


def assert_recovers(spark, out, nights):
    faults.assert_consistent(out)
    publish(spark, out, *faults.QUICK, **nights[1])
    faults.assert_same_tables(out, nights[3])
    assert len(read(out, "releases")) == 3
    assert not list(out.glob("_plotrec/work/*"))


COMMITS = [f"after commit {name}" for name in (*faults.RESULT_TABLES, "releases", "runs")] + [
    "before commit neighbours"
]


@pytest.mark.parametrize("step", [*range(_KILLS_OUTSIDE_COMMITS), *COMMITS])
def test_killed(spark, nights, tmp_path, step):
    before, paths, steps, _ = nights
    if isinstance(step, int):
        others = [number for number, name in enumerate(steps) if "commit" not in name]
        step = others[step * (len(others) - 1) // (_KILLS_OUTSIDE_COMMITS - 1)]
    driver = faults.start("kill", step, out := shutil.copytree(before, tmp_path / "out"), paths)
    assert driver.wait() == -signal.SIGKILL, driver.stdout.read()
    assert_recovers(spark, out, nights)


@pytest.mark.parametrize(
    "step", ["write_text stage.json", "write_text publishing", "after commit neighbours", "before commit releases"]
)
def test_paused_past_its_lock(spark, nights, tmp_path, step):
    driver = faults.start(
        "pause", step, out := shutil.copytree(nights[0], tmp_path / "out"), nights[1], "cluster.lock_seconds=2"
    )
    try:
        faults.wait_until_paused(driver)
        faults.assert_consistent(out)
        time.sleep(2.5)
        later = faults.inputs(tmp_path, 3)
        last = publish(spark, out, *faults.QUICK, **later).run_id
        expected = shutil.copytree(out, tmp_path / "expected")
    finally:
        os.killpg(driver.pid, signal.SIGCONT)
    assert driver.wait() == 4, driver.stdout.read()
    assert publish(spark, out, *faults.QUICK, **later).status == "unchanged"
    faults.assert_same_tables(out, expected)
    assert faults.assert_consistent(out) == last


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=60m", "tmpfs", tmp_path], capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs, as under `unshare -rm`")
    yield tmp_path
    subprocess.run(["umount", "-l", tmp_path], check=True)


@pytest.mark.parametrize(
    "step",
    ["before create", "before upload", "write_text manifest", "after commit neighbours", "before commit releases"],
)
def test_the_disk_fills(spark, nights, small_disk, step):
    driver = faults.start("fill", step, out := shutil.copytree(nights[0], small_disk / "out"), nights[1])
    printed = driver.communicate()[0]
    assert (driver.returncode, "No space left" in printed.splitlines()[-1]) == (1, True), printed
    (small_disk / "filler").unlink()
    assert_recovers(spark, out, nights)
