"""How often a film's Wikipedia plot has the same film's TMDb synopsis among its ten nearest neighbours."""

from pathlib import Path

import pandas as pd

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
