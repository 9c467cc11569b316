"""Plots as a pretrained sentence encoder reads them. Only the driver needs to reach the model."""

import io
import shutil
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from plotrec.arrays import Arrays
from plotrec.errors import InputError
from plotrec.spark.blocks import Blocks
from plotrec.spark.workspace import Workspace
from plotrec.text.corpus import Corpus
from plotrec.vectors.space import ItemVectors, Space, collect_vectors


def _open(name: str) -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name, device="cpu")


def _encode(archive: np.ndarray, plots: list[str], prefix: str) -> np.ndarray:
    import torch

    torch.set_num_threads(1)  # a task has one core
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(io.BytesIO(archive.data)).extractall(folder)
        vectors = _open(folder).encode(plots or [""], prompt=prefix, normalize_embeddings=True, show_progress_bar=False)
    return vectors[: len(plots)].astype(np.float32)


class Encoder(Space):
    extra = "encoder"

    metric: Literal["cosine"] = "cosine"
    """How items are compared."""
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A Hugging Face name, or a folder on the driver. Code that comes with a model is never run."""
    prefix: str = ""
    """Put before each plot, for models that were trained with one, such as `query: ` for E5."""

    @property
    def outside_path(self) -> str | None:
        return f"file://{Path(self.model).resolve()}" if Path(self.model).is_dir() else None

    def fit(self, workspace: Workspace, corpus: Corpus) -> Arrays:
        return {"model": pa.array([self.model])}

    def _archive(self) -> np.ndarray:
        try:
            model = _open(self.model)
        except (OSError, ValueError) as error:
            raise InputError(f"setting vectors.encoder.model: {self.model}: {str(error).splitlines()[0]}") from None
        with tempfile.TemporaryDirectory() as scratch:
            model.save(folder := str(Path(scratch, "model")), create_model_card=False)
            return np.fromfile(shutil.make_archive(folder, "zip", folder), np.uint8)

    def place_items(self, workspace: Workspace, corpus: Corpus, model: Arrays, ids: pa.Array) -> ItemVectors:
        shipped, prefix = workspace.ship({"archive": self._archive()}), self.prefix

        def embedded(rows: pa.Table) -> Arrays:
            rows = rows.sort_by("item_id")  # batches are padded, so their order shows in the rounding
            vectors = _encode(shipped.load()["archive"], rows["plot"].to_pylist(), prefix)
            return {"item_ids": rows["item_id"].combine_chunks(), "vectors": vectors}

        plots = corpus.plots.select("item_id", "plot").where(F.col("plot").rlike(r"\p{L}"))
        blocks = Blocks.pack(plots, F.col("item_id"), corpus.tokens.layout, embedded)
        space = collect_vectors(workspace, blocks, self.metric, ids)
        # All plots share a direction, that of being a plot, which would drown their differences.
        centre = model.get("centre", space.vectors.sum(axis=0) / (len(space.items) + 1))
        space = ItemVectors.with_direction(self.metric, space.items, space.vectors - centre)
        return replace(space, parts={"centre": centre})
