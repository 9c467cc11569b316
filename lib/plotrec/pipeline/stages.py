"""The stages from checked input to a complete release, in order."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np
from pyspark.sql import functions as F

from plotrec.arrays import Arrays
from plotrec.errors import InputError
from plotrec.ingest.inputs import Inputs
from plotrec.ingest.ratings import Ratings
from plotrec.ingest.users import cut_to_fit
from plotrec.models.audience import audience
from plotrec.models.model import CONTENT, NOTHING, spaces_for
from plotrec.models.predict import predict
from plotrec.models.recommend import ROWS_A_BLOCK, popular, recommend
from plotrec.models.serving import Served, prepare
from plotrec.models.training import Trained, fit, load_spaces, require_suitable
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.summary import Stage, Summary
from plotrec.pipeline.texts import embedded_spaces, store_vectors
from plotrec.search.neighbours import find_neighbours
from plotrec.spark.driver import driver_frame
from plotrec.spark.workspace import Shipped, Workspace
from plotrec.store.release import LISTS, Draft
from plotrec.store.tables import RESULT_TABLES
from plotrec.vectors.attributes import PROMINENCE
from plotrec.vectors.registry import HYBRID_SPACE, TASTE_SPACE
from plotrec.vectors.space import ItemVectors

Content = Mapping[str, Shipped]


@dataclass(frozen=True)
class Stages:
    workspace: Workspace
    settings: Settings
    inputs: Inputs
    draft: Draft
    summary: Summary

    def run(self) -> None:
        workspace, settings, inputs = self.workspace, self.settings, self.inputs
        if inputs.ratings:
            model = settings.named(settings.ranking_model)
            require_suitable(settings.ranking_model, model, inputs.ratings, inputs.catalogue)
        content = {}
        for name, space in embedded_spaces(workspace, settings, inputs, settings.text_spaces, self.summary, self.draft):
            content[name] = workspace.ship(space.as_arrays())
            if name in settings.vectors.chosen:
                self._neighbours(name, space)
        if not inputs.ratings and content.keys() <= {PROMINENCE}:
            raise InputError("items: no plot shares a word with another, and there are no ratings to learn from")

        taste, counts = None, np.zeros(len(inputs.catalogue.ids))
        if inputs.ratings and (factors := self._learn_from_ratings(inputs.ratings, content)):
            taste = ItemVectors.with_direction("cosine", factors["rated"], factors["item_vectors"])
            counts[factors["rated"]] = factors["item_counts"]
            if TASTE_SPACE in settings.vectors.chosen:
                self._derive(TASTE_SPACE, lambda: taste)
        if HYBRID_SPACE in settings.vectors.chosen:
            usual = {name: own for name, own in content.items() if name.partition(".")[0] in settings.usual_spaces}
            self._derive(HYBRID_SPACE, lambda: settings.vectors.hybrid.blend(load_spaces(usual), taste, counts))

    def _stage(self, name: str) -> AbstractContextManager[Stage]:
        return self.summary.timed(name, self.workspace.progress)

    def _neighbours(self, name: str, space: ItemVectors) -> None:
        def report(recall: float) -> None:
            self.summary.recall[name] = round(recall, 4)
            self.workspace.progress.note(f"approximate search finds {recall:.1%} of the true {name} neighbours")

        with self._stage(f"neighbours.{name}") as stage:
            if len(space.items) > 1:
                ids, k = self.inputs.catalogue.ids, self.settings.top_k
                lists = find_neighbours(self.workspace, space, ids, k, self.settings.search, report)
                labels = {"space": F.lit(name), "metric": F.lit(space.metric)}
                stage.rows = self.draft.add_rows("neighbours", lists.withColumns(labels))

    def _derive(self, name: str, build: Callable[[], ItemVectors]) -> None:
        with self._stage(f"vectors.{name}") as stage:
            space = build()
            store_vectors(self.workspace, self.draft, name, space, self.inputs.catalogue.ids)
            stage.rows = len(space.items)
        self._neighbours(name, space)

    def _fit(self, name: str, ratings: Ratings, content: Content) -> Trained:
        model, catalogue = self.settings.named(name), self.inputs.catalogue
        trained = fit(self.workspace, model, ratings, catalogue, spaces_for(model, self.settings.usual_spaces, content))
        self.draft.add_model(name, trained.shared | {"item_ids": catalogue.ids}, trained.user_rows())
        return trained

    def _served(self, trained: Trained, content: Content) -> Served:
        catalogue, own = self.inputs.catalogue, spaces_for(trained.model, self.settings.usual_spaces, content)
        prepared = prepare(trained.model, trained.shared, load_spaces(own), catalogue.is_candidate)
        return Served(trained.model, self.workspace.ship(prepared | {"ids": catalogue.ids}).load)

    def _learn_from_ratings(self, ratings: Ratings, content: Content) -> Arrays | None:
        """Returns what the model of tastes learnt, if a chosen space needs it."""
        workspace, settings, inputs = self.workspace, self.settings, self.inputs
        names, taste_model = settings.trained_models(ratings.explicit)
        with self._stage("train") as stage:
            trained = {name: self._fit(name, ratings, content) for name in names}
            stage.rows = inputs.catalogue.pair_count

        with self._stage("recommend") as stage:
            ranking = trained[settings.ranking_model]
            served, most_rows = self._served(ranking, content), inputs.most_lists * settings.top_k
            users = cut_to_fit(workspace, ranking.users, most_rows, ROWS_A_BLOCK)
            users = audience(workspace, users, inputs.users, inputs.active_since)
            lists = recommend(served, users, settings.top_k, settings.search)
            stage.rows = self.draft.add_rows("recommendations", lists)
            self.draft.add_rows("popular", popular(workspace, served, settings.top_k))
        self.summary.counts["items_scored_from_text"] = int(np.sum(served.load()["basis"] == CONTENT))
        self.summary.counts["items_not_scored"] = int(np.sum(served.load()["basis"] == NOTHING))

        if ratings.explicit:
            with self._stage("predict") as stage:
                rating, lists = trained[settings.rating_model], self.draft.table("recommendations", workspace.spark)
                pairs = inputs.pairs or lists.select("user_id", F.col(f"{LISTS}.item_id").alias("item_id"))
                if inputs.pairs or rating is not ranking:
                    users = cut_to_fit(workspace, rating.users, inputs.rows.get("pairs", most_rows), ROWS_A_BLOCK)
                served = served if rating is ranking else self._served(rating, content)
                stage.rows = self.draft.add_rows("predictions", predict(served, users, pairs))
        return trained[taste_model].shared if taste_model else None

    def store_items(self) -> None:
        blank = driver_frame(self.workspace.spark, [], RESULT_TABLES["items"])
        items = (self.inputs.items or blank).select(*blank.drop("rating_count").columns)
        counts = (self.inputs.ratings.by_item if self.inputs.ratings else blank).select("item_id", "rating_count")
        self.draft.add_rows("items", items.join(counts, "item_id", "full").fillna({"rating_count": 0}))
