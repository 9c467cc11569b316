"""How good a finished job is, read from what it wrote. One scorer judges plotrec and both chains."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder

from harness import no_lower
from neighbours import K, exactness
from plotrec.arrays import positions
from plotrec.query.release import LiveRelease
from word_vectors import agreement_with_people

TABLES = ["neighbours", "recommendations", "item_vectors", "items", "popular"]
_SLACK, _CHECKED_LISTS = 0.01, 2000


def _select(out: Path, table: str, columns: str, condition: str = "true") -> pa.Table:
    tables = QueryBuilder().register("t", DeltaTable(out / table))
    found = pa.table(tables.execute(f"SELECT {columns} FROM t WHERE {condition}").read_all())
    plain = [field.with_type(pa.string()) if field.type == pa.string_view() else field for field in found.schema]
    return found.cast(pa.schema(plain))


@cache
def recall(out: Path, job_input: Path) -> float:
    """The share of held-out ratings whose item is in the user's list."""
    held_out = pq.read_table(job_input / "held_out.parquet", columns=["user_id", "item_id"])
    held_out = held_out.set_column(0, "user_id", held_out["user_id"].cast(pa.string()))
    lists = _select(out, "recommendations", "user_id, item_id")
    return len(lists.join(held_out, ["user_id", "item_id"], join_type="left semi")) / len(held_out)


@cache
def same_genre(out: Path, job_input: Path, space: str) -> float:
    """How often a real film's five nearest real films have the same first genre."""
    items = pq.read_table(job_input / "items.parquet", columns=["item_id", "genres"]).to_pandas()
    real = items[(items.genres != "") & ~items.item_id.str.startswith("simulated:")]
    ids, (genres, _) = pa.array(real.item_id), real.genres.str.partition("|")[0].factorize()
    pairs = _select(out, "neighbours", "item_id, neighbour_id", f"space = '{space}' AND rank <= 5")
    own, other = (positions(column.combine_chunks(), ids) for column in pairs.columns)
    return float(np.mean((genres[own] == genres[other])[(own >= 0) & (other >= 0)]))


def word_scores(out: Path) -> np.ndarray:
    if (out / "terms.json").exists():
        return agreement_with_people(json.loads((out / "terms.json").read_text()), np.load(out / "word_vectors.npy"))
    release = LiveRelease(str(out))
    terms = release.model("vocabulary")["terms"].to_pylist()
    return agreement_with_people(terms, release.model("word2vec")["word_vectors"])


def checked_lists(out: Path, space: str, metric: str) -> tuple[tuple[int, ...], float]:
    """The shape of the published vectors, and the `exactness` of a sample of the published lists."""
    placed = _select(out, "item_vectors", "item_id, vector", f"space = '{space}'")
    ids = placed["item_id"].combine_chunks()
    vectors = pc.list_flatten(placed["vector"]).to_numpy().reshape(len(ids), -1)
    lists = _select(out, "neighbours", "item_id, neighbour_id", f"space = '{space}'")
    sample = ids.take(np.random.default_rng(0).permutation(len(ids))[:_CHECKED_LISTS])
    lists = lists.filter(pc.is_in(lists["item_id"], sample)).sort_by("item_id")
    own, found = (positions(column.combine_chunks(), ids).reshape(len(sample), K) for column in lists.columns)
    return vectors.shape, exactness(vectors, metric, own[:, 0], found)


def compared(ours: Path, theirs: Path, job_input: Path, same_tables: bool = True) -> str:
    notes = [no_lower(f"recall@{K}", recall(ours, job_input), recall(theirs, job_input), _SLACK)]
    for space in ("word2vec", "lda"):
        scores = same_genre(ours, job_input, space), same_genre(theirs, job_input, space)
        notes.append(no_lower(f"same genre by `{space}`", *scores, _SLACK))
    if same_tables:
        rows = np.array([[_select(out, name, "count(*)")[0][0].as_py() for name in TABLES] for out in (ours, theirs)])
        differing = [name for name, own, other in zip(TABLES, *rows, strict=True) if abs(own - other) > own * _SLACK]
        notes.append("rows {:,}, {:,}".format(*rows.sum(axis=1)) + "".join(f" (**`{n}` differs**)" for n in differing))
    return "; ".join(notes)
