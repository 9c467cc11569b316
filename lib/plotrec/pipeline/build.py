"""Running a stage only if its result is not already stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from pyspark.sql import DataFrame

from plotrec.fingerprints import fingerprint
from plotrec.pipeline.summary import Summary
from plotrec.spark.blocks import Blocks
from plotrec.spark.workspace import Layout, Workspace
from plotrec.store.manifest import StageRecord
from plotrec.store.shelf import Draft, Place, Shelf, Stored

_BLOCKS = "blocks"


@dataclass
class Build:
    workspace: Workspace
    summary: Summary
    shelf: Shelf
    live: dict[str, StageRecord] = field(default_factory=dict)
    """The live release's stages, which tonight's may go on from."""
    before_work: Callable[[], None] = lambda: None
    records: dict[str, StageRecord] = field(default_factory=dict)

    @classmethod
    def in_work_area(cls, workspace: Workspace, summary: Summary) -> "Build":
        """For results that no release will have."""
        return cls(workspace, summary, Shelf(workspace.folder))

    @cached_property
    def _places(self) -> list[Place]:
        return self.shelf.places()

    def start_afresh(self, reason: str) -> None:
        if self.live:
            self.workspace.progress.note(f"full rebuild, because {reason}")
        self.live, self.summary.rebuild = {}, self.summary.rebuild or reason

    def recipe(self, *parts: Any) -> str:
        """A fingerprint of a stage's logic and settings."""
        return fingerprint(self.workspace.seed, self.workspace.shards, *parts)

    def earlier(self, name: str, recipe: str) -> Stored | None:
        """The live release's result, if it was made in the same way."""
        record = self.live.get(name)
        return (
            self.shelf.stored(record)
            if record and record.recipe == recipe and self.shelf.is_finished(record.folder)
            else None
        )

    def stage(
        self, name: str, recipe: str, sources: Sequence[Any], work: Callable[[Draft], int],
        follows: Stored | None = None
    ) -> Stored:  # fmt: skip
        """`sources` stand for all that `work` reads, other than the result that it `follows`. It returns its rows."""
        own = fingerprint(recipe, *sources)
        place = Place(self.summary.run_id, name, fingerprint(own, follows and follows.record.identity))
        with self.summary.timed(name, self.workspace.progress) as stage:
            stored = follows if follows and follows.record.fingerprint == own else self._finished(place)
            stage.reused = stored is not None
            if not stored:
                self.before_work()
                rows = work(draft := self.shelf.draft(place))
                made = rows, draft.tables, draft.models, draft.facts
                stored = self.shelf.finish(StageRecord(place.path, recipe, own, place.identity, *made))
            stage.rows = stored.record.rows
        self.records[name] = stored.record
        self.summary.counts.update(stored.record.facts.get("counts", {}))
        return stored

    def stored(self, stage: str) -> Stored:
        """Tonight's."""
        return self.shelf.stored(self.records[stage])

    def table(self, name: str, stages: Sequence[str]) -> DataFrame:
        return self.workspace.spark.read.parquet(
            *((self.stored(own).folder / "tables" / name).literal for own in stages)
        )

    def _finished(self, place: Place) -> Stored | None:
        alike = (own for own in reversed(self._places) if own[1:] == place[1:] and self.shelf.is_finished(own.path))
        return next(map(self.shelf.read, alike), None)

    def inside(self, draft: Draft, name: str) -> Workspace:
        """A workspace for making blocks that `keep_blocks` then adds to the stage's result."""
        return replace(self.workspace, folder=draft.folder / _BLOCKS / name)

    def keep_blocks(self, draft: Draft, name: str, blocks: Blocks) -> None:
        assert blocks.folder
        for folder in (draft.folder / _BLOCKS / name).children():
            if folder.name != blocks.folder.name:
                folder.delete()
        draft.facts[f"{_BLOCKS}.{name}"] = blocks.folder.name, blocks.layout.blocks, blocks.layout.shards


def blocks_of(stored: Stored, name: str) -> Blocks:
    folder, *layout = stored.record.facts[f"{_BLOCKS}.{name}"]
    return Blocks.stored(stored.folder / _BLOCKS / name / folder, Layout(*layout))
