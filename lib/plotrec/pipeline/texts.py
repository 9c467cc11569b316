"""The text stages: tokens once, then each space's vectors."""

from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import functions as F

from plotrec.ingest.inputs import Inputs
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.summary import Summary
from plotrec.spark.workspace import Workspace
from plotrec.store.release import Draft
from plotrec.text.corpus import tokenise
from plotrec.vectors.attributes import ATTRIBUTES, attribute_spaces
from plotrec.vectors.space import ItemVectors, Space, vector_rows


def store_vectors(workspace: Workspace, draft: Draft, name: str, space: ItemVectors, ids: pa.Array) -> None:
    if len(space.items):
        draft.add_rows("item_vectors", vector_rows(workspace, space, ids).withColumn("space", F.lit(name)))


def _count_textless(workspace: Workspace, summary: Summary, textless: int) -> None:
    if textless > summary.counts.setdefault("items_without_text", 0):
        summary.counts["items_without_text"] = textless
        workspace.progress.note(f"items with no usable text, and so no text neighbours: {textless:,}")


def embedded_spaces(
    workspace: Workspace, settings: Settings, inputs: Inputs, names: list[str], summary: Summary,
    draft: Draft | None = None,
) -> Iterator[tuple[str, ItemVectors]]:  # fmt: skip
    """The named spaces that are not empty. With a `draft`, their models are stored, and chosen ones' vectors."""
    if inputs.items and ATTRIBUTES in names:
        with summary.timed(ATTRIBUTES, workspace.progress) as stage:
            attributes, stage.rows = attribute_spaces(inputs.items, inputs.catalogue.ids), inputs.rows["items"]
        yield from attributes.items()
    if not inputs.items or not (names := settings.vectors.with_foundations(names)):
        return
    with summary.timed("tokens", workspace.progress) as stage:
        corpus = tokenise(workspace, inputs.items, settings.text, inputs.corpus)
        stage.rows = corpus.text_count
    summary.counts.update(terms=len(corpus.vocabulary["terms"]), tokens=corpus.token_count)
    if not corpus.token_count:
        _count_textless(workspace, summary, inputs.rows["items"])
        names = [name for name in names if name == "encoder"]  # it has a vocabulary of its own
    elif draft:
        stop_words = pa.array(corpus.tokeniser.stop_words, pa.string())
        draft.add_model("vocabulary", corpus.vocabulary | {"stop_words": stop_words})

    for name in names:
        method: Space = getattr(settings.vectors, name)
        with summary.timed(f"vectors.{name}", workspace.progress) as stage:
            model = method.fit(workspace, corpus)
            space = method.place_items(workspace, corpus, model, inputs.catalogue.ids)
            stage.rows = len(space.items)
            if draft:
                draft.add_model(name, model)
            if draft and name in settings.vectors.chosen:
                store_vectors(workspace, draft, name, space, inputs.catalogue.ids)
        if any(name in getattr(settings.vectors, other).builds_on for other in names):
            corpus.fitted[name] = model
        _count_textless(workspace, summary, inputs.rows["items"] - stage.rows)
        if stage.rows:
            yield name, space
