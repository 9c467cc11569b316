"""The stages that give reasons: what neighbours share, and which liked films lead to a recommendation."""

from collections.abc import Mapping
from functools import cache

from pyspark.sql import functions as F

from plotrec.fingerprints import logic
from plotrec.ingest.inputs import Inputs
from plotrec.models.model import NOTHING
from plotrec.models.reasons import liked_sources, whitened
from plotrec.pipeline.build import Build
from plotrec.pipeline.learning import Learning
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.texts import Embedded
from plotrec.search.reasons import joined, neighbour_reasons
from plotrec.spark.tasks import small_rows
from plotrec.spark.workspace import Shipped
from plotrec.store.samples import LISTS
from plotrec.store.shelf import Draft
from plotrec.text.spellings import SPELLINGS, spelt


def explain_neighbours(build: Build, settings: Settings, inputs: Inputs, content: Mapping[str, Embedded]) -> None:
    options, workspace, searched = (
        settings.reasons,
        build.workspace,
        [own for own in build.records if build.records[own].rows],
    )
    sources = {
        name: own for name, own in settings.vectors.evidence(content).items() if f"neighbours.{name}" in searched
    }
    if not options.top or not sources:
        return

    @cache
    def evidence(name: str) -> Shipped:
        space, model = content[name].space, build.stored(f"vectors.{name}").model(name)
        words, vectors = spelt(build.stored(SPELLINGS).model(SPELLINGS), model), space.vectors
        if "top_words" in model:
            words = joined(words, model["top_words"][:, : options.each])
        elif vectors.shape[1] > len(words):  # the rest are n-grams
            vectors = vectors[:, : len(words)]
        return workspace.ship({"item_ids": inputs.catalogue.ids.take(space.items), "vectors": vectors, "words": words})

    def explain(draft: Draft) -> int:
        heads = F.slice(f"{LISTS}.neighbour_id", 1, options.top).alias("neighbour_ids")
        lists = build.table("neighbours", [f"neighbours.{name}" for name in sources]).select("item_id", "space", heads)
        rows = neighbour_reasons(lists, {name: evidence(own) for name, own in sources.items()}, options.each)
        with small_rows(workspace.spark):
            return draft.add_rows("neighbour_reasons", rows)

    read = [SPELLINGS, *(f"neighbours.{name}" for name in sources), *(f"vectors.{own}" for own in sources.values())]
    recipe = build.recipe(logic(explain_neighbours), options)
    build.stage("reasons.neighbours", recipe, [build.records[name].identity for name in read], explain)


def explain_recommendations(build: Build, settings: Settings, inputs: Inputs, learning: Learning) -> None:
    """It also stores the model `likes`, from which look-ups serve a visitor."""
    options, name = settings.reasons, settings.ranking_model
    if not options.top or not settings.named(name).has_factors:
        return

    def explain(draft: Draft) -> int:
        assert inputs.ratings
        prepared = learning.served(name).load()
        likes = {"item_ids": prepared["ids"], "scale": prepared["scale"], "is_known": prepared["basis"] != NOTHING}
        likes["whitened"] = whitened(settings.named(name).item_factors(prepared), prepared["rated"])
        draft.add_model("likes", likes)
        heads = F.slice(f"{LISTS}.item_id", 1, options.top).alias("item_ids")
        lists = build.stored("recommend").table("recommendations").select("user_id", heads)
        rows = liked_sources(
            learning.audience, lists, build.workspace.ship(likes), inputs.ratings.explicit, options.each
        )
        return draft.add_rows("recommendation_reasons", rows)

    recipe = build.recipe(logic(explain_recommendations), options)
    build.stage("reasons.recommendations", recipe, [build.records["recommend"].identity], explain)
