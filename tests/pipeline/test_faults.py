"""Real drivers that are killed or paused while they publish. drills/ does the same at every step."""

import os
import signal
import time

import pytest

import faults
from plotrec.errors import BusyError
from support import publish, read


def test_a_killed_driver_and_a_paused_one_harm_nothing(spark, tmp_path):
    out = tmp_path / "out"
    first = publish(spark, out, *faults.QUICK, **faults.inputs(tmp_path, 0)).run_id
    driver = faults.start("kill", "after commit predictions", out, paths := faults.inputs(tmp_path, 1))
    assert driver.wait() == -signal.SIGKILL, driver.stdout.read()
    assert faults.assert_consistent(out) == first != read(out, "predictions").run_id[0]
    assert publish(spark, out, *faults.QUICK, **paths).status == "unchanged"
    assert faults.assert_consistent(out) == read(out, "predictions").run_id[0]

    # It has checked its lock, and is about to commit.
    driver = faults.start("pause", "before commit items", out, faults.inputs(tmp_path, 2), "cluster.lock_seconds=6")
    try:
        faults.wait_until_paused(driver)
        with pytest.raises(BusyError):
            publish(spark, out, *faults.QUICK, **paths)
        time.sleep(6)
        last = publish(spark, out, *faults.QUICK, **faults.inputs(tmp_path, 3)).run_id
    finally:
        os.killpg(driver.pid, signal.SIGCONT)
    assert driver.wait() == 4, driver.stdout.read()
    assert faults.assert_consistent(out) == read(out, "items").run_id[0] == last
    statuses = read(out, "runs").sort_values("started_at").status
    assert list(statuses) == ["published", "failed", "unchanged", "failed", "busy", "published"]
