"""The columns of each input, and the names that people give them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

_IDS = {
    "user_id": ("user customerid memberid visitorid uid",),
    "item_id": ("movieid", "item movie filmid film artistid productid"),
}
_TIME = {"timestamp": ("time datetime date ts ratedat ratingdate watchedat viewedat createdat",)}
_PLOT = {"plot": ("overview synopsis plotsummary storyline", "description summary")}
PLOT_LANGUAGE = "plot_language"
"""A column called `language` is usually the one that the film is spoken in."""
AMOUNTS = "weight plays playcount"
"""Names for a `rating` column that say it holds amounts."""


@dataclass(frozen=True)
class Shape:
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    other_names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Groups of names, from the surest down. Two columns from one group are ambiguous."""
    may_lack_header: bool = True
    """Its columns are then in the order of `required` and `optional`."""

    def positions(self, column: str, header: Sequence[str], mapping: Mapping[str, str | int]) -> list[int]:
        """Where the header may have this column."""
        match mapping.get(column):
            case int(number):
                return [number - 1] if number <= len(header) else []
            case str(name):
                groups = [[bare(name)]] if name else []
            case _:
                groups = [[bare(column)], *map(str.split, {**_IDS, **self.other_names}.get(column, ()))]
        found = ([position for position, name in enumerate(header) if bare(name) in group] for group in groups)
        return next(filter(None, found), [])


def bare(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name.lower())


_ITEM_ID = {"item_id": (*_IDS["item_id"], "id")}
_RATINGS = Shape(("user_id", "item_id"), ("rating", "timestamp"), _TIME | {"rating": ("score stars", AMOUNTS)})
SHAPES = {
    "items": Shape(
        ("item_id", "title", "plot"),
        ("year", "genres", "director", "cast", "tags", "comments", PLOT_LANGUAGE),
        _PLOT | {
            "item_id": ("movieid", "filmid", "id"), "title": ("movietitle filmtitle", "name"),
            "year": ("releaseyear", "releasedate"), "genres": ("genre",), "director": ("directors",),
            "cast": ("actors",),
        },
        may_lack_header=False,
    ),
    "ratings": _RATINGS,
    "events": Shape(("user_id", "item_id", "timestamp"), ("weight",), _TIME),
    "links": Shape(
        ("user_id", "friend_id"),
        ("weight",),
        {
            "user_id": ("user follower followerid truster trusterid trustor trustorid source from",),
            "friend_id": ("friend follows followed followedid followee followeeid trustee trusteeid target to",),
            "weight": ("trust trustvalue",),
        },
    ),
    "corpus": Shape(("plot",), (), _PLOT, may_lack_header=False),
    "pairs": Shape(("user_id", "item_id"), ("timestamp",), _TIME),
    "candidates": Shape(("item_id",), (), _ITEM_ID),
    "deny": Shape(("item_id",), (), _ITEM_ID),
    "exclusions": Shape(("user_id", "item_id")),
    "users": Shape(("user_id",), (), {"user_id": (*_IDS["user_id"], "id")}),
    "test": _RATINGS,
    "lists": Shape(("user_id", "item_id", "rank")),
}  # fmt: skip
