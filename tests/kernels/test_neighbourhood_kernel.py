import numpy as np
import pytest

from plotrec.arrays import offsets_of
from plotrec.kernels.neighbourhood import weighted_nearest


@pytest.mark.parametrize("nearest", [1, 7, 40])
@pytest.mark.parametrize("spread", ["even", "tied", "tiny"])
def test_the_nearest_are_those_that_a_stable_sort_finds(nearest, spread):
    rng = np.random.default_rng(nearest)
    tile = rng.uniform(-0.3, 1, (20, 300))
    tile = {"even": tile, "tied": tile.round(1), "tiny": tile**11}[spread].astype(np.float32)
    lengths = np.array([0, 1, 15, 16, 17, 39, 40, 41, 300, *rng.integers(300, size=10)])
    offsets, columns = offsets_of(lengths), np.concatenate([rng.permutation(300)[:n] for n in lengths], dtype=np.int32)
    values, (rows, lists) = rng.normal(size=len(columns)), np.divmod(np.arange(20 * len(lengths)), len(lengths))

    def plainly(row, own):
        weights = tile[row, columns[own]].astype(float)
        best = [at for at in np.argsort(-weights, kind="stable")[:nearest] if weights[at] > 0]
        return np.average(values[own][best], weights=weights[best]) if best else 0

    expected = [plainly(row, slice(*offsets[n : n + 2])) for row, n in zip(rows, lists, strict=True)]
    np.testing.assert_allclose(
        weighted_nearest(tile, rows, lists, offsets, columns, values, nearest), expected, atol=1e-9
    )
