"""The recall of approximate search on the whole job's plots, as a run reports it."""

import numpy as np

from in_session import InSession
from material import Material
from page import Table
from plotrec.models.training import load_spaces
from plotrec.search.neighbours import find_neighbours
from plotrec.search.topk import SearchOptions
from plotrec.vectors.registry import HYBRID_SPACE

_CANDIDATES = [10_000, 50_000]


def recall(material: Material) -> None:
    job = InSession.read(material.workspace, material.job_input / "items.parquet", None)
    content, ids = load_spaces(job.content), job.inputs.catalogue.ids
    spaces = {name: content[name] for name in ("word2vec", "lda")}
    spaces[HYBRID_SPACE] = job.settings.vectors.hybrid.blend(content, None, np.zeros(len(ids)))
    table = Table(material.page, "recall", ["`search.candidates`", *(f"`{name}`" for name in spaces)])
    for candidates in _CANDIDATES:
        options = SearchOptions(approximate=True, candidates=round(candidates * material.fraction))
        shares: list[float] = []
        for space in spaces.values():
            find_neighbours(material.workspace, space, ids, job.settings.top_k, options, shares.append)
        table.put(str(candidates), [f"{options.candidates:,}", *(f"{share:.2f}" for share in shares)])
