"""Run a command, then print its wall time and the most memory that all its processes held at once (Linux only)."""

import sys
import time
from contextlib import suppress

import psutil


def held_by(command: psutil.Process) -> int:
    """Proportional set sizes, so that a file which several workers map counts once."""
    held = 0
    for process in [command, *command.children(recursive=True)]:
        with suppress(psutil.Error):
            held += process.memory_full_info().pss
    return held


def main() -> None:
    start, command, peak = time.perf_counter(), psutil.Popen(sys.argv[1:]), 0
    while command.poll() is None:
        peak = max(peak, held_by(command))
        with suppress(psutil.TimeoutExpired):
            command.wait(1)
    print(f"{time.perf_counter() - start:.0f} s, peak memory {peak / 2**30:.1f} GiB")
    sys.exit(command.wait())


if __name__ == "__main__":
    main()
