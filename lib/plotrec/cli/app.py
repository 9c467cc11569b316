"""The `plotrec` command. Each command imports what it needs, so that look-ups and --help do not wait for Spark."""

import sys
from importlib.resources import files
from typing import Annotated

import typer
from typer import Option

from plotrec.cli import looking, preparing, releases
from plotrec.cli.flags import (
    DEFAULT_OUT,
    Accept,
    Assignments,
    Candidates,
    Config,
    Corpus,
    Deny,
    Events,
    Items,
    Links,
    Ratings,
    SummaryFile,
    Tables,
    path_option,
    paths,
)
from plotrec.errors import InputError, PlotrecError
from plotrec.redaction import without_secrets

app = typer.Typer(
    help="Turn film plots and ratings into Delta tables of similar films, recommendations and predicted ratings.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
def run(
    config: Config = None,
    out: Tables = None,
    items: Items = None,
    ratings: Ratings = None,
    events: Events = None,
    links: Links = None,
    corpus: Corpus = None,
    pairs: Annotated[
        str | None, path_option("user_id, item_id[, timestamp] to predict; default: those recommended.")
    ] = None,
    candidates: Candidates = None,
    deny: Deny = None,
    exclusions: Annotated[str | None, path_option("user_id, item_id: never recommend these pairs.")] = None,
    users: Annotated[str | None, path_option("user_id: only these get a list.")] = None,
    assignments: Assignments = None,
    summary: SummaryFile = None,
    date: Annotated[
        str | None, Option(metavar="YYYY-MM-DD", help="Fill {date} in paths, and leave out later ratings and views.")
    ] = None,
    rebuild: Annotated[bool, Option("--rebuild", help="Train everything from nothing.")] = False,
    no_publish: Annotated[bool, Option("--no-publish", help="Only build the release, to diff and promote.")] = False,
    accept: Accept = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only check the inputs, and estimate what a run takes.")] = False,
) -> None:
    """Train on the inputs and publish the tables."""
    from plotrec.cli import running
    from plotrec.pipeline.loading import load_settings

    flags = paths(items=items, ratings=ratings, events=events, corpus=corpus, pairs=pairs, candidates=candidates)
    flags |= paths(users=users, links=links, deny=deny, exclusions=exclusions)
    flags |= {"out": out, "summary": summary, "dry_run": dry_run or None, "date": date}
    flags |= {"rebuild.now": rebuild or None, "publish": False if no_publish else None, "gate.accept": accept or None}
    running.run(load_settings(config, flags, assignments or []))


@app.command()
def evaluate(
    config: Config = None,
    out: Tables = None,
    items: Items = None,
    ratings: Ratings = None,
    events: Events = None,
    links: Links = None,
    corpus: Corpus = None,
    candidates: Candidates = None,
    deny: Deny = None,
    test: Annotated[str | None, path_option("Like --ratings: your own held-out part, in place of a split.")] = None,
    lists: Annotated[
        str | None, path_option("user_id, item_id, rank: another system's lists, to judge on --test.")
    ] = None,
    models: Annotated[
        list[str] | None, Option("--model", metavar="NAME", help="A model to compare; repeat it.")
    ] = None,
    segments: Annotated[bool, Option("--segments", help="Break the results down by rating counts.")] = False,
    assignments: Assignments = None,
    summary: SummaryFile = None,
) -> None:
    """Compare models on the same held-out ratings."""
    from plotrec.cli.results import print_evaluation
    from plotrec.cli.running import on_spark
    from plotrec.pipeline.evaluate import run_evaluation
    from plotrec.pipeline.loading import load_settings

    flags = paths(items=items, ratings=ratings, events=events, corpus=corpus, candidates=candidates)
    flags |= paths(links=links, deny=deny, test=test, lists=lists)
    settings = load_settings(
        config, flags | {"out": out, "summary": summary, "evaluate.models": models}, assignments or []
    )
    if settings.dry_run:
        raise InputError("setting dry_run: only `plotrec run` has a dry run")
    if not settings.has_feedback:
        raise InputError("nothing to evaluate on: give --ratings or --events")
    print_evaluation(on_spark(settings, run_evaluation), segments)


@app.command()
def demo(out: Annotated[str, Option(metavar="DIR", help="The folder for the Delta tables.")] = DEFAULT_OUT) -> None:
    """Run the whole job on 200 films that ship with plotrec, and show some results."""
    data = files("plotrec") / "demo"
    print("The demo's synopses are model-written and its ratings are simulated.", flush=True)
    run(out=out, items=f"file://{data / 'films.csv'}", ratings=f"file://{data / 'ratings.csv'}")
    for title in ("Toy Story", "Alien"):
        print(f'\n$ plotrec similar "{title}" -n 5')
        looking.similar(title, out, count=5)
    print("\n$ plotrec recommend 1 -n 5")
    looking.recommend("1", out, count=5)


for command in (
    looking.similar, looking.recommend, looking.report, looking.topics, looking.export_words, releases.releases,
    releases.diff, releases.promote, releases.rollback, preparing.init, preparing.doctor, preparing.fetch,
    preparing.jars,
):  # fmt: skip
    app.command()(command)


def main() -> None:
    try:
        app(prog_name="plotrec")
    except PlotrecError as error:
        print(f"plotrec: {without_secrets(str(error))}", file=sys.stderr)
        sys.exit(error.exit_status)
