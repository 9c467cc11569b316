"""Stages of the job on an input that is read once, inside the benchmark's own Spark session."""

import threading
import traceback
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness import timed
from plotrec.ingest.inputs import Inputs, read_inputs
from plotrec.models.model import spaces_for
from plotrec.models.training import fit, require_suitable
from plotrec.pipeline.build import Build
from plotrec.pipeline.loading import load_settings
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.stages import Stages
from plotrec.pipeline.summary import Summary
from plotrec.pipeline.texts import embedded_spaces
from plotrec.spark.workspace import Shipped, Workspace
from plotrec.store.shelf import Shelf
from plotrec.text.corpus import Corpus, tokenise
from plotrec.vectors.registry import TEXT_SPACES


def within(seconds: float, workspace: Workspace, work: Callable[[], None]) -> str:
    """How the work ended. Its Spark jobs are cancelled if it takes longer."""
    ended, late = threading.Event(), threading.Event()

    def cancel_when_late() -> None:
        while not ended.wait(0.5 if late.is_set() else seconds):
            late.set()
            workspace.spark.sparkContext.cancelAllJobs()

    watcher = threading.Thread(target=cancel_when_late)
    watcher.start()
    try:
        work()
        return "done"
    except Exception:
        if late.is_set():
            return "stopped"
        traceback.print_exc()
        return "**failed**"
    finally:
        ended.set()
        watcher.join()


@dataclass(frozen=True)
class InSession:
    workspace: Workspace
    flags: dict[str, object]
    inputs: Inputs

    @classmethod
    def read(
        cls, workspace: Workspace, items: Path | None, ratings: Path | None, kind: str | None = None
    ) -> "InSession":
        paths = {f"{name}.path": str(path) for name, path in (("items", items), ("ratings", ratings)) if path}
        flags: dict[str, object] = {"out": "unused", "ratings.kind": kind, **paths}
        return cls(workspace, flags, read_inputs(workspace, load_settings(None, flags)))

    @cached_property
    def settings(self) -> Settings:
        return load_settings(None, self.flags)

    @cached_property
    def content(self) -> dict[str, Shipped]:
        """The default spaces, which models learn from."""
        spaces = embedded_spaces(self._build(), self.settings, self.inputs, self.settings.text_spaces)
        return {name: own.shipped for name, own in spaces}

    def _build(self) -> Build:
        return Build(self.workspace, Summary(""), Shelf(self.workspace.folder / uuid.uuid4().hex))

    @cached_property
    def corpus(self) -> Corpus:
        assert self.inputs.items
        return tokenise(self.workspace, self.inputs.items, self.settings.text)

    def training_seconds(self, name: str) -> float:
        """Of a model or a text space, once what it learns from is ready."""
        if name in TEXT_SPACES:
            corpus = self.corpus
            return timed(lambda: getattr(self.settings.vectors, name).fit(self.workspace, corpus)).seconds
        model, ratings, catalogue = self.settings.named(name), self.inputs.ratings, self.inputs.catalogue
        assert ratings
        require_suitable(name, model, ratings, catalogue)
        content = spaces_for(model, self.settings.usual_spaces, self.content)
        return timed(lambda: fit(self.workspace, model, ratings, catalogue, content)).seconds

    def stages(self, changes: dict[str, object], limit: float, names: Sequence[str] = ()) -> list[str]:
        """Run all before `publish` under one time limit. Returns each named stage's time, or why it has none."""
        summary = (build := self._build()).summary
        stages = Stages(build, load_settings(None, self.flags | changes | {"gate.enabled": False}), self.inputs)
        ending = within(limit, self.workspace, stages.run)
        build.shelf.private.delete()
        return [f"{summary.stages[name].seconds:.1f} s" if name in summary.stages else ending for name in names]
