import pyarrow as pa
import pytest

from plotrec.errors import InputError
from plotrec.query.titles import best_matches

FILMS = [
    ("Toy Story 2 (1999)", 90), ("Toy Story (1995)", 10), ("Matrix, The (1999)", 5), ("Amélie", 5), ("Aliens", 9),
    ("Alien", 1), ("Heat (1972)", 1), ("Heat (1995)", 7), ("Star Wars: Episode IV - A New Hope (1977)", 9),
    ("Seven (Se7en) (1995)", 3), ("Blade Runner", 9), ("Blade Runner 2049", 1), ("1917", 1), ("Брат", 1), (None, 50),
    ("Schindler's List", 1), ("Dr. Strangelove or: How I Learned to Stop Worrying and Love the Bomb (1963)", 1),
]  # fmt: skip
ROWS = [*((f"Some story number {n}", 0) for n in range(3000)), *FILMS]
ITEMS = pa.Table.from_pylist(
    [{"item_id": str(n), "title": title, "year": None, "rating_count": count} for n, (title, count) in enumerate(ROWS)]
)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("toy story", "Toy Story (1995)"),
        ("Toy Stroy", "Toy Story (1995)"),
        ("TOY STORY 2", "Toy Story 2"),
        ("The Matrix", "Matrix"),
        ("amelie", "Amélie"),
        ("alien", "Alien"),
        ("Heat", "Heat (1995)"),
        ("Heat (1972)", "Heat (1972)"),
        ("heat 1972", "Heat (1972)"),
        ("star wars", "Star Wars"),
        ("se7en", "Seven"),
        ("Blade Runner 2049", "Blade Runner 2049"),
        ("1917", "1917"),
        ("брат", "Брат"),
        ("schindlers list", "Schindler"),
        ("dr strangelove", "Dr. Strangelove"),
    ],
)
def test_a_title_is_found_however_it_is_typed(typed, meant):
    title = best_matches(ITEMS, typed)[0]["title"]
    assert title.startswith(meant)
    assert title != "Aliens"


@pytest.mark.parametrize("typed", ["Zardoz", "", "???", "'; DROP TABLE t; --"])
def test_nothing_close_is_no_match(typed):
    with pytest.raises(InputError, match="no title"):
        best_matches(ITEMS, typed)
