"""Finding the item that a person means by a title, however they typed it."""

import re
import unicodedata
from typing import Any

import pyarrow as pa
from rapidfuzz import fuzz, process

from plotrec.errors import InputError

_ARTICLES = r"(?:the|an?|les?|la|l'|el|il|der|die|das)"
_SHORTLIST, _CLOSE_ENOUGH = 300, 75


def _plain(title: str) -> str:
    """Lower case, without accents, punctuation or the article, at whichever end that stood."""
    title = "".join(mark for mark in unicodedata.normalize("NFKD", title.lower()) if not unicodedata.combining(mark))
    title = re.sub(rf"^{_ARTICLES}(?:(?<=')|\s+)(?=\S)|, {_ARTICLES}$", "", title.strip()).replace("&", " and ")
    return " ".join(re.findall(r"\w+", title.replace("'", ""))) or title


def _names(title: str) -> list[str]:
    """A title without its year, and each of the names that MovieLens gives in brackets."""
    title = re.sub(r"(?<=.)\(\d{4}\)\s*$", "", title)
    return [_plain(name) for name in [title, *re.split(r"\((?:a\.k\.a\. )?|\)", title)] if name.strip()]


def _closeness(wanted: str, name: str) -> float:
    """An exact match, then the start of a longer title ("star wars"), then a near spelling or other whole words."""
    if wanted == name:
        return 100
    if f"{name} ".startswith(f"{wanted} "):
        return 95
    return max(min(fuzz.ratio(wanted, name), 94), 85 if f" {wanted} " in f" {name} " else 0)


def _shortlist(lowered_titles: list[str], wanted: str) -> list[int]:
    """The rows worth a close look: the shortest titles that hold the text, and those spelt most like it."""
    holding = [row for row, title in enumerate(lowered_titles) if wanted in title]
    holding.sort(key=lambda row: len(lowered_titles[row]))
    spelt_alike = process.extract(wanted, lowered_titles, scorer=fuzz.ratio, limit=_SHORTLIST)
    # A long title can hold the text with other punctuation, which only a comparison by words finds.
    words = sorted(wanted.split(), key=len)[-2:]
    worded = [row for row, title in enumerate(lowered_titles) if words[0] in title and words[-1] in title]
    return sorted({*holding[:_SHORTLIST], *worded[:_SHORTLIST], *(row for _, _, row in spelt_alike)})


def best_matches(items: pa.Table, text: str) -> list[dict[str, Any]]:
    """The items whose titles match equally best, most rated first. `items` has `title`, `year` and `rating_count`."""
    dated = re.fullmatch(r"(.*\S)\s+\(?((?:18|19|20)\d\d)\)?\s*", text)
    # The number may be a year, or part of the title as in "Blade Runner 2049".
    readings = [(_plain(text), None), *([(_plain(dated[1]), dated[2])] if dated else [])]
    titles = [(title or "").lower() for title in items["title"].to_pylist()]
    rows = _shortlist(titles, readings[-1][0]) if text.strip() else []

    def closeness(item: dict[str, Any]) -> float:
        title = item["title"] or ""
        return max(
            (
                _closeness(wanted, name) - (3 if year and year != str(item["year"]) and f"({year})" not in title else 0)
                for wanted, year in readings
                for name in _names(title)
            ),
            default=0,
        )

    scored = [(closeness(item), item) for row in rows for item in items.slice(row, 1).to_pylist()]
    best = max((score for score, _ in scored), default=0)
    if best < _CLOSE_ENOUGH:
        raise InputError(f"no title is like {text!r}")
    return sorted(
        (item for score, item in scored if score == best), key=lambda item: (-item["rating_count"], item["item_id"])
    )
