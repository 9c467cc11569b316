"""Write the projection into docs/sizing.md, between its two markers."""

from pathlib import Path

from plotrec.pipeline.durations import Counts
from plotrec.pipeline.estimate import estimate
from plotrec.pipeline.loading import load_settings

PAGE = Path(__file__).parents[1] / "docs/sizing.md"
MARKER = "<!-- scripts/sizing_page.py writes this table. -->"
PLOT_BYTES = 600


def _counts(cores: int, items: int, rated_items: int, ratings: int, users: int, lists: int) -> Counts:
    return Counts(cores, items, items, items * PLOT_BYTES, ratings, users, rated_items, items, lists)


CASES = {
    "500k items, 25M ratings": _counts(2, 500_000, 60_000, 25_000_000, 160_000, 160_000),
    "10M items, 1B ratings": _counts(64, 10_000_000, 1_000_000, 1_000_000_000, 20_000_000, 20_000_000),
    "The same, lists for a tenth": _counts(64, 10_000_000, 1_000_000, 1_000_000_000, 20_000_000, 2_000_000),
}


def table() -> str:
    settings = load_settings(None, {"out": "out", "items.path": "items", "ratings.path": "ratings"})
    columns = []
    for counts in CASES.values():
        found = estimate(counts, settings)
        given = {"Users": counts.users, "Rated items": counts.rated_items, "Cores": counts.cores}
        whole = given | {f"Rows of `{name}`": found.rows[name] for name in ("neighbours", "recommendations")}
        hours = {f"`{stage}`": own for stage, own in found.core_hours.items()} | {"all stages": found.total_core_hours}
        columns.append(
            {label: f"{number:,}" for label, number in whole.items()}
            | {f"Core-hours, {stage}": f"{own:,.3f}" for stage, own in hours.items()}
            | {"GiB, driver": f"{found.driver_gib:.1f}", "GiB, each executor core": f"{found.core_gib:.1f}"}
        )
    rows = [["Projection", *CASES], ["---", *["--:"] * len(CASES)]]
    rows += [[label, *(column[label] for column in columns)] for label in columns[0]]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def page() -> str:
    before, _, after = PAGE.read_text().split(MARKER)
    return f"{before}{MARKER}\n\n{table()}\n\n{MARKER}{after}"


if __name__ == "__main__":
    PAGE.write_text(page())
