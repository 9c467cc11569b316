"""A driver that is killed, paused or runs out of disk at a chosen step, and what must hold afterwards.

    python tests/faults.py kill|pause|fill STEP [plotrec's arguments]

A step is a write, a deletion or a commit. STEP is its number or part of its name; with `none`, all are only printed.
"""

import itertools
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pandas as pd

from plotrec.query.release import LiveRelease
from plotrec.store.manifest import Manifest
from plotrec.store.tables import RESULT_TABLES
from support import DEMO, content, read

QUICK = "model=explicit_als", 'vectors.spaces=["tfidf"]', "top_k=5", "keep.releases=2", "gate.enabled=false"


def inputs(folder, night):
    """Each night has one film more, and more ratings."""
    paths = {name: folder / f"{name}-{night}.csv" for name in DEMO}
    pd.read_csv(DEMO["items"])[: 190 + night].to_csv(paths["items"], index=False)
    pd.read_csv(DEMO["ratings"]).sort_values("timestamp")[: 11_000 + 100 * night].to_csv(paths["ratings"], index=False)
    return paths


def start(fault, step, out, paths, *assignments):
    flags = [f"--{name}={path}" for name, path in paths.items()] + [f"--set={own}" for own in (*QUICK, *assignments)]
    command = [sys.executable, __file__, fault, str(step), "run", f"--out={out}", *flags]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    )


def wait_until_paused(driver):
    assert os.WIFSTOPPED(os.waitpid(driver.pid, os.WUNTRACED)[1]), driver.stdout.read()


def assert_consistent(out):
    """Each table is one whole run, and the newest release is one run across tables. Returns that run."""
    release, sizes = LiveRelease(out), {}
    for table in RESULT_TABLES:
        (run_id,) = set((rows := read(out, table)).run_id)
        manifest = Manifest.parse(Path(out, "_plotrec/releases", run_id, "manifest.json").read_bytes())
        sizes[table] = len(rows) == manifest.rows(table)
        assert release.read(table, "DISTINCT run_id")["run_id"].to_pylist() == [release.run_id]
    assert all(sizes.values()), sizes
    assert all(release.model(name) for name in release.models)
    return release.run_id


def assert_same_tables(out, expected):
    assert {read(out, table).run_id[0] for table in RESULT_TABLES} == {assert_consistent(out)}
    for table in RESULT_TABLES:
        pd.testing.assert_frame_equal(content(out, table), content(expected, table), check_exact=True)


def _fill(folder):
    with suppress(OSError), (folder / "filler").open("wb", buffering=0) as file:
        while file.write(bytes(4096)):
            pass


def _drive(fault, wanted, arguments):
    from plotrec.cli.app import main
    from plotrec.spark.files import Location
    from plotrec.store import delta, publisher

    numbers, once = itertools.count(), threading.Lock()
    out = Path(next(own for own in arguments if own.startswith("--out=")).partition("=")[2])

    def step(name):
        print(f"step {(number := next(numbers))} {name}", flush=True)
        if (wanted == str(number) or (not wanted.isdigit() and wanted in name)) and once.acquire(blocking=False):
            _fill(out.parent) if fault == "fill" else os.killpg(
                0, signal.SIGKILL if fault == "kill" else signal.SIGSTOP
            )

    def watched(function, verb, place):
        def run(*given, **named):
            step(f"before {verb} {given[place].name}")
            result = function(*given, **named)
            if verb == "commit":
                step(f"after {verb} {given[place].name}")
            return result

        return run

    publisher.commit = delta.commit = watched(delta.commit, "commit", 1)
    for verb in ("write_text", "create", "upload", "delete"):
        setattr(Location, verb, watched(getattr(Location, verb), verb, 0))
    sys.argv[1:] = arguments
    main()


if __name__ == "__main__":
    _drive(sys.argv[1], sys.argv[2], sys.argv[3:])
