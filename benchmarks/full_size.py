"""Write the whole job's input: real plots topped up with recombined ones, and simulated ratings of some of them."""

import argparse
import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from simulated import simulate_ratings

PLOTS, RATINGS, USERS, RATED = 500_000, 25_000_000, 160_000, 60_000
CACHE = Path(os.environ.get("PLOTREC_BENCH", Path.home() / ".cache/plotrec/benchmarks"))
_FEWEST_RATED = 3000  # with fewer, users would have seen most of them
_MOST_HELD_OUT = 50_000
_COLUMNS = ["item_id", "title", "plot", "genres", "year", "director", "cast"]


def recombine(real: pa.Table, count: int, rng: np.random.Generator) -> pa.Table:
    """Simulated films. Each has as many sentences as some real plot, drawn from all of them."""
    sentences = pc.split_pattern(real["plot"].combine_chunks(), ". ")
    lengths = rng.choice(pc.list_value_length(sentences).to_numpy(), count)
    drawn = sentences.values.take(rng.integers(len(sentences.values), size=lengths.sum()))
    plots = pa.ListArray.from_arrays(np.append(0, lengths.cumsum()), pc.utf8_rtrim(drawn, ".").cast(pa.string()))
    columns = {name: real[name].take(rng.integers(len(real), size=count)) for name in real.column_names}
    columns["item_id"] = [f"simulated:{number}" for number in range(count)]
    columns["title"] = [f"{title} (simulated)" for title in columns["title"].to_pylist()]
    columns["plot"] = pc.binary_join(plots, ". ")
    return pa.table(columns).cast(real.schema)


def _write_ratings(folder: Path, count: int, users: int, ids: pa.Array, seed: int, held_out: int = 0) -> None:
    """ratings.parquet appears whole and last, so it marks a finished folder."""
    rows = pa.Table.from_pandas(simulate_ratings(count + held_out, users, len(ids), seed)).replace_schema_metadata()
    named = pa.DictionaryArray.from_arrays(rows["item_id"].combine_chunks(), ids.cast(pa.string()))
    rows = rows.set_column(1, "item_id", named)
    if held_out:
        pq.write_table(rows[count:], folder / "held_out.parquet", store_schema=False)
    pq.write_table(rows[:count], folder / "unfinished", row_group_size=500_000, store_schema=False)
    (folder / "unfinished").rename(folder / "ratings.parquet")


def ratings_alone(count: int, users: int, seed: int = 0) -> Path:
    folder = CACHE / f"simulated-{count}-by-{users}-seed-{seed}"
    if not (folder / "ratings.parquet").exists():
        folder.mkdir(parents=True, exist_ok=True)
        _write_ratings(folder, count, users, pa.array(np.arange(RATED)), seed)
    return folder / "ratings.parquet"


def whole_input(data: Path, scale: float, seed: int = 0) -> Path:
    """A folder, written only once, with items.parquet, ratings.parquet, and more ratings in held_out.parquet."""
    folder = CACHE / f"simulated-job-{scale:g}-seed-{seed}"
    if (folder / "ratings.parquet").exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    rng, real = np.random.default_rng(seed), pq.read_table(data / "plots-en", columns=_COLUMNS)
    real = real.replace_schema_metadata().take(np.sort(rng.permutation(len(real))[: round(len(real) * scale)]))
    items = pa.concat_tables([real, recombine(real, round(PLOTS * scale) - len(real), rng)])
    pq.write_table(items, folder / "items.parquet", row_group_size=10_000)
    rated = rng.choice(len(items), min(max(round(RATED * scale), _FEWEST_RATED), len(items)), replace=False)
    ids = items["item_id"].take(rated).combine_chunks()
    count = round(RATINGS * scale)
    _write_ratings(folder, count, round(USERS * scale), ids, seed, min(count // 50, _MOST_HELD_OUT))
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("PLOTREC_DATA", "."))
    parser.add_argument("--scale", type=float, default=1, help="of the full size")
    parser.add_argument("--seed", type=int, default=0)
    print(whole_input(**vars(parser.parse_args())))
