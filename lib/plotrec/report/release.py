"""The page that a person checks in the morning."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from plotrec.report.charts import Chart, topic_charts
from plotrec.report.pages import page
from plotrec.report.topics import Topics
from plotrec.store.manifest import Manifest

Metrics = Mapping[str, float]
_MEASURES, _RIVALS = ("ndcg@10", "rmse"), ("model", "popularity")
_SERVING = {"recommend": "recommendations", "predict": "predictions"}
_MOST_RELEASES, _MOST_GENRES = 30, 7


def _trends(releases: list[Metrics]) -> list[Chart]:
    charts = []
    for measure in _MEASURES:
        keys = {name: f"{name}.{measure}" for name in _RIVALS}
        lines = {
            name: [(at + 1 - len(releases), own[key]) for at, own in enumerate(releases) if key in own]
            for name, key in keys.items()
        }
        if len(lines["model"]) > 1:
            charts.append(Chart.of(measure, "release (0 is this)", lines))
    return charts


def _sources(manifest: Manifest) -> dict[str, dict[str, float]]:
    stages = {table: manifest.stages[name] for name, table in _SERVING.items() if name in manifest.stages}
    counted = {table: own.facts["sources"] for table, own in stages.items()}
    return {
        table: {source: count / sum(own.values()) for source, count in own.items()}
        for table, own in counted.items()
        if any(own.values())
    }


def release_page(
    manifest: Manifest, summary: Mapping[str, Any], earlier: Mapping[str, Metrics], sample: Mapping[str, Any]
) -> str:
    """`earlier` has the metrics of the releases that stand, oldest first. A run stopped early has no sample."""
    own, releases = manifest.metrics, list(earlier.values())
    before, films = releases[-1] if releases else {}, sample.get("films", [])
    is_measure = ("newest.", "recall.", *(f"{name}." for name in _RIVALS))
    names = [name for name in dict.fromkeys([*own, *before]) if not name.startswith(is_measure)]
    topics = [Topics(**model) for model in sample.get("topics", [])]
    genres = Counter(film["genre"] for film in films if film["genre"] and "place" in film)
    return page(
        "release.html", manifest=manifest, summary=summary, own=own, before=before,
        before_id=next(reversed(list(earlier)), None),
        counts=[name for name in names if own.get(name) or before.get(name)],
        has_rejected=any(name.startswith("rejected.") for name in own),
        measures=[name for name in _MEASURES if f"model.{name}" in own],
        trends=_trends([*releases[-_MOST_RELEASES:], own]), sources=_sources(manifest),
        topics=topics, topic_charts=topic_charts(topics), films=films, spaces=sample.get("spaces", []),
        genres=[name for name, _ in genres.most_common(_MOST_GENRES)],
    )  # fmt: skip
