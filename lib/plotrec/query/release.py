"""Reading the newest release: every table at the version that it recorded, so that all are from one run."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.fs
from deltalake import DeltaTable, QueryBuilder
from deltalake.fs import DeltaStorageHandler

from plotrec.errors import InputError
from plotrec.store.tables import MODEL_FILE, SCHEMA_PREFIX, require_known_format


def _select(table: DeltaTable, columns: str, clauses: str = "") -> pa.Table:
    return pa.table(QueryBuilder().register("t", table).execute(f"SELECT {columns} FROM t {clauses}").read_all())


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def files_in(out: str) -> pyarrow.fs.FileSystem:
    """With the same stores and credentials as the tables."""
    if ":" in out.split("/")[0]:
        return pyarrow.fs.PyFileSystem(DeltaStorageHandler(out))
    return pyarrow.fs.SubTreeFileSystem(
        str(Path(out).expanduser().resolve()), pyarrow.fs.LocalFileSystem(use_mmap=True)
    )


def publications(out: str, clauses: str = "") -> list[dict[str, Any]]:
    """The rows of `releases`, newest first."""
    if out.startswith(SCHEMA_PREFIX):
        raise InputError(
            f"out {out}: without Spark there is no catalog; name the folder `plotrec` in the schema's location"
        )
    if not DeltaTable.is_deltatable(table := f"{out.rstrip('/')}/releases"):
        return []
    return _select(DeltaTable(table), "*", f"ORDER BY published_at DESC {clauses}").to_pylist()


class LiveRelease:
    """The release that is live when this is made. It goes on reading that one while later ones are published."""

    def __init__(self, out: str | Path) -> None:
        self._out = str(out).rstrip("/")
        if not (rows := publications(self._out, "LIMIT 1")):
            raise InputError(f"no release in {out}: name the folder that `plotrec run` wrote with --out")
        (newest,) = rows
        require_known_format(newest["format_version"], out)
        self._versions, self._format = dict(newest["table_versions"]), newest["format_version"]
        self.run_id: str = newest["run_id"]
        self.models, self.settings = dict(newest["models"]), json.loads(newest["settings"])

    def _arrays(self, folder: str) -> dict[str, Any]:
        from plotrec import arrays  # brings in SciPy, which would slow down the look-ups that need no model

        return arrays.decode(files_in(self._out).open_input_file(f"{folder}/{MODEL_FILE}"))

    def model(self, name: str) -> dict[str, Any]:
        return self._arrays(self.models[name])

    def space(self, name: str) -> dict[str, Any]:
        """A text space's `item_ids` and `vectors`, published or not."""
        if self._format == 1:
            raise InputError("this release is too old to place a text; run plotrec again")
        return self._arrays(f"{self.models[name].removesuffix(f'/models/{name}')}/space")

    def has(self, table: str) -> bool:
        return table in self._versions

    def table(self, name: str) -> DeltaTable:
        if name not in self._versions:
            raise InputError(f"a release has no table {name!r}; choose from {', '.join(self._versions)}")
        return DeltaTable(f"{self._out}/{name}", self._versions[name])

    def read(self, table: str, columns: str = "*", clauses: str = "") -> pa.Table:
        """`columns` and `clauses` are SQL."""
        return _select(self.table(table), columns, clauses)

    def find(self, table: str, columns: str, key: str, values: list[str]) -> list[dict[str, Any]]:
        """The rows whose `key` is one of `values`."""
        wanted = f"{key} IN ({', '.join(map(_literal, values))})" if values else "false"
        return self.read(table, columns, f"WHERE {wanted}").to_pylist()
