"""Named arrays as one Arrow IPC file: the form of blocks, of what is shipped to executors, and of stored models.

The file has one row. Each column is one array, flattened into a list; a numeric column's `shape` metadata restores it.
A sparse matrix NAME is the columns NAME.indices and NAME.indptr, then NAME with its values and `sparse_shape` metadata.
"""

import json
from collections.abc import Iterator
from itertools import chain, starmap
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse

Arrays = dict[str, Any]
"""NumPy arrays or SciPy CSR arrays for numbers, and Arrow arrays for strings."""


def _flattened(name: str, array: Any) -> Iterator[tuple[str, pa.Array, dict[str, str] | None]]:
    if isinstance(array, pa.Array):
        yield name, array, None
    elif scipy.sparse.issparse(array):
        yield from _flattened(f"{name}.indices", array.indices)
        yield from _flattened(f"{name}.indptr", array.indptr)
        yield name, pa.array(array.data), {"sparse_shape": json.dumps(array.shape)}
    else:
        yield name, pa.array(np.ravel(array)), {"shape": json.dumps(np.shape(array))}


def _write(arrays: Arrays, sink: pa.NativeFile) -> None:
    fields, columns = [], []
    for name, values, metadata in chain.from_iterable(starmap(_flattened, arrays.items())):
        columns.append(pa.LargeListArray.from_arrays([0, len(values)], values))
        fields.append(pa.field(name, columns[-1].type, metadata=metadata))
    batch = pa.record_batch(columns, schema=pa.schema(fields))
    with pa.ipc.new_file(sink, batch.schema) as writer:
        writer.write_batch(batch)


def encode(arrays: Arrays) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    _write(arrays, sink)
    return sink.getvalue()


def save(arrays: Arrays, path: Path) -> None:
    with pa.OSFile(str(path), "wb") as sink:
        _write(arrays, sink)


def decode(source: Any) -> Arrays:
    """Read-only views of the bytes in `source`."""
    batch = pa.ipc.open_file(source).get_batch(0)
    arrays: Arrays = {}
    for field, column in zip(batch.schema, batch.columns, strict=True):
        values = column.values
        if field.metadata and b"sparse_shape" in field.metadata:
            parts = values.to_numpy(), arrays.pop(f"{field.name}.indices"), arrays.pop(f"{field.name}.indptr")
            values = scipy.sparse.csr_array(parts, tuple(json.loads(field.metadata[b"sparse_shape"])))
        elif field.metadata:
            values = values.to_numpy(zero_copy_only=False).reshape(json.loads(field.metadata[b"shape"]))
        arrays[field.name] = values
    return arrays


def load(path: Path) -> Arrays:
    """Map the file: only the parts that are read take memory, and only until the arrays are dropped."""
    return decode(pa.memory_map(str(path)))


def positions(values: pa.Array, among: pa.Array) -> np.ndarray:
    """Where each value stands in `among`, or -1."""
    return pc.index_in(values, value_set=among).fill_null(-1).to_numpy()


def look_up(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray, wanted_rows: np.ndarray, wanted_columns: np.ndarray
) -> np.ndarray:
    """The value at each wanted place, or 0. The places that have one ascend."""
    keys = np.append(rows.astype(np.int64) << 32 | columns, np.iinfo(np.int64).max)
    at = np.searchsorted(keys, wanted := wanted_rows.astype(np.int64) << 32 | wanted_columns)
    return np.append(values, values.dtype.type(0))[at] * (keys[at] == wanted)


def id_keys(ids: pa.Array) -> np.ndarray:
    """A hash of each string, the same on every machine and whatever others there are."""
    from pandas.util import hash_array  # slow to import, and look-ups do without it

    return hash_array(ids.to_numpy(zero_copy_only=False), categorize=False)


def row_digests(matrix: Any, column_keys: np.ndarray | None = None) -> np.ndarray:
    """A hash of each row. With a key for each column, it stays the same when other columns come and go."""
    keys = (
        np.random.default_rng(0).integers(2**63, size=matrix.shape[1], dtype=np.uint64)
        if column_keys is None
        else column_keys
    )
    keys = keys << np.uint64(1) | np.uint64(1)

    def bits(values: np.ndarray) -> np.ndarray:
        own = values.astype(np.float32).view(np.uint32).astype(np.uint64)
        return own ^ own >> np.uint64(15)

    if scipy.sparse.issparse(matrix):
        return scipy.sparse.csr_array((bits(matrix.data), matrix.indices, matrix.indptr), matrix.shape) @ keys
    return np.concatenate([keys[:0], *(bits(matrix[rows]) @ keys for rows in slices(len(matrix), 1024))])


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where runs of these lengths start, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def slices(count: int, size: int) -> list[slice]:
    """`count` rows, `size` at a time."""
    return [slice(start, start + size) for start in range(0, count, size)]


def row_lists(matrix: np.ndarray) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.arange(len(matrix) + 1) * matrix.shape[1], np.ravel(matrix))


def owners(offsets: np.ndarray) -> np.ndarray:
    """For each element of the runs `offsets[n]:offsets[n + 1]`, its n."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
