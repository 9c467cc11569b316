"""`plotrec evaluate` on the topic-kNN paper's table, beside Surprise on its six baselines. Both are whole commands."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import Comparison, no_higher
from material import Material
from processes import PLOTREC, command_output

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
    ratings, plots = (material.data / "ml-100k" / name for name in ("u.data", "plots_wikipedia.csv.gz"))
    arguments = [CONFIG, "--ratings", ratings, "--items", plots, "--out", material.scratch / "evaluated"]
    arguments += ["--set", "evaluate.controls=false"]
    ours, theirs = (
        command_output(PLOTREC, "evaluate", *arguments),
        command_output(sys.executable, "-c", _SURPRISE, ratings),
    )
    errors = [float(re.findall(r"^SVD\s+(\S+)", printed.value, re.MULTILINE)[0]) for printed in (ours, theirs)]
    work, quality = "ML-100K, 10 folds, 8 models to its 6", no_higher("SVD's RMSE", errors[0], errors[1], 0.005)
    yield Comparison("evaluate", work, ours.seconds, "Surprise", theirs.seconds, None, quality)
