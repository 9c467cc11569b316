"""Flags that several commands have."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

DEFAULT_OUT = "plotrec-out"
Out = Annotated[str, Option(metavar="DIR", envvar="PLOTREC_OUT", help="The folder that a run published to.")]
Count = Annotated[int, Option("--count", "-n", min=1, help="How many to show.")]


def path_option(columns: str) -> typer.models.OptionInfo:
    return Option(metavar="PATH", help=columns)


def paths(**given: str | None) -> dict[str, object]:
    return {f"{name}.path": path for name, path in given.items()}


Config = Annotated[Path | None, Argument(help="Settings in TOML; flags override them.")]
Tables = Annotated[str | None, Option(metavar="DIR", help="The folder for the Delta tables.")]
Items = Annotated[str | None, path_option("item_id, title, plot; optional genres, year, director, cast, tags.")]
Ratings = Annotated[str | None, path_option("user_id, item_id; optional rating, timestamp.")]
Events = Annotated[str | None, path_option("Views: user_id, item_id, timestamp; optional weight.")]
Links = Annotated[str | None, path_option("user_id, friend_id: who follows whom; optional weight.")]
Corpus = Annotated[str | None, path_option("plot: more texts, only for training text models.")]
Candidates = Annotated[str | None, path_option("item_id: recommend only these.")]
Deny = Annotated[str | None, path_option("item_id: never list these, not even as neighbours.")]
Assignments = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting, in TOML.")]
SummaryFile = Annotated[Path | None, Option(metavar="FILE", help="Write the run summary here, as JSON.")]
Space = Annotated[str | None, Option(help="Which space, where the release has several.")]
Accept = Annotated[bool, Option("--accept", help="Publish in spite of the quality gate's objections.")]
