from itertools import combinations

import numpy as np
import pytest

from plotrec.models.neural.baselines import Mlp
from plotrec.models.neural.livr import Livr, topic_sets
from plotrec.models.neural.network import logits, pooled


def test_topic_sets():
    shares = np.array([[0.5, 0.4, 0.06, 0.04], [0.2, 0.25, 0.27, 0.28], [0, 0, 0, 0]])
    assert topic_sets(shares, 0.3).tolist() == [[1, 1, 0, 0, 0], [0, 1, 1, 1, 0], [0, 0, 0, 0, 1]]


def test_pooling_sums_the_products_of_all_pairs():
    own, *topics = np.random.default_rng(0).normal(size=(5, 6))
    expected = sum(one * other for one, other in combinations([own, topics[0], *topics[2:]], 2))
    np.testing.assert_allclose(pooled(own, np.array([1, 0, 1, 1]), np.array(topics)), expected)


@pytest.mark.parametrize("model", [Livr(rank=4), Mlp(rank=8)])
def test_the_trainer_has_the_gradient_of_the_loss_that_numpy_serves(model):
    pytest.importorskip("torch")
    from plotrec.models.neural.trainer import Trainer

    rng = np.random.default_rng(1)
    users, items = rng.normal(size=(2, 5, model.rank))
    members = {side: np.round(rng.random((5, 3))) for side in ("user", "item") if isinstance(model, Livr)}
    shared = {name: own + 0.1 for name, own in model.first_weights(rng, 3).items()} | {"item_vectors": items}
    (who, what), labels = rng.integers(5, size=(2, 9000)), rng.random(9000) < 0.3

    def loss(weights):
        sides = {side: weights[f"{side}_vectors"] for side in ("user", "item")}
        sides |= {side: pooled(sides[side], own, weights[f"{side}_topics"]) for side, own in members.items()}
        scores = logits(weights, sides["user"][who], sides["item"][what])
        return (np.logaddexp(0, scores) - labels * scores).sum()

    (trainer := Trainer(users, shared, members, 0.01, 0)).find_gradients(who, what, labels)
    for name, weight in (weights := shared | {"user_vectors": users}).items():
        change = 1e-6 * rng.normal(size=weight.shape)
        expected = (loss(weights | {name: weight + change}) - loss(weights | {name: weight - change})) / 2
        assert (trainer.weights[name].grad.numpy() * change).sum() == pytest.approx(expected, rel=1e-3)
