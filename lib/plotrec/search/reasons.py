"""What two neighbours share: their heaviest common words, or their largest common topic."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from plotrec.arrays import Arrays, offsets_of, owners, positions, slices
from plotrec.kernels.lists import heaviest_shared
from plotrec.spark.tasks import Batches, run_tasks
from plotrec.spark.workspace import Shipped

_SCHEMA = "item_id string, space string, entries array<struct<neighbour_id: string, words: string>>"
_PAIRS_AT_ONCE = 16_384


def joined(words: pa.Array, chosen: np.ndarray) -> pa.Array:
    """For each row of places among the words, with -1 for none."""
    lists = pa.ListArray.from_arrays(offsets_of((chosen >= 0).sum(axis=1)), words.take(chosen[chosen >= 0]))
    return pc.binary_join(lists, ", ")


def shared_words(vectors: Any, words: pa.Array, ones: np.ndarray, others: np.ndarray, most: int) -> pa.Array:
    """For pairs of TF-IDF rows, the words that add most to their cosine."""
    parts = vectors.indptr, vectors.indices, vectors.data
    return joined(words, heaviest_shared(*parts, vectors.shape[1], ones, others, most))


def _shared(content: Arrays, ones: np.ndarray, others: np.ndarray, most: int) -> pa.Array:
    vectors = content["vectors"]
    if not isinstance(vectors, np.ndarray):
        return shared_words(vectors, content["words"], ones, others, most)
    parts = slices(len(ones), _PAIRS_AT_ONCE)
    return content["words"].take(
        np.concatenate([ones[:0], *((vectors[ones[part]] * vectors[others[part]]).argmax(axis=1) for part in parts)])
    )


def neighbour_reasons(lists: DataFrame, evidence: dict[str, Shipped], most: int) -> DataFrame:
    """For rows of `item_id`, `space` and `neighbour_ids`.

    A space's evidence has `item_ids`, their TF-IDF or topic `vectors`, and `words` for each of the columns.
    """

    def explain(_: int, batches: Batches) -> Batches:
        given = list(batches)  # finding ids costs as much for few as for many
        for space, shipped in evidence.items() if given else ():
            table, content = pa.Table.from_batches(given), shipped.load()
            table = table.filter(pc.equal(table["space"], space))
            item_ids, listed = (table[name].combine_chunks() for name in ("item_id", "neighbour_ids"))
            rows, neighbours = owners(offsets_of(listed.value_lengths().to_numpy())), listed.flatten()
            ones, others = positions(item_ids, content["item_ids"])[rows], positions(neighbours, content["item_ids"])
            pairs = np.flatnonzero((ones >= 0) & (others >= 0))
            words = _shared(content, ones[pairs], others[pairs], most)
            pairs = pairs[is_said := pc.binary_length(words).to_numpy() > 0]
            entries = pa.StructArray.from_arrays(
                [neighbours.take(pairs), words.filter(is_said)], ["neighbour_id", "words"]
            )
            offsets = np.searchsorted(rows[pairs], np.arange(len(item_ids) + 1))
            columns = [item_ids, table["space"].combine_chunks(), pa.ListArray.from_arrays(offsets, entries)]
            yield pa.record_batch(columns, ["item_id", "space", "entries"])

    return run_tasks(lists, explain, _SCHEMA)
