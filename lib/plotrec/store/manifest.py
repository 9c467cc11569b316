"""What a release is made of. Reading this needs no Spark."""

import json
import re
from dataclasses import asdict, dataclass, field
from typing import Any

from plotrec.store.tables import FORMAT_VERSION, require_known_format

MANIFEST = "manifest.json"
RUN_ID = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{6}")
RUN_TIME = "%Y%m%dT%H%M%SZ"
"""A run's id starts with this."""


@dataclass(frozen=True)
class StageRecord:
    """A finished stage, whose folder never changes again and may serve several releases."""

    folder: str
    """Inside the private folder."""
    recipe: str = ""
    """A fingerprint of its code and settings."""
    fingerprint: str = ""
    """Of its recipe and its input."""
    identity: str = ""
    """Of that, and of the earlier result that it started from, if any. The same identity means the same content."""
    rows: int = 0
    tables: dict[str, int] = field(default_factory=dict)
    """The rows that it adds to each."""
    models: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Manifest:
    run_id: str
    settings: dict[str, Any]
    input_fingerprints: dict[str, str]
    metrics: dict[str, float]
    stages: dict[str, StageRecord] = field(default_factory=dict)
    day: str = ""
    """That it stands for: the run's `date`, or else that of its newest rating or view, or else of the run."""
    rebuilt: str = ""
    """The day of the full rebuild that it descends from."""
    objections: list[str] = field(default_factory=list)
    """The gate's, when it was built."""
    format_version: int = FORMAT_VERSION

    @classmethod
    def parse(cls, text: bytes) -> "Manifest":
        fields = json.loads(text)
        require_known_format(fields["format_version"], f"release {fields['run_id']}")
        if fields["format_version"] == 1:  # which has everything in the release's own folder
            whole = {"tables": fields.pop("table_rows"), "models": list(fields.pop("models"))}
            fields["stages"] = {"all": {"folder": f"releases/{fields['run_id']}", **whole}}
        return cls(**fields | {"stages": {name: StageRecord(**own) for name, own in fields["stages"].items()}})

    def as_json(self) -> str:
        return json.dumps(asdict(self))

    @property
    def models(self) -> dict[str, str]:
        """Each one's path inside the private folder."""
        return {name: f"{stage.folder}/models/{name}" for stage in self.stages.values() for name in stage.models}

    @property
    def identities(self) -> dict[str, str]:
        """Of the stages that add to its tables or models."""
        return {name: stage.identity for name, stage in self.stages.items() if stage.tables or stage.models}

    def has(self, table: str) -> bool:
        if table == "user_lists":  # which is made from the recommendations as they are published
            return bool(self.settings.get("user_lists") and self.rows("recommendations"))
        return bool(self.rows(table))

    def rows(self, table: str) -> int:
        return sum(stage.tables.get(table, 0) for stage in self.stages.values())
