"""An evaluation as tables for a terminal."""

from plotrec.cli.listing import print_table
from plotrec.evaluation.tallies import SEGMENTS, Estimate
from plotrec.pipeline.evaluate import Evaluation


def _cell(found: Estimate | None) -> str:
    if not found:
        return "-"
    interval = "" if found.high is None else f" ±{found.high - found.value:.4f}"
    return f"{found.value:.4f}{interval}" + " *" * (found.behind_best is False)


def print_evaluation(evaluation: Evaluation, by_segment: bool) -> None:
    metrics, results = evaluation.metrics, evaluation.results
    print(evaluation.method)
    print("± is a 95% interval over users; * marks the best, and any that cannot be told from it on the same users.")
    for segment in SEGMENTS if by_segment else SEGMENTS[:1]:
        rows = [[result.label, *(_cell(result.estimates.get((segment, m))) for m in metrics)] for result in results]
        if any(cell != "-" for row in rows for cell in row[1:]):
            print()
            print_table([segment if by_segment else "model", *map(str, metrics)], rows)
    for result in results:
        if result.searched:
            chosen = ", ".join(f"{name} = {result.settings[name]}" for name in result.searched)
            print(f"{result.label}: validation chose {chosen}" + " most often" * (evaluation.split.count > 1))
