"""What the `releases` table says: which run is live, which came before it, and which were rolled back."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple


class Publication(NamedTuple):
    run_id: str
    published_at: datetime
    table_versions: dict[str, int]
    input_fingerprints: dict[str, str]
    settings: str
    metrics: dict[str, float]


@dataclass(frozen=True)
class History:
    publications: list[Publication]
    """Oldest first. A rollback repeats a run."""

    @property
    def standing(self) -> list[str]:
        """The runs that no rollback has gone back past, oldest first."""
        runs: list[str] = []
        for run_id, *_ in self.publications:
            runs = runs[: runs.index(run_id) + 1] if run_id in runs else [*runs, run_id]
        return runs

    @property
    def live(self) -> str | None:
        return self.publications[-1].run_id if self.publications else None

    @property
    def withdrawn(self) -> list[Publication]:
        standing = set(self.standing)
        return [own for own in self.publications if own.run_id not in standing]

    @property
    def runs(self) -> list[str]:
        """In the order in which they were first published, so that the last has the newest input."""
        return list(dict.fromkeys(own.run_id for own in self.publications))

    @property
    def is_rolled_back(self) -> bool:
        return self.live in [own.run_id for own in self.publications[:-1]]
