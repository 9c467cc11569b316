"""How often a film's Wikipedia plot has the same film's TMDb synopsis among its ten nearest neighbours."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder

FILMS = 10_000


def twin_plots(data: Path, seed: int = 0) -> pd.DataFrame:
    """Each film as the items `wikipedia:ID` and `tmdb:ID`, with nothing but a plot."""
    sources = {
        name: pd.read_parquet(data / f"plots-en/{name}.parquet", columns=["tmdb_id", "plot"])
        .dropna()
        .drop_duplicates("tmdb_id")
        .set_index("tmdb_id")["plot"]
        for name in ("wikipedia", "tmdb")
    }
    films = sources["wikipedia"].index.intersection(sources["tmdb"].index).to_series().sample(FILMS, random_state=seed)
    parts = [
        pd.DataFrame({"item_id": f"{name}:" + films.astype(str), "title": "", "plot": plots[films]})
        for name, plots in sources.items()
    ]
    return pd.concat(parts, ignore_index=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("PLOTREC_DATA", "."))
    parser.add_argument("--seed", type=int, default=0, help="of the sample of films")
    parser.add_argument("--spaces", nargs="+", default=["word2vec", "tfidf", "hybrid"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        items, out = Path(scratch, "items.parquet"), Path(scratch, "out")
        twin_plots(arguments.data, arguments.seed).to_parquet(items)
        settings = ["--set", "top_k=10", "--set", f"vectors.spaces={json.dumps(arguments.spaces)}"]
        command = [Path(sys.executable).with_name("plotrec"), "run", "--items", items, "--out", out, *settings]
        subprocess.run(command, check=True, stdout=sys.stderr)
        table = QueryBuilder().register("t", DeltaTable(out / "neighbours"))
        neighbours = pa.table(table.execute("SELECT space, item_id, neighbour_id FROM t").read_all()).to_pandas()
    asked = neighbours[neighbours.item_id.str.startswith("wikipedia:")]
    found = asked.neighbour_id == asked.item_id.str.replace("wikipedia:", "tmdb:")
    print((found.groupby(asked.space).sum() / FILMS).to_string())


if __name__ == "__main__":
    main()
