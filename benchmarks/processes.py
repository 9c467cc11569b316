"""Whole commands: their time, and for each stage of a plotrec run its peak memory and shuffled bytes."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

import plotrec
from full_size import CACHE
from harness import Timed, timed
from peak_memory import held_by

PLOTREC = Path(sys.executable).with_name("plotrec")
SOURCES = sorted(Path(plotrec.__file__).parent.rglob("*.py"))
_ENVIRONMENT = dict(os.environ)  # as it is before this process starts Spark
_STAGE_LINE = re.compile(r"\S+ \S+ (\S+): (started|[\d,]+ rows in .*)$")
_measured_now: set[Path] = set()


@dataclass(frozen=True)
class Run:
    folder: Path
    seconds: float
    stages: dict[str, dict[str, float]]
    """Each has `seconds`, and if the run was watched, `memory` and `shuffled` in bytes."""
    counts: dict[str, int]
    memory: int
    driver_memory: int
    """Of the driver's Python process alone."""

    @property
    def out(self) -> Path:
        return self.folder / "out"

    @property
    def is_earlier(self) -> bool:
        return self.folder not in _measured_now


def command_output(*command: object) -> Timed[str]:
    words = list(map(str, command))
    done = timed(lambda: subprocess.run(words, env=_ENVIRONMENT, capture_output=True, text=True))
    if done.value.returncode:
        raise RuntimeError(f"{' '.join(words)} failed: {done.value.stderr[-2000:]}")
    return Timed(done.seconds, done.value.stdout)


def _shuffles(events: Path) -> Iterable[tuple[float, int]]:
    """When each task ended, and how many bytes it wrote to a shuffle."""
    for log in events.glob("[!.]*"):
        with log.open() as lines:
            for task in (json.loads(line) for line in lines if line.startswith('{"Event":"SparkListenerTaskEnd"')):
                written = task.get("Task Metrics", {}).get("Shuffle Write Metrics", {}).get("Shuffle Bytes Written", 0)
                yield task["Task Info"]["Finish Time"] / 1000, written


def _execute(command: list[str], folder: Path, watch: bool) -> dict[str, object]:
    samples: list[tuple[float, int, int]] = []
    moments: dict[str, list[float]] = {}
    start, ended = time.perf_counter(), threading.Event()
    process = psutil.Popen(command, env=_ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def sample() -> None:
        with suppress(psutil.Error):
            samples.append((time.time(), held_by(process), process.memory_full_info().pss))

    def keep_sampling() -> None:
        while watch and not ended.wait(1):
            sample()

    threading.Thread(target=keep_sampling, daemon=True).start()
    for line in process.stdout:
        print(f"  {line}", end="", file=sys.stderr, flush=True)
        if watch and (found := _STAGE_LINE.match(line)):
            moments.setdefault(found[1], []).append(time.time())
            if found[2] == "started":  # so that the shortest stage has one
                sample()
    status, seconds = process.wait(), time.perf_counter() - start
    ended.set()
    if status:
        raise RuntimeError(f"{' '.join(command)} exited with {status}")
    summary, shuffles = json.loads((folder / "summary.json").read_text()), list(_shuffles(folder / "events"))
    for name, (first, *_, last) in moments.items():
        summary["stages"][name]["memory"] = max((held for at, held, _ in samples if first <= at <= last), default=0)
        summary["stages"][name]["shuffled"] = sum(size for at, size in shuffles if first <= at <= last)
    peaks = {name: max((row[n] for row in samples), default=0) for n, name in ((1, "memory"), (2, "driver_memory"))}
    return {"seconds": seconds, "stages": summary["stages"], "counts": summary["counts"], **peaks}


def measure(
    name: str,
    command: Sequence[object],
    code: Sequence[Path],
    reuse: bool,
    watch: bool = False,
    after: Run | None = None,
) -> Run:
    """Run a command that takes --out and --summary, once for each process. Its tables and figures stay in the cache.

    With `reuse`, an earlier run of the same command and `code` stands. Watching a run takes a little of its CPU.
    It starts with a copy of the output of the run that it comes `after`.
    """
    folder = CACHE / "runs" / name
    words, record = (
        [*map(str, [*command, "--out", folder / "out", "--summary", folder / "summary.json"])],
        folder / "run.json",
    )
    stamp = hashlib.sha256(b"".join([repr(words).encode(), *map(Path.read_bytes, code)])).hexdigest()
    is_reusable = reuse and record.exists() and json.loads(record.read_text())["stamp"] == stamp
    if folder not in _measured_now and not is_reusable:
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "events").mkdir(parents=True)
        if after:
            shutil.copytree(after.out, folder / "out", copy_function=os.link)
        logging = {
            "enabled": "true",
            "dir": (folder / "events").as_uri(),
            "compress": "false",
            "rolling.enabled": "false",
        }
        words += [f"--set=spark.eventLog.{key}={value}" for key, value in logging.items() if watch]
        os.sync()  # or this run would pay for the last one's writing
        record.write_text(json.dumps({"stamp": stamp, "run": _execute(words, folder, watch)}, indent=2))
        _measured_now.add(folder)
    return Run(folder, **json.loads(record.read_text())["run"])
