"""The `plotrec` command. Each command imports what it needs, so that look-ups and --help do not wait for Spark."""

import sys
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from plotrec.errors import PlotrecError

app = typer.Typer(
    help="Turn film plots and ratings into Delta tables of similar films, recommendations and predicted ratings.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_DEFAULT_OUT = "plotrec-out"
Out = Annotated[str, Option(metavar="DIR", envvar="PLOTREC_OUT", help="The folder that a run published to.")]
Count = Annotated[int, Option("--count", "-n", min=1, help="How many to show.")]


def _input(columns: str) -> typer.models.OptionInfo:
    return Option(metavar="PATH", help=columns)


@app.command()
def run(
    config: Annotated[Path | None, Argument(help="Settings in TOML; flags override them.")] = None,
    out: Annotated[str | None, Option(metavar="DIR", help="The folder for the Delta tables.")] = None,
    items: Annotated[str | None, _input("item_id, title, plot; optional genres, year, director, cast, tags.")] = None,
    ratings: Annotated[str | None, _input("user_id, item_id; optional rating, timestamp.")] = None,
    corpus: Annotated[str | None, _input("plot: more texts, only for training text models.")] = None,
    pairs: Annotated[str | None, _input("user_id, item_id to predict; default: the recommended pairs.")] = None,
    candidates: Annotated[str | None, _input("item_id: recommend only these.")] = None,
    assignments: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting, in TOML.")] = None,
    summary: Annotated[Path | None, Option(metavar="FILE", help="Write the run summary here, as JSON.")] = None,
) -> None:
    """Train on the inputs and publish the tables."""
    from plotrec.cli import running
    from plotrec.pipeline.settings import load_settings

    paths = {"items": items, "ratings": ratings, "corpus": corpus, "pairs": pairs, "candidates": candidates}
    flags = {"out": out, "summary": summary} | {f"{name}.path": path for name, path in paths.items()}
    running.run(load_settings(config, flags, assignments or []))


@app.command()
def similar(
    title: Annotated[str, Argument(help="A title, spelt roughly, with its year if several films share it.")],
    out: Out = _DEFAULT_OUT,
    count: Count = 10,
    space: Annotated[str | None, Option(help="Show only this space, such as word2vec, lda or als.")] = None,
    is_id: Annotated[bool, Option("--id", help="Take TITLE as an item_id.")] = False,
) -> None:
    """Show the films nearest to one film."""
    from plotrec.cli.listing import print_similar
    from plotrec.query import lookups

    print_similar(lookups.similar(lookups.LiveRelease(out), title, count, space, is_id))


@app.command()
def recommend(user: Annotated[str, Argument(help="A user_id.")], out: Out = _DEFAULT_OUT, count: Count = 10) -> None:
    """Show a user's recommendations."""
    from plotrec.cli.listing import print_recommendations
    from plotrec.query import lookups

    print_recommendations(user, lookups.recommendations(lookups.LiveRelease(out), user, count))


@app.command()
def demo(out: Annotated[str, Option(metavar="DIR", help="The folder for the Delta tables.")] = _DEFAULT_OUT) -> None:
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
    copy_to: Annotated[Path | None, Option(metavar="DIR", help="Fill a folder for machines without a network.")] = None,
) -> None:
    """Fetch the jars that Spark needs, once, and print them as spark-submit's --jars wants them."""
    from plotrec.spark.jars import copy_jars, find_jars

    found = find_jars(nlp=nlp)
    print(",".join(map(str, copy_jars(found, copy_to) if copy_to else found)))


def main() -> None:
    try:
        app(prog_name="plotrec")
    except PlotrecError as error:
        print(f"plotrec: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
