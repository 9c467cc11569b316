"""Tables in a Markdown page, each between two markers, that are rewritten a row at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


@dataclass(frozen=True)
class Table:
    page: Path
    name: str
    header: Sequence[str]

    def put(self, key: str, cells: Sequence[str]) -> None:
        """Replace the row that has this key, or add one."""
        start, end, tag = f"<!-- {self.name} -->\n", f"<!-- /{self.name} -->", f"<!-- {key} -->"
        before, rest = self.page.read_text().split(start)
        table, after = rest.split(end)
        rows, new = table.strip().splitlines()[2:], _line([*cells[:-1], f"{cells[-1]} {tag}"])
        rows = [new if tag in row else row for row in rows] if tag in table else [*rows, new]
        lines = [_line(self.header), "|---" * len(self.header) + "|", *rows]
        self.page.write_text(before + start + "\n" + "\n".join(lines) + "\n\n" + end + after)
        print(_line(cells), flush=True)
