"""The `gate` stage: how the served model does beside popularity, on held-out ratings of a sample of users."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from plotrec.arrays import Arrays
from plotrec.errors import InputError
from plotrec.evaluation.metrics import Metric
from plotrec.evaluation.rows import scramble
from plotrec.evaluation.splits import Split
from plotrec.fingerprints import logic
from plotrec.ingest.inputs import Inputs
from plotrec.ingest.ratings import Ratings
from plotrec.ingest.users import select_users
from plotrec.models.model import spaces_for
from plotrec.pipeline.build import Build
from plotrec.pipeline.contest import Contender
from plotrec.pipeline.learning import feedback_sources
from plotrec.pipeline.results import run_plan
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.texts import Embedded
from plotrec.pipeline.trials import Plan
from plotrec.store.shelf import Draft

FEWEST_RATINGS, MOST_RATINGS = 2000, 500_000
_SPLIT = Split(kind="per_user")


def trial_stage(
    build: Build, settings: Settings, inputs: Inputs, ratings: Ratings, content: Mapping[str, Embedded]
) -> None:
    catalogue, workspace, model = inputs.catalogue, build.workspace, settings.named(settings.ranking_model).for_trial()
    if catalogue.pair_count < FEWEST_RATINGS:
        return
    # A model that is made to predict ratings is not expected to rank as well as popularity does.
    names = ["ndcg@10"] * (not model.needs_explicit) + ["rmse"] * (model.predicts_ratings and ratings.explicit)
    contenders = [Contender("model", [model]), Contender("popularity", [settings.models.popularity])]
    spaces, share = spaces_for(model, [], content), MOST_RATINGS / catalogue.pair_count

    def sample(block: Arrays) -> Arrays:
        return select_users(block, scramble(block["user_hashes"].astype(np.uint64), 0) / 2.0**64 < share)

    def measure(draft: Draft) -> int:
        everything = workspace.ship({"ids": catalogue.ids, "is_candidate": np.ones(len(catalogue.ids), bool)})
        plan = Plan(
            contenders, list(map(Metric.parse, names)), _SPLIT, _SPLIT, False, None, ratings.explicit,
            ratings.half_life, settings.seed, settings.search.block_size, everything,
            {name: own.shipped for name, own in spaces.items()}, [],
        )  # fmt: skip
        blocks, measured = ratings.blocks.map(sample).kept(workspace) if share < 1 else ratings.blocks, 0
        with suppress(InputError):  # nobody has two ratings
            for result in run_plan(workspace, plan, blocks, min(catalogue.pair_count, MOST_RATINGS)):
                for (segment, metric), found in result.estimates.items():
                    if segment == "all" and found.low is not None:
                        key, measured = f"{result.label}.{metric}", max(measured, found.measured)
                        own = {key: found.value, f"{key}.low": found.low, f"{key}.high": found.high}
                        draft.facts.setdefault("metrics", {}).update(own)
        return measured

    recipe = build.recipe(logic(trial_stage), settings.ranking_model, model, names)
    build.stage(
        "gate", recipe, [*feedback_sources(settings, inputs), [own.identity for own in spaces.values()]], measure
    )
