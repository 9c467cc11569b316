"""The answers behind `plotrec releases` and `plotrec diff`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pyarrow.fs

from plotrec.errors import InputError
from plotrec.pipeline.comparison import compare_lists
from plotrec.query.release import LiveRelease, files_in, publications
from plotrec.report.pages import figure
from plotrec.store.history import History, Publication
from plotrec.store.manifest import MANIFEST, RUN_ID, Manifest
from plotrec.store.tables import PRIVATE_FOLDER

Table = tuple[Sequence[str], list[Sequence[str]]]
_EXAMPLES, _TITLES = 3, 3
_OF_ONE_RUN = ("summary", "publish", "date", "gate.accept", "rebuild.now")


def _manifests(out: str) -> dict[str, Manifest]:
    files = files_in(out)
    found = files.get_file_info(pyarrow.fs.FileSelector(f"{PRIVATE_FOLDER}/releases", allow_not_found=True))
    paths = [f"{own.path}/{MANIFEST}" for own in found if RUN_ID.fullmatch(own.base_name)]
    texts = (files.open_input_file(own.path).read() for own in files.get_file_info(paths) if own.is_file)
    return {own.run_id: own for own in map(Manifest.parse, texts)}


@dataclass(frozen=True)
class Listed:
    run_id: str
    state: str
    day: str
    published_at: datetime | None
    figures: list[str]


def list_releases(out: str) -> list[Listed]:
    rows, kept = publications(out)[::-1], _manifests(out)
    history = History([Publication(*(row[name] for name in Publication._fields)) for row in rows])
    last, standing, listed = {row["run_id"]: row for row in rows}, history.standing, []
    if not kept and not rows:
        raise InputError(f"no release in {out}: name the folder that `plotrec run` wrote with --out")
    for run_id in sorted({*kept, *filter(None, [history.live])}, reverse=True):
        row, own = last.get(run_id), kept.get(run_id)
        state = "live" if run_id == history.live else "earlier" if run_id in standing else "rolled back"
        state = state if row else "stopped by the gate" if own and own.objections else "held"
        metrics = own.metrics if own else dict(last[run_id]["metrics"])
        figures = [figure(metrics.get(name)) for name in ("items", "ratings", "model.ndcg@10", "model.rmse")]
        listed.append(Listed(run_id, state, own.day if own else "", row["published_at"] if row else None, figures))
    return listed


@dataclass(frozen=True)
class Difference:
    live: str | None
    objections: list[str]
    tables: list[Table]


def _flat(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        yield from _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]


def _examples(release: LiveRelease, live: Manifest, other: Manifest) -> list[Sequence[str]]:
    """The sampled lists that have changed most."""
    found = []
    for name in (name for name in other.stages if name in live.stages):
        before, after = (own.stages[name].facts.get("lists", {}).get("tops", {}) for own in (live, other))
        keys = [key for key in after if key in before and before[key][:_TITLES] != after[key][:_TITLES]]
        keys.sort(key=lambda key: len({*before[key]} & {*after[key]}))
        found += [(name, key, before[key][:_TITLES], after[key][:_TITLES]) for key in keys[:_EXAMPLES]]
    ids = sorted({item for _, key, *lists in found for own in ([key], *lists) for item in own})
    titles = {row["item_id"]: row["title"] for row in release.find("items", "item_id, title", "item_id", ids)}

    def named(*items: str) -> str:
        return ", ".join((titles.get(item) or f"item {item}")[:24] for item in items)

    return [
        (name, f"user {key}" if name == "recommend" else named(key), named(*a), named(*b)) for name, key, a, b in found
    ]


def difference(out: str, run_id: str) -> Difference:
    kept, release = _manifests(out), LiveRelease(out) if publications(out, "LIMIT 1") else None
    if not (other := kept.get(run_id)):
        raise InputError(f"{out} keeps no release {run_id!r}; `plotrec releases` lists them")
    live = kept.get(release.run_id if release else "") or Manifest("", other.settings, {}, {})
    before, after = (dict(_flat(own.settings)) for own in (live, other))
    changed = [name for name in after if name in before and before[name] != after[name] and name not in _OF_ONE_RUN]
    names = [
        name
        for name in live.metrics | other.metrics
        if not name.startswith("newest.") and not name.endswith((".low", ".high"))
    ]
    lists: list[Sequence[str]] = [
        (
            own.stage,
            *map(figure, (*own.counts, *(own.titles or (None, None)))),
            "" if own.change is None else f"{own.change:.0%}",
        )
        for own in compare_lists(live, other)
    ]
    tables: list[Table] = [
        (["setting", "live", run_id], [(name, str(before[name]), str(after[name])) for name in changed]),
        (
            ["figure", "live", run_id],
            [(name, *(figure(own.metrics.get(name)) for own in (live, other))) for name in names],
        ),
        (["lists", "live", "this run", "titles, live", "titles, this run", "top ten changed"], lists),
        (["most changed", "of", "live", "this run"], _examples(release, live, other) if release else []),
    ]
    return Difference(live.run_id, other.objections, tables)
