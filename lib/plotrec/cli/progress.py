"""Progress bars for a terminal, and plain lines for a scheduler's log."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from rich import progress as bars
from rich.console import Console

from plotrec.progress import Progress


class LogLines(Progress):
    def note(self, message: str) -> None:
        print(f"{datetime.now():%Y-%m-%d %H:%M:%S} {message}", file=sys.stderr, flush=True)

    def stage_started(self, name: str) -> None:
        self.note(f"{name}: started")

    def stage_finished(self, name: str, seconds: float, rows: int, reused: bool) -> None:
        self.note(f"{name}: {rows:,} rows {'reused' if reused else f'in {seconds:.1f} s'}")


class Bars(Progress):
    def __init__(self, display: bars.Progress) -> None:
        self._display = display

    def note(self, message: str) -> None:
        self._display.console.print(message, style="dim", markup=False, highlight=False, soft_wrap=True)

    def stage_started(self, name: str) -> None:
        self._task = self._display.add_task(name, total=None, rows="")

    def advanced(self, fraction: float) -> None:
        # A full bar would stop its clock, and a stage has more to do after training.
        self._display.update(self._task, total=1.05, completed=fraction)

    def stage_finished(self, name: str, seconds: float, rows: int, reused: bool) -> None:
        self._display.update(self._task, total=1, completed=1, rows=f"{rows:,} rows" + " reused" * reused)


@contextmanager
def show_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield LogLines()
        return
    columns = ("{task.description}", bars.BarColumn(30), bars.TimeElapsedColumn(), "{task.fields[rows]}")
    with bars.Progress(*columns, console=Console(stderr=True), refresh_per_second=4) as display:
        yield Bars(display)
