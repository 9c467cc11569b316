"""Lists and tables for a terminal."""

import re
from collections.abc import Sequence

from plotrec.query.lookups import Row, Similar

_MOST_NAMESAKES, _LIKED_SHOWN = 5, 2


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)  # users' text must not be able to drive the terminal


def _name(item: Row) -> str:
    title = item["title"] or f"item {item['item_id']}"
    return _printable(f"{title} ({item['year']})" if item["year"] and f"({item['year']}" not in title else title)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    lines = [[_printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def names(items: list[Row]) -> str:
    return "; ".join(map(_name, items))


def _reason(row: Row) -> str:
    liked = f"for {names(row['because'][:_LIKED_SHOWN])}" if row.get("because") else ""
    return "  ".join(filter(None, [row.get("source"), liked, _printable(row.get("words", ""))]))


def print_list(heading: str, rows: list[Row]) -> None:
    print(_printable(heading))
    width = max((len(_name(row)) for row in rows), default=0)
    for row in rows:
        print(f"{row['rank']:>4}  {_name(row):<{width}}  {row['score']:6.3f}  {_reason(row)}".rstrip())


def print_similar(similar: Similar) -> None:
    if not similar.by_space:
        print(f"{_name(similar.item)} has no neighbours: it has neither usable text nor ratings.")
    for space, rows in similar.by_space.items():
        print_list(f"Like {_name(similar.item)}, by {space}", rows)
    if similar.namesakes:
        others = (f"{_name(item)} is --id {item['item_id']!r}" for item in similar.namesakes[:_MOST_NAMESAKES])
        print(f"Other matches: {'; '.join(others)}")


def print_recommendations(user_id: str, rows: list[Row]) -> None:
    if not rows:
        print("This release has no recommendations: it was built without ratings.")
        return
    is_known = rows[0]["source"] != "popularity"
    print_list(f"For user {user_id}" if is_known else f"User {user_id} has no list, so these are the most liked", rows)
