"""Time plotrec's Spark stages beside their peers, in one run, and print the table in docs/benchmarks.md."""

import argparse
import os
import sys
import tempfile
from pathlib import Path


def choose_blas() -> None:
    """Before NumPy loads: an environment that names an old CPU would hold back the peers, which live on BLAS."""
    cpu = Path("/proc/cpuinfo")
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    if cpu.exists() and "avx512f" in cpu.read_text():
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"


def main() -> None:
    environment = dict(os.environ)
    choose_blas()
    from threadpoolctl import threadpool_info

    import comparing
    import default_model
    import factorisation
    import neighbours
    import topics
    import word_vectors
    from harness import HEADER
    from material import Material
    from plotrec.spark.files import Location
    from plotrec.spark.session import start_session
    from plotrec.spark.workspace import Workspace

    every = [word_vectors.skip_gram, word_vectors.cbow, neighbours.cosine, neighbours.noise, neighbours.kl]
    every += [factorisation.als, topics.lda, topics.btm]
    by_name = {
        benchmark.__name__: benchmark
        for benchmark in [*every, default_model.blend, default_model.blend_large, comparing.evaluate]
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    parser.add_argument("--data", type=Path, default=os.environ.get("PLOTREC_DATA", "."))
    parser.add_argument("--fraction", type=float, default=1, help="of each input's full size")
    arguments = parser.parse_args()
    if not (arguments.data / "plots-en").exists():
        parser.error("--data or PLOTREC_DATA must name the folder that docs/benchmarks.md describes")

    blas = {f"{pool['architecture']} x {pool['num_threads']}" for pool in threadpool_info() if "architecture" in pool}
    print(f"{os.cpu_count()} cores; OpenBLAS kernels and threads: {', '.join(sorted(blas))}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        spark = start_session({"spark.driver.memory": "8g"}, None, scratch / "spark.log")  # MLlib needs the room
        workspace = Workspace(spark, Location.of(spark, str(scratch / "work")))
        # Both sides first run small, so that no time includes compiling, in numba or in the JVM.
        for fraction in (0.01, arguments.fraction):
            material = Material(workspace, scratch, arguments.data, fraction, environment)
            print(HEADER if fraction == arguments.fraction else "", flush=True)
            for chosen in arguments.only:
                for row in by_name[chosen](material):
                    if fraction == arguments.fraction:
                        print(row, flush=True)


if __name__ == "__main__":
    main()
