import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plotrec.kernels.rounding import PER_LANE, round_candidates, round_queries
from plotrec.kernels.simd import FEATURES


def whole_numbers(rounded, shift):
    lanes = np.ascontiguousarray(rounded.lanes[:, :, 0])
    return lanes.astype(np.float64) if PER_LANE == 1 else lanes.view(np.uint8 if shift else np.int8) - float(shift)


@settings(max_examples=200)
@given(st.integers(0, 10**6), st.integers(1, 400), st.sampled_from([0, 1, 8]), st.sampled_from([1e-12, 1, 1e12]))
def test_no_score_is_above_its_bound_at_any_stop(seed, width, spread, scale):
    rng = np.random.default_rng(seed)
    rows = (scale * rng.choice([-1, 0, 1], (30, width)) * rng.lognormal(0, spread / 4, (30, width))).astype(np.float32)
    rows[0] = 0
    steps = -(-width // PER_LANE)
    stops = np.unique([*rng.integers(1, steps + 1, 3), steps])
    queries, candidates = round_queries(rows, 1, stops), round_candidates(rows, 1, stops)
    left, right = whole_numbers(queries, 128), whole_numbers(candidates, 0)
    for stretch, stop in enumerate(stops * PER_LANE):
        rough = left[:, :stop] @ right[:, :stop].T * candidates.units
        bounds = (rough + queries.slacks[:, stretch] * candidates.slacks[:, stretch].T) * queries.units[:, None]
        assert (bounds >= rows.astype(np.float64) @ rows.T).all()


@pytest.mark.parametrize("kept", [{"avx", "avx2", "fma"}, set()], ids=["pairs of bytes", "floats"])
def test_search_is_exact_with_the_instructions_of_older_processors(kept):
    target = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ",".join(f"+{name}" for name in kept & FEATURES)}
    test = "import test_topk; test_topk.test_extreme_values_rank_as_numpy_ranks_them()"
    tests = Path(__file__).parents[1]
    path = os.pathsep.join([str(tests), str(tests / "search"), *sys.path])
    subprocess.run([sys.executable, "-c", test], env=os.environ | target | {"PYTHONPATH": path}, check=True)
