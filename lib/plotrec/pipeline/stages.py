"""The stages from checked input to a complete release, in order."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np

from plotrec.arrays import Arrays
from plotrec.errors import InputError
from plotrec.fingerprints import logic
from plotrec.ingest.inputs import Inputs
from plotrec.models.training import require_suitable
from plotrec.pipeline.build import Build
from plotrec.pipeline.learning import Learning
from plotrec.pipeline.neighbours import neighbours_stage
from plotrec.pipeline.reasons import explain_neighbours, explain_recommendations
from plotrec.pipeline.sample import sample_stage
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.texts import Embedded, embedded_spaces, store_vectors
from plotrec.pipeline.trial import trial_stage
from plotrec.spark.driver import driver_frame
from plotrec.store.shelf import Draft
from plotrec.store.tables import RESULT_TABLES
from plotrec.vectors.attributes import PROMINENCE
from plotrec.vectors.hybrid import basis_of
from plotrec.vectors.registry import HYBRID_SPACE, TASTE_SPACE
from plotrec.vectors.space import ItemVectors


@dataclass(frozen=True)
class Stages:
    build: Build
    settings: Settings
    inputs: Inputs
    _searched: dict[str, Callable[[], ItemVectors]] = field(default_factory=dict)

    def run(self) -> None:
        build, settings, inputs, chosen = self.build, self.settings, self.inputs, self.settings.vectors.chosen
        if inputs.ratings:
            require_suitable(
                settings.ranking_model, settings.named(settings.ranking_model), inputs.ratings, inputs.catalogue
            )
        content = {}
        for name, own in embedded_spaces(build, settings, inputs, settings.text_spaces, chosen):
            content[name] = own
            if name in chosen:
                anchor = "" if getattr(settings.vectors, name).is_steady else own.origin
                self._search(name, own.identity, partial(getattr, own, "space"), anchor)
        if not inputs.ratings and content.keys() <= {PROMINENCE}:
            raise InputError("items: no plot shares a word with another, and there are no ratings to learn from")

        taste, identity = None, None
        if inputs.ratings:
            learning = Learning(build, settings, inputs, inputs.ratings, content)
            learning.serve()
            explain_recommendations(build, settings, inputs, learning)
            taste, identity = learning.taste, learning.trained.record.identity
        if taste and TASTE_SPACE in chosen:
            self._derive(TASTE_SPACE, build.recipe(logic(Stages)), [identity], lambda _: _taste_space(taste))
        if HYBRID_SPACE in chosen:
            self._hybrid(content, taste, identity)
        explain_neighbours(build, settings, inputs, content)
        sources = [inputs.fingerprints.get(name) for name in ("items", "ratings", "events", "deny", "candidates")]
        build.stage(
            "items", build.recipe(logic(Stages), settings.events.min_weight, settings.rules), sources, self._items
        )
        sample_stage(build, inputs.catalogue.ids, self._searched)
        if inputs.ratings and settings.gate.enabled:
            trial_stage(build, settings, inputs, inputs.ratings, content)

    def _search(self, name: str, identity: str, load: Callable[[], ItemVectors], anchor: str = "") -> None:
        self._searched[name] = load
        neighbours_stage(self.build, self.settings, self.inputs.catalogue, name, identity, load, anchor)

    def _hybrid(self, content: Mapping[str, Embedded], taste: Arrays | None, identity: str | None) -> None:
        options, counts = self.settings.vectors.hybrid, np.zeros(len(self.inputs.catalogue.ids))
        usual = {name: own for name, own in content.items() if name.partition(".")[0] in self.settings.usual_spaces}
        if taste:
            counts[taste["rated"]] = taste["item_counts"]

        def blend(basis: Arrays | None) -> ItemVectors:
            spaces = {name: own.space for name, own in usual.items()}
            return options.blend(spaces, _taste_space(taste) if taste else None, counts, basis)

        recipe = self.build.recipe(
            logic(options), options, bool(taste), {name: own.origin for name, own in usual.items()}
        )
        self._derive(HYBRID_SPACE, recipe, [identity, *(own.identity for own in usual.values())], blend)

    def _derive(
        self, name: str, recipe: str, sources: list[object], make: Callable[[Arrays | None], ItemVectors]
    ) -> None:
        """A space that is quick to make from others, and so is not stored for later nights. Its basis is."""
        build, ids = self.build, self.inputs.catalogue.ids
        earlier = build.earlier(f"vectors.{name}", recipe) if name == HYBRID_SPACE else None
        space = cache(lambda: make(earlier.load("basis") if earlier else None))

        def store(draft: Draft) -> int:
            store_vectors(build.workspace, draft, name, space(), ids)
            if basis := basis_of(space()):
                draft.save("basis", basis)
            return len(space().items)

        stored = build.stage(f"vectors.{name}", recipe, [*sources, self.inputs.catalogue.id_keys], store, earlier)
        self._search(name, stored.record.identity, space)

    def _items(self, draft: Draft) -> int:
        catalogue, everything = self.inputs.catalogue, np.arange(len(self.inputs.catalogue.ids))
        hidden = {
            "neighbours": catalogue.stand_ins(everything) != everything,
            "recommendations": ~catalogue.is_candidate,
        }
        if any(mask.any() for mask in hidden.values()):  # for look-ups that search by themselves
            draft.add_model("hidden", {name: catalogue.ids.filter(mask) for name, mask in hidden.items()})
        blank = driver_frame(self.build.workspace.spark, [], RESULT_TABLES["items"])
        items = (self.inputs.items or blank).select(*blank.drop("rating_count").columns)
        counts = (self.inputs.ratings.by_item if self.inputs.ratings else blank).select("item_id", "rating_count")
        return draft.add_rows("items", items.join(counts, "item_id", "full").fillna({"rating_count": 0}))


def _taste_space(taste: Arrays) -> ItemVectors:
    return ItemVectors.with_direction("cosine", taste["rated"], taste["item_vectors"])
