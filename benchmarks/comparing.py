"""`plotrec evaluate` on the topic-kNN paper's table, beside Surprise on its six baselines. Both are whole commands."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import Comparison, timed
from material import Material

CONFIG = Path(__file__).parents[1] / "conf/papers/topic-knn.toml"
_SURPRISE = """
import sys
from surprise import SVD, Dataset, KNNBasic, KNNWithMeans, Reader, SlopeOne
from surprise.model_selection import KFold, cross_validate

data, by_item = Dataset.load_from_file(sys.argv[1], Reader("ml-100k")), {"name": "cosine", "user_based": False}
models = [KNNBasic(sim_options=by_item), KNNWithMeans(sim_options=by_item), KNNBasic(), KNNWithMeans(), SlopeOne()]
for model in [*models, SVD(biased=False)]:
    scores = cross_validate(model, data, ["rmse", "mae", "fcp"], KFold(10, random_state=0), n_jobs=-1)
print("SVD", f"{scores['test_rmse'].mean():.4f}")
"""


def evaluate(material: Material) -> Iterator[Comparison]:
    def rmse_of_svd(*command: object) -> str:
        printed = subprocess.run(
            map(str, command), env=material.environment, check=True, capture_output=True, text=True
        )
        return next(line.split()[1] for line in printed.stdout.splitlines() if line.startswith("SVD"))

    if material.fraction < 1:  # each command is a new process, so there is nothing to warm up
        return
    ratings, plots = (material.data / "ml-100k" / name for name in ("u.data", "plots_wikipedia.csv.gz"))
    arguments = CONFIG, "--ratings", ratings, "--items", plots, "--out", material.scratch / "evaluated"
    arguments += ("--set", "evaluate.controls=false")
    ours = timed(lambda: rmse_of_svd(Path(sys.executable).with_name("plotrec"), "evaluate", *arguments))
    theirs = timed(lambda: rmse_of_svd(sys.executable, "-c", _SURPRISE, ratings))
    quality = f"SVD's RMSE {ours.value}, {theirs.value}"
    yield Comparison("ML-100K, 10 folds, 8 models to its 6", ours.seconds, "Surprise", theirs.seconds, quality)
