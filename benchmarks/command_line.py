"""The flags and the set-up that speed.py and growth.py share."""

import argparse
import os
import shutil
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

from threadpoolctl import threadpool_info

from full_size import CACHE
from harness import sgemm_peak
from material import Material
from page import Table

_PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"


def _choose_blas() -> None:
    """An environment that names an old CPU would hold back the peers. BLAS reads it on loading, so start again."""
    cpu, wanted = Path("/proc/cpuinfo"), {key: value for key, value in os.environ.items() if key != "OPENBLAS_L2_SIZE"}
    if cpu.exists() and "avx512f" in cpu.read_text():
        wanted["OPENBLAS_CORETYPE"] = "SkylakeX"
    if wanted != dict(os.environ):
        os.execve(sys.executable, sys.orig_argv, wanted)


def describe_machine(page: Path) -> None:
    kernels = sorted({pool["architecture"] for pool in threadpool_info() if "architecture" in pool})
    cells = [str(os.cpu_count()), ", ".join(kernels), f"{sgemm_peak() / 1e9:.0f} GFLOP/s"]
    Table(page, "machine", ["Cores", "OpenBLAS kernels", "Measured sgemm peak"]).put("machine", cells)


def main(description: str | None, parts: Sequence[str], measure: Callable[[str, Material], None]) -> None:
    """Measure the chosen parts in order. One that fails does not stop the others."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--data", type=Path, default=os.environ.get("PLOTREC_DATA", "."))
    parser.add_argument(
        "--fraction", type=float, default=1, help="of the full size; below 1, writes to a copy of the page"
    )
    parser.add_argument(
        "--reuse", action="store_true", help="take whole runs from last time, if their code is unchanged"
    )
    arguments = parser.parse_args()
    if not (arguments.data / "plots-en").exists():
        parser.error("--data or PLOTREC_DATA must name the folder that docs/benchmarks.md describes")
    if not 0.01 <= arguments.fraction <= 1:
        parser.error("--fraction must be from 0.01 to 1")
    _choose_blas()
    CACHE.mkdir(parents=True, exist_ok=True)
    page, failed = _PAGE if arguments.fraction == 1 else Path(shutil.copy(_PAGE, CACHE / "trial.md")), []
    with tempfile.TemporaryDirectory() as scratch:
        material = Material(Path(scratch), arguments.data.resolve(), arguments.fraction, page, arguments.reuse)
        for part in sorted(set(arguments.only), key=parts.index):
            print(f"{time.strftime('%X')} {part}", flush=True)
            try:
                measure(part, material)
            except Exception:
                traceback.print_exc()
                failed.append(part)
    sys.exit(f"Failed, with their rows in {page} left as they were: {' '.join(failed)}" if failed else 0)
