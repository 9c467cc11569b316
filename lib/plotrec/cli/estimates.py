"""A dry run's estimate, for a terminal."""

from plotrec.cli.listing import print_table
from plotrec.pipeline.estimate import Estimate


def print_estimate(estimate: Estimate) -> None:
    print_table(["Table", "Rows, at most"], [(table, f"{rows:,}") for table, rows in estimate.rows.items()])
    print()
    hours = [(stage, "not measured" if own is None else f"{own:,.3f}") for stage, own in estimate.core_hours.items()]
    total = "at least " * (None in estimate.core_hours.values()) + f"{estimate.total_core_hours:,.3f}"
    print_table(["Stage", "Core-hours"], [*hours, ("all", total)])
    print()
    memory = [("driver", f"{estimate.driver_gib:.1f}"), ("each executor core", f"{estimate.core_gib:.1f}")]
    print_table(["Memory beside the JVM's heap", "GiB"], memory)
    print("\nThese are estimates. Nothing was trained or published.")
