"""The record of one attempt: what each stage took, and what was counted on the way."""

import json
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from plotrec.progress import Progress
from plotrec.store.manifest import RUN_TIME


def new_run_id() -> str:
    return f"{datetime.now(UTC):{RUN_TIME}}-{secrets.token_hex(3)}"


@dataclass
class Stage:
    seconds: float = 0
    rows: int = 0
    reused: bool = False


@dataclass
class Summary:
    run_id: str
    status: str = "running"
    reason: str | None = None
    objections: list[str] = field(default_factory=list)
    """The gate's, accepted or not."""
    rebuild: str | None = None
    """Why the run started from nothing, if it did."""
    stages: dict[str, Stage] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    recall: dict[str, float] = field(default_factory=dict)
    """For each space that was searched approximately, the share of true neighbours found in a sample."""
    report: str | None = None
    """The path of the run's HTML page."""
    estimate: dict[str, object] | None = None
    """Only a dry run has one."""

    def as_json(self) -> str:
        return json.dumps(asdict(self), indent=2)

    def save(self, file: Path | None) -> None:
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(self.as_json() + "\n")

    @contextmanager
    def timed(self, name: str, progress: Progress, since: float | None = None) -> Iterator[Stage]:
        stage, start = Stage(), since or time.perf_counter()
        progress.stage_started(name)
        yield stage
        stage.seconds = round(time.perf_counter() - start, 3)
        self.stages[name] = stage
        progress.stage_finished(name, stage.seconds, stage.rows, stage.reused)
