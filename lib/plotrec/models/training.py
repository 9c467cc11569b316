"""Training any model: on one shard's ratings, and as a Spark stage."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from plotrec.arrays import Arrays, offsets_of, positions, row_lists
from plotrec.errors import InputError
from plotrec.ingest.catalogue import Catalogue
from plotrec.ingest.links import Follows, with_links
from plotrec.ingest.ratings import LONGEST_HISTORY, Ratings
from plotrec.ingest.users import cut_to_fit, select_users
from plotrec.models.feedback import Feedback, Setting, Spaces, extremes, survey
from plotrec.models.graph import Links, known_users
from plotrec.models.model import Fitting, Model, Users
from plotrec.models.profiles import Profiles
from plotrec.spark.blocks import Blocks
from plotrec.spark.rounds import Outcome, Rounds, Shard, train
from plotrec.spark.workspace import Shipped, Workspace
from plotrec.vectors.space import ItemVectors

FLOATS_A_BLOCK = 8_000_000


def require_suitable(name: str, model: Model, ratings: Ratings, catalogue: Catalogue) -> None:
    if model.needs_explicit and not ratings.explicit:
        raise InputError(f"model {name}: needs explicit ratings")
    if model.needs_explicit and ratings.has_views:
        raise InputError(f"model {name}: learns from ratings alone, so leave out --events")
    if model.most_ratings and (count := catalogue.rating_count) > model.most_ratings:
        raise InputError(f"model {name}: takes up to {model.most_ratings:,} ratings, not {count:,}")


def _totals(shard: Shard, feedback: Feedback) -> Generator[np.ndarray, np.ndarray, Arrays]:
    (_, _, values, times, views), liking = feedback.profiles, feedback.liking
    if views is not None and times is not None:  # what is popular fades from the newest view of all
        _, now = yield from extremes(shard, times[views > 0])
        liking = np.where(views > 0, feedback.viewing(now), liking)
    columns = {"item_ratings": ~np.isnan(values), "item_sums": np.nan_to_num(values), "item_liking": liking}
    sums = [np.bincount(feedback.items, column, len(feedback.rated)) for column in columns.values()]
    return dict(zip(columns, (yield np.array(sums, np.float64)).copy(), strict=True))


def fit_shard(
    model: Model, shard: Shard, profiles: Profiles, setting: Setting, seed: int, links: Links | None = None
) -> Fitting:
    """To the model's own arrays this adds `scale`, and `rated` with several totals for each of those items."""
    feedback = yield from survey(shard, profiles.latest(LONGEST_HISTORY), setting, links)
    users, trained = yield from model.fit(shard, feedback, seed)
    totals = (yield from _totals(shard, feedback)) | {"item_counts": feedback.item_counts}
    return users, trained | totals | {"rated": feedback.rated, "scale": np.array(feedback.scale)}


def users_of(block: Arrays) -> Users:
    return Users(Profiles(**{name: block[name] for name in Profiles._fields if name in block}), block["user_vectors"])


@dataclass(frozen=True)
class Trained:
    model: Model
    shared: Arrays
    users: Blocks
    """`user_ids`, `user_hashes`, and what `users_of` reads."""

    def user_rows(self) -> DataFrame:
        def rows(block: Arrays) -> list[pa.RecordBatch]:
            ratings, vectors = users_of(block).profiles.without_views(), block["user_vectors"]
            columns = [block["user_ids"], row_lists(vectors), ratings.lengths, ratings.sums()]
            return [pa.record_batch(columns, ["user_id", "vector", "rating_count", "rating_sum"])]

        return self.users.rows(rows, "user_id string, vector array<float>, rating_count long, rating_sum double")


def _drop_unknown_users(shard: Shard) -> Generator[np.ndarray, np.ndarray, Links | None]:
    """Returns the links of those who remain."""
    if not (links := Links.from_blocks(shard.blocks)):
        return None
    lengths = [np.diff(block["offsets"]) for block in shard.blocks]
    is_known = yield from known_users(shard, links, np.concatenate(lengths) > 0)
    shard.blocks[:] = map(select_users, shard.blocks, np.split(is_known, np.cumsum([len(own) for own in lengths])))
    return links.select(is_known)


def _train(model: Model, shard: Shard, ids: pa.Array, setting: Setting, seed: int) -> Rounds:
    links = yield from _drop_unknown_users(shard)
    profiles, blocks = Profiles.from_blocks(shard.blocks, ids), []
    # Copies, because any view of a block would keep all its ratings in memory a second time.
    users = [(pa.concat_arrays([block["user_ids"]]), block["user_hashes"].copy()) for block in shard.blocks]
    shard.blocks.clear()
    pa.default_memory_pool().release_unused()
    vectors, shared = yield from fit_shard(model, shard, profiles, setting, seed, links)
    starts = offsets_of(np.array([len(user_ids) for user_ids, _ in users]))
    for (user_ids, hashes), own in zip(users, map(slice, starts, starts[1:]), strict=False):
        history = {name: column for name, column in profiles.part(own)._asdict().items() if column is not None}
        blocks.append({"user_ids": user_ids, "user_hashes": hashes, "user_vectors": vectors[own], **history})
    return Outcome(shared, blocks)


def load_spaces(shipped: Mapping[str, Shipped]) -> Spaces:
    return {name: ItemVectors.from_arrays(space.load()) for name, space in shipped.items()}


def _carried(model: Model, earlier: Arrays, ids: pa.Array) -> Arrays:
    """From a stored model."""
    rated = positions(earlier["item_ids"].take(earlier["rated"]), ids)
    return {name: earlier[name] for name in (*model.carries, "scale")} | {"rated": rated}


def fit(
    workspace: Workspace, model: Model, ratings: Ratings, catalogue: Catalogue, content: Mapping[str, Shipped],
    earlier: Arrays | None = None, follows: Follows | None = None,
) -> Trained:  # fmt: skip
    carried = _carried(model, earlier, catalogue.ids) if earlier and model.carries else {}
    shipped, seed = workspace.ship({"ids": catalogue.ids} | carried), workspace.seed
    size, explicit, half_life = len(catalogue.ids), ratings.explicit, ratings.half_life

    def start(shard: Shard) -> Rounds:
        ids = (given := shipped.load()).pop("ids")
        return _train(model, shard, ids, Setting(size, explicit, load_spaces(content), half_life, given), seed)

    blocks, users = ratings.blocks, catalogue.user_count
    if follows and model.reads_links:
        blocks, users = with_links(workspace, blocks, follows), users + follows.followers
    blocks = cut_to_fit(workspace, blocks, users * model.user_width, FLOATS_A_BLOCK)
    return Trained(model, *train(workspace, blocks, start))
