"""The stages that learn from ratings and views: `train`, `recommend` and `predict`."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from pyspark.sql import functions as F

from plotrec.arrays import Arrays
from plotrec.fingerprints import logic
from plotrec.ingest.inputs import Inputs
from plotrec.ingest.ratings import Ratings
from plotrec.ingest.users import cut_to_fit
from plotrec.models.audience import audience
from plotrec.models.model import CONTENT, NOTHING, spaces_for
from plotrec.models.predict import predict
from plotrec.models.recommend import ROWS_A_BLOCK, popular, recommend
from plotrec.models.rules import Lister
from plotrec.models.serving import Served, over_catalogue, prepare
from plotrec.models.training import fit
from plotrec.pipeline.build import Build, blocks_of
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.texts import Embedded
from plotrec.spark.blocks import Blocks
from plotrec.store.samples import LISTS
from plotrec.store.shelf import Draft, Stored


def feedback_sources(settings: Settings, inputs: Inputs) -> list[object]:
    """All that decides what a model is given, besides content."""
    given, catalogue = inputs.fingerprints, inputs.catalogue
    views = (given["events"], settings.events.min_weight, settings.events.half_life_days) if "events" in given else None
    return [given.get("ratings"), views, catalogue.counted_ratings, catalogue.id_keys]


class Learning:
    """Making one runs the `train` stage."""

    def __init__(
        self, build: Build, settings: Settings, inputs: Inputs, ratings: Ratings, content: Mapping[str, Embedded]
    ) -> None:
        self._build, self._settings, self._inputs, self._ratings = build, settings, inputs, ratings
        models = {name: settings.named(name) for name in settings.trained_models(ratings.explicit)}
        self._content = {name: spaces_for(model, settings.usual_spaces, content) for name, model in models.items()}
        self._served: dict[str, Served] = {}
        links = (
            inputs.fingerprints["links"] if inputs.follows and any(own.reads_links for own in models.values()) else None
        )
        if inputs.follows and not links:
            build.workspace.progress.note(f"{settings.ranking_model} does not learn from links")

        kinds = (
            ratings.explicit,
            ratings.timed,
            ratings.has_views,
            bool(links),
            {name: bool(own) for name, own in self._content.items()},
        )
        recipe, earlier = build.recipe(logic(Learning, *models.values()), models, kinds), None
        if any(model.carries for model in models.values()) and (live := build.earlier("train", recipe)):
            growth = abs(inputs.catalogue.pair_count / live.record.facts["pairs_at_first"] - 1)
            earlier = live if growth <= settings.rebuild.changed else None
        identities = {
            name: {key: own.identity for key, own in spaces.items()} for name, spaces in self._content.items()
        }
        sources = [*feedback_sources(settings, inputs), identities, links]
        self.trained = build.stage("train", recipe, sources, lambda draft: self._train(draft, earlier), earlier)

    def _train(self, draft: Draft, earlier: Stored | None) -> int:
        catalogue = self._inputs.catalogue
        for name, spaces in self._content.items():
            shipped, start = {key: own.shipped for key, own in spaces.items()}, earlier.model(name) if earlier else None
            trained = fit(
                self._build.inside(draft, name), self._settings.named(name), self._ratings, catalogue, shipped, start,
                self._inputs.follows,
            )  # fmt: skip
            self._build.keep_blocks(draft, name, trained.users)
            draft.add_model(name, trained.shared | {"item_ids": catalogue.ids}, trained.user_rows())
        draft.facts["pairs_at_first"] = earlier.record.facts["pairs_at_first"] if earlier else catalogue.pair_count
        return catalogue.pair_count

    @property
    def taste(self) -> Arrays | None:
        """What the model of tastes learnt, if a chosen space needs it."""
        return self.trained.model(name) if (name := self._settings.taste_model) else None

    def _among(self, name: str, is_candidate: np.ndarray) -> Served:
        spaces, shared = {key: own.space for key, own in self._content[name].items()}, self.trained.model(name)
        prepared = prepare(model := self._settings.named(name), shared, spaces, is_candidate)
        return Served(model, self._build.workspace.ship(prepared | {"ids": shared["item_ids"]}).load)

    def served(self, name: str) -> Served:
        if name not in self._served:
            self._served[name] = self._among(name, self._inputs.catalogue.is_candidate)
        return self._served[name]

    def _lister(self) -> Lister:
        rules, name = self._settings.rules, self._settings.ranking_model
        prepared = (served := self.served(name)).load()
        is_new = over_catalogue(prepared, "item_counts")[:-1] < rules.new_below
        is_new &= self._inputs.catalogue.is_candidate & (prepared["basis"] != NOTHING)
        of_new = self._among(name, is_new) if rules.new_share and is_new.any() else None
        return Lister(served, rules.diversity, rules.new_share, of_new)

    def _users(self, name: str, rows: int) -> Blocks:
        return cut_to_fit(self._build.workspace, blocks_of(self.trained, name), rows, ROWS_A_BLOCK)

    @cached_property
    def audience(self) -> Blocks:
        inputs, settings = self._inputs, self._settings
        users = self._users(settings.ranking_model, inputs.most_lists * settings.top_k)
        return audience(self._build.workspace, users, inputs.users, inputs.active_since)

    def _recommend(self, draft: Draft) -> int:
        settings, served = self._settings, self.served(self._settings.ranking_model)
        lists = recommend(self._lister(), self.audience, settings.top_k, settings.search, self._inputs.exclusions)
        basis = served.load()["basis"]
        draft.add_rows("popular", popular(self._build.workspace, served, settings.top_k))
        counts = {"items_scored_from_text": np.sum(basis == CONTENT), "items_not_scored": np.sum(basis == NOTHING)}
        draft.facts["counts"] = {name: int(count) for name, count in counts.items()}
        return draft.add_rows("recommendations", lists, self._inputs.most_lists)

    def _predict(self, draft: Draft, lists: Stored) -> int:
        inputs, name = self._inputs, self._settings.rating_model
        pairs = inputs.pairs or lists.table("recommendations").select(
            "user_id", F.col(f"{LISTS}.item_id").alias("item_id")
        )
        is_audience = not inputs.pairs and name == self._settings.ranking_model
        users = self.audience if is_audience else self._users(name, inputs.rows.get("pairs", lists.record.rows))
        return draft.add_rows("predictions", predict(self.served(name), users, pairs), inputs.most_lists)

    def serve(self) -> None:
        build, settings, given, trained = self._build, self._settings, self._inputs.fingerprints, self.trained.record
        recipe = build.recipe(
            logic(Learning), settings.ranking_model, settings.top_k, settings.rules, settings.user_lists
        )
        limits = self._inputs.catalogue.is_candidate, given.get("users"), given.get("exclusions")
        sources = trained.identity, *limits, self._inputs.active_since
        lists = build.stage("recommend", recipe, sources, self._recommend)
        if self._ratings.explicit:
            recipe, asked = (
                build.recipe(logic(Learning), settings.rating_model),
                given.get("pairs", lists.record.identity),
            )
            build.stage("predict", recipe, [trained.identity, asked], lambda draft: self._predict(draft, lists))
