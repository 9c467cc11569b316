"""TEICS (Wu Ting), for items with few ratings: ALS with biases, whose item factors are drawn towards the text's.

    rating = mean + user bias + item bias + p . q, at a cost of |q - theta(text)|**2

Sweeps alternate with fitting theta to q, as in ConvMF (Kim et al. 2016). An unrated item has q = theta and no bias.
"""

from collections.abc import Callable, Generator
from dataclasses import replace

import numpy as np
from pydantic import Field

from plotrec.models.explicit_als import BIASES, ITEM_BIAS, ExplicitAls, entries_of, in_rating_units
from plotrec.models.feedback import Feedback
from plotrec.models.model import Fitting
from plotrec.models.sweep import Side, solve_items, solve_users
from plotrec.models.text_factors import TextFactorModel, components_together, rated_with_text
from plotrec.spark.rounds import Shard, gather
from plotrec.vectors.cnn import texts_in, weights_in
from plotrec.vectors.registry import CNN_SPACE
from plotrec.vectors.space import ItemVectors

Theta = Generator[np.ndarray, np.ndarray, np.ndarray]
Refit = Callable[[np.ndarray], Theta]
"""From the factors of the rated items that have a text, to theta for every item that has one."""


class Teics(TextFactorModel, ExplicitAls):
    carries = ()

    rank: int = Field(50, ge=1, le=2048)
    """The number of factors, besides the biases. With `cnn` it is `vectors.cnn.dimensions` instead."""
    iterations: int = Field(10, ge=1)
    """Sweeps over users, items and the map from text to factors."""
    regularisation: float = Field(8, gt=0)
    """The ridge on each user."""
    text_regularisation: float = Field(20, gt=0)
    """The ridge that draws each item's factors towards its text's, and its bias towards 0."""
    components: int = Field(100, ge=1, le=2048)
    """For a space other than `cnn`: how many of its principal components are mapped to factors."""
    map_regularisation: float = Field(100, gt=0)
    """The ridge on that linear map."""
    epochs: int = Field(1, ge=1)
    """For `cnn`: passes over the plots in each sweep."""
    batch: int = Field(128, ge=1)
    """For `cnn`: plots in each step of RMSprop."""
    learning_rate: float = Field(0.001, gt=0, le=0.1)
    """For `cnn`: RMSprop's step size."""
    dropout: float = Field(0.2, ge=0, lt=1)
    """For `cnn`: the share of the hidden layer that each step leaves out."""
    weight_decay: float = Field(0, ge=0)
    """For `cnn`: the ridge on its weights other than the embeddings, for each plot."""

    def _linear(self, components: np.ndarray, rows: np.ndarray) -> Refit:
        features = np.column_stack([np.ones(len(components), np.float32), components])
        known = features[rows].astype(np.float64)
        normal = known.T @ known + self.map_regularisation * np.eye(known.shape[1])

        def refit(factors: np.ndarray) -> Theta:
            yield from ()
            return features @ np.linalg.solve(normal, known.T @ factors).astype(np.float32)

        return refit

    def _network(self, shard: Shard, space: ItemVectors, rows: np.ndarray, seed: int) -> Refit:
        from plotrec.vectors.cnn_network import Network, Trainer

        network, texts, size = Network(weights_in(space.parts)), texts_in(space), len(space.items)
        trainer = Trainer(network, self.batch, self.learning_rate, self.dropout, self.weight_decay, seed)

        def refit(factors: np.ndarray) -> Theta:
            for _ in range(self.epochs):
                yield from trainer.epoch(shard, texts, rows, factors)
            own = network.theta(texts, np.arange(size)[shard.share_of(size)])
            return (yield from gather(shard, own.ravel())).reshape(size, -1)

        return refit

    def learn(
        self, shard: Shard, feedback: Feedback, seed: int, item_biases: bool = True
    ) -> Generator[np.ndarray, np.ndarray, tuple[Side, Side, np.ndarray]]:
        """The users, the rated items, and theta for the space's items. With no text, an item's theta is 0."""
        space = self.text_of(feedback)
        described, rows = rated_with_text(feedback, space)
        if self.space == CNN_SPACE and len(rows):
            rank, refit = space.vectors.shape[1], self._network(shard, space, rows, seed)
        else:
            rank, refit = self.rank, self._linear((yield from components_together(shard, space, self.components)), rows)

        users, items = self.sides(feedback, rank, self.text_regularisation, seed)
        if not item_biases:
            items.hold(ITEM_BIAS, 0)
        prior, factors, entries = np.zeros_like(items.vectors), slice(BIASES, BIASES + rank), entries_of(feedback)
        items, by_item = replace(items, prior=prior), entries.transposed(len(prior))
        for iteration in range(self.iterations):
            solve_users(entries, users, items.vectors, 0.0, self.steps)
            yield from solve_items(shard, by_item, items, users.vectors, 0.0, self.steps)
            theta = yield from refit(items.vectors[described, factors])
            prior[described, factors] = theta[rows]
            shard.advanced((iteration + 1) / self.iterations)
        solve_users(entries, users, items.vectors, 0.0, self.steps)
        return users, items, theta

    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        users, items, theta = yield from self.learn(shard, feedback, seed)
        width, held = BIASES + theta.shape[1], (items.vectors[0] * (1 - items.free))[:BIASES]
        unrated = np.column_stack([np.tile(held, (len(theta), 1)), theta])
        return users.vectors[:, :width], {
            "item_vectors": in_rating_units(items.vectors[:, :width], feedback.scale),
            "text_items": self.text_of(feedback).items,
            "text_vectors": in_rating_units(unrated, feedback.scale),
        }
