"""The stages from checked input to a complete release, in order."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from plotrec.errors import InputError
from plotrec.ingest.inputs import Inputs
from plotrec.ingest.ratings import Ratings
from plotrec.models.content import CONTENT, NOTHING, cover_catalogue
from plotrec.models.factors import FactorModel, Factors, fit
from plotrec.models.predict import predict
from plotrec.models.recommend import popular, recommend
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.summary import Stage, Summary
from plotrec.search.neighbours import find_neighbours
from plotrec.spark.driver import driver_frame
from plotrec.spark.workspace import Workspace
from plotrec.store.release import LISTS, Draft
from plotrec.store.tables import RESULT_TABLES
from plotrec.text.corpus import Corpus, tokenise
from plotrec.vectors.registry import TASTE_SPACE
from plotrec.vectors.space import ItemVectors, embed_items, vector_rows


@dataclass(frozen=True)
class Stages:
    workspace: Workspace
    settings: Settings
    inputs: Inputs
    draft: Draft
    summary: Summary

    def run(self) -> None:
        corpus = self._tokens()
        text_spaces = [
            space for name in self.settings.vectors.text_spaces if corpus and (space := self._embed(corpus, name))
        ]
        if self.inputs.ratings:
            self._learn_from_ratings(self.inputs.ratings, text_spaces)
        elif not text_spaces:
            raise InputError("items: no plot shares a word with another, and there are no ratings to learn from")

    def _stage(self, name: str) -> AbstractContextManager[Stage]:
        return self.summary.timed(name, self.workspace.progress)

    def _tokens(self) -> Corpus | None:
        if not self.inputs.items or not self.settings.vectors.text_spaces:
            return None
        with self._stage("tokens") as stage:
            texts = self.inputs.items.select("item_id", "plot")
            if self.inputs.corpus:
                texts = texts.unionByName(self.inputs.corpus, allowMissingColumns=True)
            corpus = tokenise(self.workspace, texts, self.settings.text)
            stage.rows = corpus.text_count
        self.summary.counts.update(terms=len(corpus.vocabulary["terms"]), tokens=corpus.token_count)
        if not corpus.token_count:
            self._count_textless(0)
            return None
        stop_words = pa.array(corpus.tokeniser.stop_words, pa.string())
        self.draft.add_model("vocabulary", corpus.vocabulary | {"stop_words": stop_words})
        return corpus

    def _count_textless(self, embedded: int) -> None:
        textless = self.inputs.rows["items"] - embedded
        if textless > self.summary.counts.setdefault("items_without_text", 0):
            self.summary.counts["items_without_text"] = textless
            self.workspace.progress.note(f"items with no usable text, and so no text neighbours: {textless:,}")

    def _embed(self, corpus: Corpus, name: str) -> ItemVectors | None:
        method = self.settings.vectors.text_spaces[name]
        with self._stage(f"vectors.{name}") as stage:
            model = method.fit(self.workspace, corpus)
            self.draft.add_model(name, model)
            space = embed_items(self.workspace, corpus, method, model, self.inputs.catalogue.ids)
            stage.rows = self._store_vectors(name, space)
        self._count_textless(stage.rows)
        self._neighbours(name, space)
        return space if stage.rows else None

    def _store_vectors(self, name: str, space: ItemVectors) -> int:
        if not len(space.items):
            return 0
        rows = vector_rows(self.workspace, space, self.inputs.catalogue.ids)
        return self.draft.add_rows("item_vectors", rows.withColumn("space", F.lit(name)))

    def _neighbours(self, name: str, space: ItemVectors) -> None:
        with self._stage(f"neighbours.{name}") as stage:
            if len(space.items) > 1:
                ids, k = self.inputs.catalogue.ids, self.settings.top_k
                lists = find_neighbours(self.workspace, space, ids, k, self.settings.search)
                labels = {"space": F.lit(name), "metric": F.lit(space.metric)}
                stage.rows = self.draft.add_rows("neighbours", lists.withColumns(labels))

    def _fit(self, name: str, ratings: Ratings) -> Factors:
        model: FactorModel = getattr(self.settings.models, name)
        factors = fit(self.workspace, model, ratings, self.inputs.catalogue)
        ids = self.inputs.catalogue.ids.take(factors.items)
        content = {"item_ids": ids, "item_vectors": factors.item_vectors, "typical_user": factors.typical_user}
        self.draft.add_model(name, content, factors.user_rows())
        return factors

    def _learn_from_ratings(self, ratings: Ratings, text_spaces: list[ItemVectors]) -> None:
        workspace, catalogue, k = self.workspace, self.inputs.catalogue, self.settings.top_k
        with self._stage("train") as stage:
            ranking = self._fit("implicit_als", ratings)
            rating = self._fit("explicit_als", ratings) if ratings.explicit else None
            stage.rows = int(catalogue.rating_counts.sum())
        self.summary.counts["repeated_ratings"] = self.inputs.rows["ratings"] - stage.rows

        if TASTE_SPACE in self.settings.vectors.chosen:
            with self._stage(f"vectors.{TASTE_SPACE}") as stage:
                taste = ItemVectors.with_direction("cosine", ranking.items, ranking.item_vectors)
                stage.rows = self._store_vectors(TASTE_SPACE, taste)
            self._neighbours(TASTE_SPACE, taste)

        with self._stage("recommend") as stage:
            items = cover_catalogue(ranking, catalogue.rating_counts, text_spaces)
            lists = recommend(workspace, ranking, items, catalogue, k, self.settings.search)
            stage.rows = self.draft.add_rows("recommendations", lists)
            self.draft.add_rows("popular", popular(workspace, ranking, items, catalogue, k))
        self.summary.counts["items_scored_from_text"] = int(np.sum(items.basis == CONTENT))
        self.summary.counts["items_not_scored"] = int(np.sum(items.basis == NOTHING))

        if rating:
            with self._stage("predict") as stage:
                recommended = self.draft.table("recommendations", workspace.spark)
                pairs = self.inputs.pairs or recommended.select(
                    "user_id", F.explode(f"{LISTS}.item_id").alias("item_id")
                )
                items = cover_catalogue(rating, catalogue.rating_counts, text_spaces)
                stage.rows = self.draft.add_rows("predictions", predict(workspace, rating, items, catalogue, pairs))

    def store_items(self) -> None:
        blank = driver_frame(self.workspace.spark, [], RESULT_TABLES["items"])
        items = (self.inputs.items or blank).select(*blank.drop("rating_count").columns)
        counts = (self.inputs.ratings.by_item if self.inputs.ratings else blank).select("item_id", "rating_count")
        self.draft.add_rows("items", items.join(counts, "item_id", "full").fillna({"rating_count": 0}))
