"""The default model trained in this process: the job's training code on one shard, with the text embedded only once."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession

from accuracy_peers import TOP, as_lists
from plotrec.ingest.inputs import read_inputs
from plotrec.models.blend.model import Blend
from plotrec.models.feedback import Spaces
from plotrec.pipeline.attempt import work_area
from plotrec.pipeline.build import Build
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.summary import Summary, new_run_id
from plotrec.pipeline.texts import embedded_spaces
from plotrec.progress import Progress
from plotrec.spark.files import Location
from plotrec.store.output import Output

_SUPPORT = runpy.run_path(str(Path(__file__).parents[1] / "tests/support.py"))


def embedded(spark: SparkSession, settings: Settings) -> tuple[pd.Index, Spaces]:
    """The catalogue's ids, and the content spaces that the job would give the model."""
    summary = Summary(new_run_id())
    with work_area(Output(Location.of(spark, settings.out)), settings, summary.run_id, Progress()) as workspace:
        inputs = read_inputs(workspace, settings)
        spaces = embedded_spaces(Build.in_work_area(workspace, summary), settings, inputs, settings.text_spaces)
        return pd.Index(inputs.catalogue.ids.to_pylist()), {name: own.space for name, own in spaces}


class Direct:
    def __init__(self, train: pd.DataFrame, items: pd.Index, spaces: Spaces, candidates: pd.Series | None) -> None:
        self._users, self._items = pd.Index(train.user_id.unique()).sort_values(), items
        ratings = train.assign(user=self._users.get_indexer(train.user_id), item=items.get_indexer(train.item_id))
        is_candidate = None if candidates is None else items.isin(candidates)
        self._model = _SUPPORT["serve"](Blend(), ratings, len(items), spaces, is_candidate=is_candidate)

    def predictions(self, pairs: pd.DataFrame, is_timed: bool) -> np.ndarray:
        who, what = self._users.get_indexer(pairs.user_id), self._items.get_indexer(pairs.item_id)
        return _SUPPORT["predicted"](*self._model, who, what, pairs.timestamp.to_numpy(float) if is_timed else np.nan)

    def lists(self) -> pd.DataFrame:
        served, users = self._model
        return as_lists(self._users, self._items, served.best_items(users, TOP, 16_384).labels)
