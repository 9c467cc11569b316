"""The spaces of text and of attributes. Between full rebuilds the text models stay as they are."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from plotrec.arrays import positions
from plotrec.fingerprints import fingerprint, logic
from plotrec.ingest.inputs import Inputs
from plotrec.ingest.opening import files_of
from plotrec.pipeline.build import Build
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.tokens import TOKENS, Tokens
from plotrec.spark.workspace import Shipped, Workspace
from plotrec.store.shelf import Draft, Stored
from plotrec.text.corpus import Corpus
from plotrec.vectors.attributes import ATTRIBUTES, attribute_spaces
from plotrec.vectors.space import COLUMN_KEYS, ItemVectors, Space, vector_rows


@dataclass(frozen=True)
class Embedded:
    workspace: Workspace
    space: ItemVectors
    identity: str
    origin: str = ""
    """Stays the same for as long as its model does."""

    @cached_property
    def shipped(self) -> Shipped:
        return self.workspace.ship(self.space.as_arrays())


def store_vectors(workspace: Workspace, draft: Draft, name: str, space: ItemVectors, ids: pa.Array) -> None:
    if len(space.items):
        draft.add_rows("item_vectors", vector_rows(workspace, space, ids).withColumn("space", F.lit(name)))


def _stored_space(stored: Stored, ids: pa.Array) -> ItemVectors:
    """With today's positions, and -1 for an item that has gone."""
    content = stored.load("space")
    return replace(ItemVectors.from_arrays(content), items=positions(content["item_ids"], ids).astype(np.int64))


def _attributes(build: Build, inputs: Inputs) -> Iterator[tuple[str, Embedded]]:
    assert inputs.items
    with build.summary.timed(ATTRIBUTES, build.workspace.progress) as stage:
        spaces, stage.rows = attribute_spaces(inputs.items, inputs.catalogue.ids), inputs.rows["items"]
    for name, space in spaces.items():
        content = space.items, space.vectors.indptr, space.vectors.indices, space.parts.get(COLUMN_KEYS)
        yield name, Embedded(build.workspace, space, fingerprint(*content))


def _recipes(build: Build, settings: Settings, names: list[str], published: Collection[str]) -> dict[str, str]:
    recipes: dict[str, str] = {}
    for name in names:
        method: Space = getattr(settings.vectors, name)
        files = (
            [entry[2:] for entry in files_of(build.workspace.spark, method.outside_path)] if method.outside_path else []
        )
        foundations = [recipes[own] for own in method.builds_on]
        recipes[name] = build.recipe(logic(Embedded, method), method, files, foundations, name in published)
    return recipes


def _tokens(build: Build, settings: Settings, tokens: Tokens, recipes: dict[str, str]) -> Stored:
    earlier = build.earlier(TOKENS, tokens.recipe)
    if not earlier or not all(build.earlier(f"vectors.{name}", recipe) for name, recipe in recipes.items()):
        build.start_afresh("the text settings, the corpus or plotrec have changed")
        return tokens.stage(None)
    stored = tokens.stage(earlier)
    if reason := settings.rebuild.reason_in_texts(stored.record.facts["changed"], stored.record.facts["drift"]):
        build.start_afresh(reason)
        return tokens.stage(None)
    return stored


def _count_textless(build: Build, textless: int) -> None:
    if textless > build.summary.counts.setdefault("items_without_text", 0):
        build.summary.counts["items_without_text"] = textless
        build.workspace.progress.note(f"items with no usable text, and so no text neighbours: {textless:,}")


def _folded(
    workspace: Workspace, method: Space, corpus: Corpus, tokens: Stored, kept: ItemVectors, model: dict, ids: pa.Array
) -> ItemVectors:
    plots = tokens.load("plots")
    kept = kept.select(
        np.flatnonzero(np.isin(kept.items, positions(plots["item_ids"].filter(~plots["is_changed"]), ids)))
    )
    if not tokens.record.rows:
        return kept
    return kept.joined(method.place_items(workspace, corpus, model | kept.parts, ids))


def embedded_spaces(
    build: Build, settings: Settings, inputs: Inputs, names: list[str], published: Collection[str] = ()
) -> Iterator[tuple[str, Embedded]]:
    """The named spaces that are not empty. The vectors of the `published` ones also go into `item_vectors`."""
    if inputs.items and ATTRIBUTES in names:
        yield from _attributes(build, inputs)
    if not inputs.items or not (names := settings.vectors.with_foundations(names)):
        return
    workspace, ids, recipes = build.workspace, inputs.catalogue.ids, _recipes(build, settings, names, published)
    maker = Tokens(build, settings.text, inputs, any(getattr(settings.vectors, own).reads_details for own in names))
    tokens = _tokens(build, settings, maker, recipes)
    corpus, listed = cache(partial(maker.corpus, tokens)), inputs.rows["items"] - inputs.catalogue.repeated
    done: dict[str, Stored] = {}

    def embed(name: str, earlier: Stored | None, draft: Draft) -> int:
        method: Space = getattr(settings.vectors, name)
        if earlier:
            model = earlier.model(name)
            space = _folded(workspace, method, corpus(), tokens, _stored_space(earlier, ids), model, ids)
        else:
            model = method.fit(
                workspace, replace(corpus(), fitted={own: done[own].model(own) for own in method.builds_on})
            )
            space = method.place_items(workspace, corpus(), model, ids)
        draft.add_model(name, model)
        draft.facts["has_topics"] = "top_words" in model
        draft.save("space", space.as_arrays() | {"item_ids": ids.take(space.items)})
        if name in published:
            store_vectors(workspace, draft, name, space, ids)
        return len(space.items)

    if not tokens.record.facts["counts"]["tokens"]:
        _count_textless(build, listed)
        names = [name for name in names if name == "encoder"]  # it has a vocabulary of its own
    else:
        maker.spell(tokens)
    for name in names:
        earlier = build.earlier(stage := f"vectors.{name}", recipes[name])
        done[name] = build.stage(stage, recipes[name], [tokens.record.identity], partial(embed, name, earlier), earlier)
        _count_textless(build, listed - (record := done[name].record).rows)
        if record.rows:
            origin = fingerprint(tokens.record.facts["origin"], recipes[name])
            yield name, Embedded(workspace, _stored_space(done[name], ids), record.identity, origin)
