"""The commands that show and change which release is live."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from plotrec.cli.flags import DEFAULT_OUT, Accept, Assignments, Out, SummaryFile

_Config = Annotated[Path | None, Option(metavar="FILE", help="The run's settings, for its `out` and Spark settings.")]
_Out = Annotated[str | None, Option(metavar="DIR", envvar="PLOTREC_OUT", help="The folder that a run published to.")]
_Run = Annotated[str, Argument(help="A run_id, as `plotrec releases` shows it.")]


def releases(out: Out = DEFAULT_OUT) -> None:
    """List the releases, newest first."""
    from plotrec.cli.listing import print_table
    from plotrec.query.releases import list_releases

    rows = [
        (own.run_id, own.state, own.day, f"{own.published_at:%Y-%m-%d %H:%M}" if own.published_at else "", *own.figures)
        for own in list_releases(out)
    ]
    print_table(["run", "state", "for", "published (UTC)", "items", "ratings", "ndcg@10", "rmse"], rows)


def diff(run: _Run, out: Out = DEFAULT_OUT) -> None:
    """Show how a release differs from the live one, and what the gate said."""
    from plotrec.cli.listing import print_table
    from plotrec.query.releases import difference

    found = difference(out, run)
    print(f"Live: {found.live or 'none'}")
    print("\n".join(f"The gate objected: {own}" for own in found.objections) or "The gate had no objection.")
    for header, rows in found.tables:
        if rows:
            print()
            print_table(header, rows)


def _flags(config: Path | None, out: str | None, summary: Path | None) -> dict[str, object]:
    return {"out": out or (None if config else DEFAULT_OUT), "summary": summary}


def promote(
    run: _Run, out: _Out = None, accept: Accept = False, config: _Config = None, assignments: Assignments = None,
    summary: SummaryFile = None,
) -> None:  # fmt: skip
    """Publish a release that was held back."""
    from plotrec.cli.running import on_spark, print_outcome
    from plotrec.pipeline import releasing
    from plotrec.pipeline.loading import read_settings

    settings = read_settings(config, _flags(config, out, summary) | {"gate.accept": accept or None}, assignments or [])
    print_outcome(settings, on_spark(settings, partial(releasing.promote, run)))


def rollback(
    run: Annotated[str | None, Argument(help="A run_id.", show_default="the release before the live one")] = None,
    out: _Out = None,
    with_removed: Annotated[
        bool, Option("--with-removed", help="Also bring back users and items that have left the input since.")
    ] = False,
    config: _Config = None,
    assignments: Assignments = None,
    summary: SummaryFile = None,
) -> None:
    """Publish an earlier release again, with its models."""
    from plotrec.cli.running import on_spark, print_outcome
    from plotrec.pipeline import releasing
    from plotrec.pipeline.loading import read_settings

    settings = read_settings(config, _flags(config, out, summary), assignments or [])
    print_outcome(settings, on_spark(settings, partial(releasing.roll_back, run, with_removed)))
