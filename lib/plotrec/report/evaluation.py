"""The page of an evaluation, with a plot wherever its results differ in one number."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

from plotrec.evaluation.metrics import Metric
from plotrec.evaluation.tallies import SEGMENTS, Estimate
from plotrec.report.charts import Chart, topic_charts
from plotrec.report.pages import page
from plotrec.report.topics import Topics

_PLOTTED_METRICS = 2


class Measured(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def settings(self) -> Mapping[str, Any]: ...
    @property
    def estimates(self) -> Mapping[tuple[str, Metric], Estimate]: ...


def _value(result: Measured, metric: Metric) -> float | None:
    found = result.estimates.get((SEGMENTS[0], metric))
    return found.value if found else None


def _series(results: Sequence[Measured]) -> dict[str, list[list[Measured]]]:
    """For each numeric setting, the runs of results that differ in nothing else."""
    found: dict[str, list[list[Measured]]] = defaultdict(list)
    for name in dict.fromkeys(name for result in results for name in result.settings):
        alike = defaultdict(list)
        for result in (own for own in results if type(own.settings.get(name)) in (int, float)):
            alike[repr({**result.settings, name: None})].append(result)
        found[name] += [run for run in alike.values() if len({own.settings[name] for own in run}) > 1]
    return {name: runs for name, runs in found.items() if runs}


def _name(run: Sequence[Measured], setting: str) -> str:
    return " ".join(word for word in run[0].label.split() if not word.startswith(f"{setting}="))


def _charts(results: Sequence[Measured], metrics: Sequence[Metric]) -> Iterator[Chart]:
    series = _series(results)
    kinds = {metric.name: [own for own in metrics if own.name == metric.name] for metric in metrics}
    for setting, runs in series.items():
        for metric, *_ in list(kinds.values())[:_PLOTTED_METRICS]:
            lines = {
                _name(run, setting): [
                    (own.settings[setting], y) for own in run if (y := _value(own, metric)) is not None
                ]
                for run in runs
            }
            if any(lines.values()):
                yield Chart.of(str(metric), setting, lines)
    later = {own.label for runs in series.values() for run in runs for own in run[1:]}
    for name, lengths in kinds.items():
        lines = {
            own.label: [(metric.k, y) for metric in lengths if (y := _value(own, metric)) is not None]
            for own in results
            if own.label not in later
        }
        if len(lengths) > 1 and any(lines.values()):
            yield Chart.of(name, "list length", lines)


def evaluation_page(
    summary: Mapping[str, Any], method: str, metrics: Sequence[Metric], results: Sequence[Measured],
    topics: Sequence[Topics],
) -> str:  # fmt: skip
    segments = [own for own in SEGMENTS if any(key[0] == own for result in results for key in result.estimates)]
    charts = [*_charts(results, metrics), *topic_charts(topics)]
    return page(
        "evaluation.html", summary=summary, method=method, metrics=metrics, results=results, segments=segments,
        charts=charts, topics=topics,
    )  # fmt: skip
