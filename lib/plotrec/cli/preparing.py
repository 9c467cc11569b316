"""The commands that get a machine and its data ready."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from plotrec.cli.flags import DEFAULT_OUT, Assignments, Config, Corpus, Events, Items, Links, Ratings, paths
from plotrec.errors import InputError, PlotrecError


def init(
    file: Annotated[Path, Argument(help="A new file for the settings.")] = Path("plotrec.toml"),
    out: Annotated[str, Option(metavar="DIR", help="The folder for the Delta tables.")] = DEFAULT_OUT,
    items: Items = None,
    ratings: Ratings = None,
    events: Events = None,
    links: Links = None,
    corpus: Corpus = None,
    assignments: Assignments = None,
) -> None:
    """Look at your files, and write a commented config for them."""
    from plotrec.cli.running import on_spark
    from plotrec.pipeline.first_config import first_config
    from plotrec.pipeline.loading import load_settings

    if file.exists() or not file.parent.is_dir():
        raise InputError(f"{file}: {'already exists' if file.exists() else 'its folder does not exist'}")
    flags = paths(items=items, ratings=ratings, events=events, links=links, corpus=corpus) | {"out": out}
    text = on_spark(load_settings(None, flags, assignments or []), first_config)
    with file.open("x", encoding="utf-8") as config:
        config.write(text)
    print(f"Wrote {file}. Next: plotrec run {file}")


def doctor(config: Config = None, assignments: Assignments = None) -> None:
    """Check Java, jars, versions, BLAS and the executors, and name each fix."""
    from plotrec.cli.checks import findings
    from plotrec.pipeline.loading import read_settings

    faults = 0
    for subject, found, is_fault in findings(
        read_settings(config, {"out": None if config else "."}, assignments or [])
    ):
        print(f"{'FIX' if is_fault else 'ok':<4}{subject:<10} {found}", flush=True)
        faults += is_fault
    if faults:
        raise PlotrecError(f"{faults} of the checks failed")


def fetch(
    name: Annotated[str, Argument(help="ml-100k, ml-1m, ml-10m, ml-25m or ml-32m.")],
    folder: Annotated[Path, Option("--to", metavar="DIR", help="Unpack it into a new folder in here.")] = Path(),
    mirror: Annotated[str | None, Option(metavar="URL", help="Another folder that has NAME.zip.")] = None,
) -> None:
    """Download a MovieLens data set from GroupLens, and check it."""
    from plotrec.cli.download import download

    items, ratings = download(name, folder, mirror)
    print(f"GroupLens's terms of use are in the README in {items.parent}. MovieLens has no plots.")
    print(f"Next: plotrec init --items {items} --ratings {ratings}")


def jars(
    nlp: Annotated[bool, Option("--nlp", help="Include Spark NLP's jars.")] = False,
    s3: Annotated[bool, Option("--s3", help="Include Hadoop's jars for s3a:// paths.")] = False,
    copy_to: Annotated[Path | None, Option(metavar="DIR", help="Fill a folder for machines without a network.")] = None,
) -> None:
    """Fetch the jars that Spark needs, once, and print them as spark-submit's --jars wants them."""
    from plotrec.spark.jars import copy_jars, find_jars

    found = find_jars(nlp=nlp, s3=s3)
    print(",".join(map(str, copy_jars(found, copy_to) if copy_to else found)))
