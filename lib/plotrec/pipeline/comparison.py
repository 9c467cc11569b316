"""Two releases' lists side by side, from the samples in their manifests."""

from collections.abc import Iterator
from dataclasses import dataclass

from plotrec.store.manifest import Manifest

_FEWEST_SHARED_LISTS = 30
_BEARING = ("seed", "top_k", "model", "text", "vectors", "models", "search", "rules")


def has_same_settings(one: dict[str, object], other: dict[str, object]) -> bool:
    """Of those that shape the results."""
    return all(one.get(name) == other.get(name) for name in _BEARING)


def served_model(release: Manifest) -> str:
    return release.settings["model"] or "blend"


@dataclass(frozen=True)
class Lists:
    """One stage's, in the live release and then in the other."""

    stage: str
    counts: tuple[int, int]
    titles: tuple[int, int] | None
    """How many different items the sampled lists that both have start with."""
    change: float | None
    """The share of those first entries that the same list did not have."""
    is_alike: bool
    """They answer the same question, so they should not differ much."""
    is_steady: bool


def _question(release: Manifest, stage: str) -> object:
    settings, given = release.settings, release.input_fingerprints
    kind = (
        settings["ratings"]["kind"],
        sorted(given.keys() - {"pairs", "links", "users", "exclusions"}),
        settings.get("rules"),
    )
    if stage.startswith("neighbours."):
        return kind, settings["text"], settings["vectors"].get(stage.partition(".")[2])
    return kind, served_model(release), given.get("candidates"), stage == "predict" and given.get("pairs")


def compare_lists(live: Manifest, other: Manifest) -> Iterator[Lists]:
    for name, stage in live.stages.items():
        if not (before := stage.facts.get("lists")):
            continue
        facts = other.stages[name].facts if name in other.stages else {}
        after = facts.get("lists", {"count": 0, "tops": {}})
        pairs = [
            (set(top), set(after["tops"][key])) for key, top in before["tops"].items() if top and after["tops"].get(key)
        ]
        titles = change = None
        if len(pairs) >= _FEWEST_SHARED_LISTS:
            earlier, later = (len(set().union(*side)) for side in zip(*pairs, strict=True))
            titles, change = (earlier, later), 1 - sum(len(a & b) / min(len(a), len(b)) for a, b in pairs) / len(pairs)
        is_alike = _question(live, name) == _question(other, name)
        if name not in other.stages or live.settings["top_k"] != other.settings["top_k"]:
            is_alike &= has_same_settings(live.settings, other.settings)
        is_steady = stage.facts.get("anchor") == facts.get("anchor")
        yield Lists(name, (before["count"], after["count"]), titles, change, is_alike, is_steady)
