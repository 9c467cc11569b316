"""Reading the newest release: every table at the version that it recorded, so that all are from one run."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.fs
from deltalake import DeltaTable, QueryBuilder

from plotrec.errors import InputError
from plotrec.store.tables import MODEL_FILE, require_known_format


def _select(table: DeltaTable, columns: str, clauses: str = "") -> pa.Table:
    return pa.table(QueryBuilder().register("t", table).execute(f"SELECT {columns} FROM t {clauses}").read_all())


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class LiveRelease:
    def __init__(self, out: str) -> None:
        self._out = out.rstrip("/")
        if not DeltaTable.is_deltatable(f"{self._out}/releases"):
            raise InputError(f"no release in {out}: name the folder that `plotrec run` wrote with --out")
        releases = DeltaTable(f"{self._out}/releases")
        (newest,) = _select(
            releases, "format_version, table_versions, models, settings", "ORDER BY published_at DESC LIMIT 1"
        ).to_pylist()
        require_known_format(newest["format_version"], out)
        self._versions = dict(newest["table_versions"])
        self.models, self.settings = dict(newest["models"]), json.loads(newest["settings"])

    def model(self, name: str) -> dict[str, Any]:
        from plotrec import arrays  # brings in SciPy, which would slow down the look-ups that need no model

        path = f"{self._out}/{self.models[name]}/{MODEL_FILE}"
        system, inner = pyarrow.fs.FileSystem.from_uri(path if ":" in path.split("/")[0] else Path(path).resolve())
        return arrays.decode(system.open_input_file(inner))

    def read(self, table: str, columns: str, clauses: str = "") -> pa.Table:
        return _select(DeltaTable(f"{self._out}/{table}", self._versions[table]), columns, clauses)

    def find(self, table: str, columns: str, key: str, values: list[str]) -> list[dict[str, Any]]:
        """The rows whose `key` is one of `values`."""
        wanted = f"{key} IN ({', '.join(map(_literal, values))})" if values else "false"
        return self.read(table, columns, f"WHERE {wanted}").to_pylist()
