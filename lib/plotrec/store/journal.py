"""A row in `runs` for every attempt.

Only the holder of the lock writes the table. An attempt that may die, or that does not get the lock, leaves a note,
and the next to finish takes it in.
"""

import json
from contextlib import suppress
from typing import Any

from pyspark.sql import functions as F

from plotrec.spark.files import Location
from plotrec.store.output import Output

Row = tuple[Any, ...]


def notes_folder(output: Output) -> Location:
    return output.private / "attempts"


def leave_note(output: Output, row: Row, is_final: bool) -> None:
    (notes_folder(output) / f"{row[0]}.{int(is_final)}.json").write_text(json.dumps(row, default=str))


def log_attempt(output: Output, own: Row) -> None:
    notes, others = notes_folder(output).children(), {}
    for note in notes:
        if note.name.endswith(".json") and not note.name.startswith(own[0]):
            with suppress(ValueError):
                row = json.loads(note.read_bytes())
                others[row[0]] = row
    if others and (runs := output.read("runs")):
        for (logged,) in runs.select("run_id").where(F.col("run_id").isin(*others)).distinct().collect():
            del others[logged]
    output.log("runs", *others.values(), own)
    for note in notes:
        if note.name.endswith(".json"):
            note.delete()
