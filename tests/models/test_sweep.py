import numpy as np
import pytest
import scipy.sparse

from plotrec.models.sweep import Entries, Side, alternate
from plotrec.spark.rounds import Shard, run_in_step


def solve_directly(weights, values, fixed, ridge, everywhere):
    rows = []
    for weight, value in zip(weights, values, strict=True):
        normal = fixed.T * (weight + everywhere) @ fixed + ridge * np.eye(fixed.shape[1])
        rows.append(np.linalg.solve(normal, fixed.T @ (weight * value)))
    return np.array(rows)


@pytest.mark.parametrize("everywhere", [0.0, 0.7])
@pytest.mark.parametrize("shards", [1, 3])
def test_sweeps_match_the_normal_equations(everywhere, shards):
    rng, rank, ridge = np.random.default_rng(0), 5, 0.8
    weights = (rng.random((1100, 30)) < 0.3) * rng.uniform(1, 3, (1100, 30))
    weights[0] = weights[:, 0] = 0
    values = rng.normal(size=weights.shape)

    trainers, users = [], []
    for number, rows in enumerate(np.array_split(np.arange(1100), shards)):
        sparse = scipy.sparse.csr_array(weights[rows].astype(np.float32))
        targets = (weights * values)[rows][weights[rows] > 0].astype(np.float32)
        entries = Entries(sparse.indptr.astype(np.int64), sparse.indices, sparse.data, targets)
        users.append(Side.zeros(np.full(len(rows), ridge), rank))
        items = Side.random(np.full(30, ridge), rank, seed=0)
        expected_items = items.vectors[:, :rank].astype(float)
        trainers.append(
            alternate(Shard(number, shards, [], lambda share: None), entries, users[-1], items, everywhere, 2, 10)
        )
    run_in_step(trainers, lambda total: None)

    for _ in range(2):
        expected_users = solve_directly(weights, values, expected_items, ridge, everywhere)
        expected_items = solve_directly(weights.T, values.T, expected_users, ridge, everywhere)
    expected_users = solve_directly(weights, values, expected_items, ridge, everywhere)
    np.testing.assert_allclose(items.vectors[:, :rank], expected_items, atol=1e-3)
    np.testing.assert_allclose(np.vstack([side.vectors for side in users])[:, :rank], expected_users, atol=1e-3)
