"""The quality gate: reasons not to publish a release. It reads only manifests."""

import json
from collections.abc import Iterator

from pydantic import Field

from plotrec.options import Options
from plotrec.pipeline.comparison import compare_lists, has_same_settings, served_model
from plotrec.store.history import History
from plotrec.store.manifest import Manifest

_DAY = 86_400
_COUNTED = ("items", "ratings", "events", "links", "corpus", "known_users", "rated_items")
_LEAST_OF_POPULAR_NDCG, _MOST_OF_POPULAR_RMSE = 0.5, 1.15


def broken_tables(release: Manifest) -> Iterator[str]:
    """Nothing overrides these."""
    for name, stage in release.stages.items():
        if broken := stage.facts.get("lists", {}).get("broken"):
            yield f"{name} has {broken:,} lists with a score that is no number, a repeated item, or a wrong order"
        if name.startswith("neighbours.") and "lists" in stage.facts:
            vectors = release.stages[name.replace("neighbours.", "vectors.")].rows
            if stage.facts["lists"]["count"] > vectors:
                yield f"{name} has more lists than there are vectors"
    lists, predictions = release.rows("recommendations"), release.rows("predictions")
    if "predict" in release.stages and "pairs" not in release.input_fingerprints and lists != predictions:
        yield f"there are {predictions:,} predictions for {lists:,} recommendations"


def _feeds(release: Manifest) -> list[str]:
    return [name for name in ("ratings", "events") if name in release.input_fingerprints]


def _is_clearly_worse(
    metric: str, own: dict[str, float], name: str, other: dict[str, float], rival: str, ratio: float
) -> bool:
    """Past this ratio, and with 95% intervals that do not meet."""
    key, rival = f"{name}.{metric}", f"{rival}.{metric}"
    if key not in own or rival not in other:
        return False
    if metric == "rmse":
        return own[key] > ratio * other[rival] and own[f"{key}.low"] > other[f"{rival}.high"]
    return own[key] < ratio * other[rival] and own[f"{key}.high"] < other[f"{rival}.low"]


class GateOptions(Options):
    enabled: bool = True
    """Run the [quality gate](nightly.md#the-quality-gate). Broken tables are refused even without it."""
    accept: bool = False
    """Publish in spite of the gate's objections. It is meant for one run, as `--accept`."""
    max_age_days: float | None = Field(None, gt=0)
    """The newest rating, and the newest view, may be at most this old. Unset: any age."""
    max_drop: float = Field(0.2, ge=0, le=1)
    """The share by which an input's rows, the users, or the number of lists may fall."""
    max_collapse: float = Field(0.6, ge=0, le=1)
    """The share by which the number of different titles in the top tens may fall."""
    max_change: float = Field(0.8, ge=0, le=1)
    """The share of the top tens that may be new."""
    max_ndcg_loss: float = Field(0.25, ge=0, le=1)
    """The share by which NDCG@10 may fall."""
    max_rmse_rise: float = Field(0.05, ge=0)
    """The share by which RMSE may rise."""

    def _has_dropped(self, before: float, after: float) -> bool:
        return after < (1 - self.max_drop) * before

    def _on_input(self, release: Manifest, live: Manifest | None, history: History, now: float) -> Iterator[str]:
        metrics, given = release.metrics, release.input_fingerprints
        for name in _feeds(release) if self.max_age_days else ():
            if (newest := metrics.get(f"newest.{name}")) is None:
                yield f"{name} has no times, so gate.max_age_days cannot be checked"
            elif (age := (now - newest) / _DAY) > (self.max_age_days or 0):
                yield f"the newest row of {name} is {age:.1f} days old"
        if not live:
            return
        for name in _COUNTED:
            is_of_same_feeds = name in given or _feeds(release) == _feeds(live)
            if name in metrics and is_of_same_feeds and self._has_dropped(live.metrics.get(name, 0), metrics[name]):
                yield f"{name} fell from {live.metrics[name]:,.0f} to {metrics[name]:,.0f}"
        is_live_input = given == live.input_fingerprints
        for own in history.withdrawn:
            is_same_job = has_same_settings(json.loads(own.settings), release.settings)
            is_again = not is_live_input or (is_same_job and not has_same_settings(live.settings, release.settings))
            if own.input_fingerprints == given and is_again:
                yield f"this is the input of run {own.run_id}, which was rolled back"
                break

    def _on_accuracy(self, release: Manifest, live: Manifest | None) -> Iterator[str]:
        own = release.metrics
        rivals = [("popularity's", own, "popularity", _LEAST_OF_POPULAR_NDCG, _MOST_OF_POPULAR_RMSE)]
        if live and (_feeds(live), served_model(live)) == (_feeds(release), served_model(release)):
            rivals.append(("the live release's", live.metrics, "model", 1 - self.max_ndcg_loss, 1 + self.max_rmse_rise))
        for whose, theirs, name, *ratios in rivals:
            for metric, ratio in zip(("ndcg@10", "rmse"), ratios, strict=True):
                if _is_clearly_worse(metric, own, "model", theirs, name, ratio):
                    value, rival = own[f"model.{metric}"], theirs[f"{name}.{metric}"]
                    yield f"held-out {metric} is {value:.3f}, and {whose} is {rival:.3f}"

    def _on_lists(self, release: Manifest, live: Manifest) -> Iterator[str]:
        has_audience = "users" in release.input_fingerprints or release.settings["users"]["active_within_days"]
        for lists in (lists for lists in compare_lists(live, release) if lists.is_alike):
            if self._has_dropped(*lists.counts) and (lists.stage.startswith("neighbours.") or not has_audience):
                yield f"{lists.stage} fell from {lists.counts[0]:,} lists to {lists.counts[1]:,}"
            if lists.titles and lists.titles[1] < (1 - self.max_collapse) * lists.titles[0]:
                yield f"{lists.stage} collapsed from {lists.titles[0]:,} titles in a sample to {lists.titles[1]:,}"
            elif lists.change and lists.is_steady and lists.change > self.max_change:
                yield f"{lists.change:.0%} of the top entries of {lists.stage} changed"

    def objections(self, release: Manifest, live: Manifest | None, history: History, now: float) -> list[str]:
        """For a release that has no stages yet, those to its input."""
        if not self.enabled:
            return []
        lists = self._on_lists(release, live) if live and release.stages else ()
        return [*self._on_input(release, live, history, now), *self._on_accuracy(release, live), *lists]
