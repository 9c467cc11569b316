"""The `plotrec` command. Each command imports what it needs, so that look-ups and --help do not wait for Spark."""

import sys
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from plotrec.cli import releases
from plotrec.cli.flags import (
    DEFAULT_OUT,
    Accept,
    Assignments,
    Candidates,
    Config,
    Corpus,
    Count,
    Events,
    Items,
    Links,
    Out,
    Ratings,
    Space,
    SummaryFile,
    Tables,
    path_option,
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


def _paths(**paths: str | None) -> dict[str, object]:
    return {f"{name}.path": path for name, path in paths.items()}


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

    flags = _paths(items=items, ratings=ratings, events=events, corpus=corpus, pairs=pairs, candidates=candidates)
    flags |= _paths(users=users, links=links) | {
        "out": out,
        "summary": summary,
        "dry_run": dry_run or None,
        "date": date,
    }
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

    flags = _paths(items=items, ratings=ratings, events=events, corpus=corpus, candidates=candidates)
    flags |= _paths(links=links, test=test, lists=lists)
    settings = load_settings(
        config, flags | {"out": out, "summary": summary, "evaluate.models": models}, assignments or []
    )
    if settings.dry_run:
        raise InputError("setting dry_run: only `plotrec run` has a dry run")
    if not settings.has_feedback:
        raise InputError("nothing to evaluate on: give --ratings or --events")
    print_evaluation(on_spark(settings, run_evaluation), segments)


@app.command()
def similar(
    title: Annotated[str, Argument(help="A title, spelt roughly, with its year if several films share it.")],
    out: Out = DEFAULT_OUT,
    count: Count = 10,
    space: Annotated[
        str | None, Option(help="A space, such as word2vec, lda or als; or all.", show_default="hybrid")
    ] = None,
    is_id: Annotated[bool, Option("--id", help="Take TITLE as an item_id.")] = False,
    is_word: Annotated[bool, Option("--word", help="Take TITLE as a word, and show the words nearest to it.")] = False,
) -> None:
    """Show the films nearest to one film."""
    from plotrec.cli import listing
    from plotrec.query import lookups

    if not is_word:
        return listing.print_similar(lookups.similar(lookups.LiveRelease(out), title, count, space, is_id))
    from plotrec.query.text_models import near_words

    stem, near = near_words(lookups.LiveRelease(out), title, count, space)
    listing.print_table([f"Near {stem}", "cosine"], [(word, f"{cosine:.3f}") for word, cosine in near])


@app.command()
def topics(out: Out = DEFAULT_OUT, space: Space = None) -> None:
    """Show each topic's top words and coherence, and the numbers of topics that were tried."""
    from plotrec.cli.listing import print_table
    from plotrec.query import text_models

    found = text_models.topics(text_models.LiveRelease(out), space)
    rows = [
        (str(place), f"{share:.1%}", f"{score:.1f}", " ".join(words)) for place, share, score, words in found.topics
    ]
    print_table([f"{found.space} topic", "share", "coherence", "top words"], rows)
    if trials := [(str(n), f"{c:.1f}", f"{p:.1f}", "chosen" * (n == len(rows))) for n, c, p in found.trials]:
        print()
        print_table(["topics tried", "mean coherence", "held-out perplexity", ""], trials)


@app.command()
def export_words(
    file: Annotated[Path, Argument(help="A new file: binary if its name has .bin, and text otherwise.")],
    out: Out = DEFAULT_OUT,
    space: Space = None,
) -> None:
    """Write the word vectors in word2vec's format, which gensim reads."""
    from plotrec.query import text_models

    print(f"Wrote {text_models.export_words(text_models.LiveRelease(out), file, space):,} word vectors to {file}")


@app.command()
def recommend(user: Annotated[str, Argument(help="A user_id.")], out: Out = DEFAULT_OUT, count: Count = 10) -> None:
    """Show a user's recommendations."""
    from plotrec.cli.listing import print_recommendations
    from plotrec.query import lookups

    print_recommendations(user, lookups.recommendations(lookups.LiveRelease(out), user, count))


for command in (releases.releases, releases.diff, releases.promote, releases.rollback):
    app.command()(command)


@app.command()
def demo(out: Annotated[str, Option(metavar="DIR", help="The folder for the Delta tables.")] = DEFAULT_OUT) -> None:
    """Run the whole job on 200 films that ship with plotrec, and show some results."""
    data = files("plotrec") / "demo"
    print("The demo's synopses are model-written and its ratings are simulated.", flush=True)
    run(out=out, items=f"file://{data / 'films.csv'}", ratings=f"file://{data / 'ratings.csv'}")
    for title in ("Toy Story", "Alien"):
        print(f'\n$ plotrec similar "{title}" --space word2vec -n 5')
        similar(title, out, count=5, space="word2vec")
    print("\n$ plotrec recommend 1 -n 5")
    recommend("1", out, count=5)


@app.command()
def jars(
    nlp: Annotated[bool, Option("--nlp", help="Include Spark NLP's jars.")] = False,
    s3: Annotated[bool, Option("--s3", help="Include Hadoop's jars for s3a:// paths.")] = False,
    copy_to: Annotated[Path | None, Option(metavar="DIR", help="Fill a folder for machines without a network.")] = None,
) -> None:
    """Fetch the jars that Spark needs, once, and print them as spark-submit's --jars wants them."""
    from plotrec.spark.jars import copy_jars, find_jars

    found = find_jars(nlp=nlp, s3=s3)
    print(",".join(map(str, copy_jars(found, copy_to) if copy_to else found)))


def main() -> None:
    try:
        app(prog_name="plotrec")
    except PlotrecError as error:
        print(f"plotrec: {without_secrets(str(error))}", file=sys.stderr)
        sys.exit(error.exit_status)
