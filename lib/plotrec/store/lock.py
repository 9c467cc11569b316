"""One writer at a time.

Whoever creates the file of the next epoch holds the lock, until a later epoch exists. That may only be created once
the holder has let go, has died on this machine, or has had no heartbeat for its lease.
"""

import fcntl
import json
import os
import socket
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from plotrec.errors import BusyError
from plotrec.spark.files import Location

_BEATS_A_LEASE = 6
_FENCES_A_TURN = 1000
_LIFELINE = "plotrec-lifeline-"


def _has_died_here(holder: dict[str, Any]) -> bool:
    """The system frees a process's file locks when it dies, and not when it is paused. Its id may be reused."""
    lifeline = Path(holder.get("lifeline", ""))
    if holder.get("host") != socket.gethostname() or not lifeline.name.startswith(_LIFELINE):
        return False
    with suppress(OSError), lifeline.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return True
    return False


class Lock:
    def __init__(self, folder: Location, run_id: str, lease: float) -> None:
        """Take it, or raise BusyError."""
        self._folder, self._run_id, self._lease, self._stopped = folder, run_id, lease, threading.Event()
        last = self._last_epoch()
        holder = self._require_free(last) if last else {}
        # From the clock as well, so that fences go on rising if somebody deletes the lock.
        self._epoch, self._fence = last + 1, max(time.time_ns() // 1000, holder.get("fence", 0) + _FENCES_A_TURN)
        self._descriptor, self._lifeline = tempfile.mkstemp(prefix=_LIFELINE)
        fcntl.flock(self._descriptor, fcntl.LOCK_EX)
        own = {"run_id": run_id, "host": socket.gethostname(), "lifeline": self._lifeline, "lease": lease}
        try:
            if (
                not self._file(self._epoch, "lock").create(json.dumps(own | {"fence": self._fence}))
                or not self.is_held()
            ):
                raise BusyError(f"another run has just taken {self._output}")
        except BaseException:
            self._cut_lifeline()
            raise
        self._heart = threading.Thread(target=self._beat, daemon=True)
        self._heart.start()
        with suppress(Exception):  # the next holder will try again
            if _has_died_here(holder):
                Path(holder["lifeline"]).unlink()
            for epoch, file in self._files():
                if epoch < self._epoch:
                    file.delete()

    @property
    def _output(self) -> str:
        return str(self._folder).rsplit("/", 2)[0]

    def _file(self, epoch: int, kind: str) -> Location:
        return self._folder / f"{epoch}.{kind}"

    def _files(self) -> list[tuple[int, Location]]:
        return [(int(epoch), file) for file in self._folder.children() if (epoch := file.name.split(".")[0]).isdigit()]

    def _last_epoch(self) -> int:
        return max((epoch for epoch, file in self._files() if file.name.endswith(".lock")), default=0)

    def _require_free(self, epoch: int) -> dict[str, Any]:
        holder: dict[str, Any] = {}
        with suppress(Exception):  # it may be half written, or already superseded
            holder = json.loads(self._file(epoch, "lock").read_bytes())
        if self._file(epoch, "free").exists() or _has_died_here(holder):
            return holder
        # The machines' clocks may differ, so the file system is asked for its own.
        (probe := self._file(epoch, self._run_id)).touch()
        times = {entry.location.name: entry.modified for entry in self._folder.entries()}
        probe.delete()
        beats = [times[name] for name in (f"{epoch}.lock", f"{epoch}.beat") if name in times]
        silence, lease = times.get(probe.name, 0) - max(beats, default=float("inf")), holder.get("lease", self._lease)
        if silence <= lease:
            who = f"run {holder['run_id']} on {holder['host']}" if holder else "another run"
            raise BusyError(f"{who} holds {self._output}; if it has died, its lock expires within {lease:g} s")
        return holder

    def _beat(self) -> None:
        while not self._stopped.wait(self._lease / _BEATS_A_LEASE):
            with suppress(Exception):  # if it goes on failing, the lock expires and `check` says so
                self._file(self._epoch, "beat").touch()

    def is_held(self) -> bool:
        if self._last_epoch() != self._epoch:
            return False
        return json.loads(self._file(self._epoch, "lock").read_bytes() or "{}").get("lifeline") == self._lifeline

    def check(self) -> None:
        if not self.is_held():
            raise BusyError(f"another run has taken over {self._output}, as this one was silent for too long")

    def next_fence(self) -> int:
        """A number above any that this holder or an earlier one has had."""
        self._fence += 1
        return self._fence

    def _cut_lifeline(self) -> None:
        os.close(self._descriptor)
        Path(self._lifeline).unlink(missing_ok=True)

    def remove(self) -> None:
        """After `close`, take away this holder's own files."""
        for epoch, file in self._files():
            if epoch == self._epoch:
                file.delete()

    def close(self) -> None:
        self._stopped.set()
        self._heart.join()
        try:
            if self.is_held():
                self._file(self._epoch, "free").touch()
        except Exception:  # the disk may be full; the loose lifeline then tells the next run on this machine
            return os.close(self._descriptor)
        self._cut_lifeline()
