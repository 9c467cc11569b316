"""The stages from checked input to a complete release, in order."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np
from pyspark.sql import functions as F

from plotrec.errors import InputError
from plotrec.ingest.inputs import Inputs
from plotrec.ingest.ratings import Ratings
from plotrec.models.model import CONTENT, NOTHING, Spaces
from plotrec.models.predict import predict
from plotrec.models.recommend import popular, recommend
from plotrec.models.serving import Served, prepare
from plotrec.models.training import Trained, fit, require_suitable
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.summary import Stage, Summary
from plotrec.pipeline.texts import embedded_spaces, store_vectors
from plotrec.search.neighbours import find_neighbours
from plotrec.spark.driver import driver_frame
from plotrec.spark.workspace import Workspace
from plotrec.store.release import LISTS, Draft
from plotrec.store.tables import RESULT_TABLES
from plotrec.vectors.registry import TASTE_SPACE
from plotrec.vectors.space import ItemVectors

_TASTE_MODEL = "implicit_als"


@dataclass(frozen=True)
class Stages:
    workspace: Workspace
    settings: Settings
    inputs: Inputs
    draft: Draft
    summary: Summary

    def run(self) -> None:
        settings, inputs, spaces = self.settings, self.inputs, {}
        if inputs.ratings:
            require_suitable(
                settings.ranking_model, settings.named(settings.ranking_model), inputs.ratings, inputs.catalogue
            )
        for name, space in embedded_spaces(
            self.workspace, settings, inputs, settings.text_spaces, self.summary, self.draft
        ):
            spaces[name] = space
            self._neighbours(name, space)
        if inputs.ratings:
            self._learn_from_ratings(inputs.ratings, spaces)
        elif not spaces:
            raise InputError("items: no plot shares a word with another, and there are no ratings to learn from")

    def _stage(self, name: str) -> AbstractContextManager[Stage]:
        return self.summary.timed(name, self.workspace.progress)

    def _neighbours(self, name: str, space: ItemVectors) -> None:
        with self._stage(f"neighbours.{name}") as stage:
            if len(space.items) > 1:
                ids, k = self.inputs.catalogue.ids, self.settings.top_k
                lists = find_neighbours(self.workspace, space, ids, k, self.settings.search)
                labels = {"space": F.lit(name), "metric": F.lit(space.metric)}
                stage.rows = self.draft.add_rows("neighbours", lists.withColumns(labels))

    def _fit(self, name: str, ratings: Ratings) -> Trained:
        trained = fit(self.workspace, self.settings.named(name), ratings, self.inputs.catalogue)
        item_ids = self.inputs.catalogue.ids.take(trained.shared["rated"])
        self.draft.add_model(name, trained.shared | {"item_ids": item_ids}, trained.user_rows())
        return trained

    def _served(self, trained: Trained, spaces: Spaces) -> Served:
        catalogue, wanted = self.inputs.catalogue, trained.model.text_spaces(self.settings.usual_spaces)
        own = {name: spaces[name] for name in wanted if name in spaces}
        prepared = prepare(trained.model, trained.shared, own, catalogue.is_candidate)
        return Served(trained.model, self.workspace.ship(prepared | {"ids": catalogue.ids}).load)

    def _learn_from_ratings(self, ratings: Ratings, spaces: Spaces) -> None:
        workspace, settings, catalogue = self.workspace, self.settings, self.inputs.catalogue
        has_taste = TASTE_SPACE in settings.vectors.chosen
        with self._stage("train") as stage:
            names = [settings.ranking_model, *[settings.rating_model] * ratings.explicit, *[_TASTE_MODEL] * has_taste]
            trained = {name: self._fit(name, ratings) for name in dict.fromkeys(names)}
            stage.rows = int(catalogue.rating_counts.sum())

        if has_taste:
            with self._stage(f"vectors.{TASTE_SPACE}") as stage:
                factors = trained[_TASTE_MODEL].shared
                taste = ItemVectors.with_direction("cosine", factors["rated"], factors["item_vectors"])
                store_vectors(workspace, self.draft, TASTE_SPACE, taste, catalogue.ids)
                stage.rows = len(taste.items)
            self._neighbours(TASTE_SPACE, taste)

        with self._stage("recommend") as stage:
            ranking = trained[settings.ranking_model]
            served = self._served(ranking, spaces)
            stage.rows = self.draft.add_rows(
                "recommendations", recommend(served, ranking.users, settings.top_k, settings.search)
            )
            self.draft.add_rows("popular", popular(workspace, served, settings.top_k))
        self.summary.counts["items_scored_from_text"] = int(np.sum(served.load()["basis"] == CONTENT))
        self.summary.counts["items_not_scored"] = int(np.sum(served.load()["basis"] == NOTHING))

        if ratings.explicit:
            with self._stage("predict") as stage:
                rating, lists = trained[settings.rating_model], self.draft.table("recommendations", workspace.spark)
                pairs = self.inputs.pairs or lists.select("user_id", F.explode(f"{LISTS}.item_id").alias("item_id"))
                served = served if rating is ranking else self._served(rating, spaces)
                stage.rows = self.draft.add_rows("predictions", predict(served, rating.users, pairs))

    def store_items(self) -> None:
        blank = driver_frame(self.workspace.spark, [], RESULT_TABLES["items"])
        items = (self.inputs.items or blank).select(*blank.drop("rating_count").columns)
        counts = (self.inputs.ratings.by_item if self.inputs.ratings else blank).select("item_id", "rating_count")
        self.draft.add_rows("items", items.join(counts, "item_id", "full").fillna({"rating_count": 0}))
