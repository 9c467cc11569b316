"""An input's usable rows, and the verdict on the others."""

import time
from dataclasses import dataclass

from pyspark.sql import DataFrame, Observation, Row
from pyspark.sql import functions as F

from plotrec.errors import InputError
from plotrec.ingest.dates import DAY
from plotrec.ingest.encodings import location_of
from plotrec.ingest.opening import Opened
from plotrec.spark.workspace import Workspace


class UnusableRowsError(InputError):
    """More than an input may have. It carries them, as rows of the `rejected` table."""

    rejected: DataFrame | None = None


@dataclass(frozen=True)
class Verdict:
    rows: int
    fingerprint: str
    """Of the usable rows' content, whatever their order."""
    newest: float | None
    """The last time that is not in the future."""
    rejected_rows: int
    rejected: DataFrame | None


@dataclass(frozen=True)
class Checked:
    """Whichever job first computes `frame` also counts its rows, and `verify` then gives the verdict."""

    opened: Opened
    frame: DataFrame
    traced: DataFrame
    """Each row's `file`, `record`, `whole` text and `item_id`, any `reason` against it, and if that casts `doubt`."""
    observation: Observation

    @classmethod
    def of(cls, opened: Opened, typed: DataFrame, traced: DataFrame) -> "Checked":
        """`typed` has the chosen columns, then `usable`."""
        observation, digest, names = Observation(), F.col("digest"), typed.columns[:-1]
        totals = {
            "all": F.count("*"),
            "rows": F.count(digest),
            # In halves that average 0, because whole hashes would overflow, and decimals are slow.
            "high": F.sum(F.shiftright(digest, 32)),
            "low": F.sum(digest.bitwiseAND(2**32 - 1) - 2**31),
        }
        if "timestamp" in names:
            totals["newest"] = F.max(
                F.when(digest.isNotNull() & (F.col("timestamp") < time.time() + DAY), F.col("timestamp"))
            )
        rows = typed.withColumn("digest", F.when(F.col("usable"), F.xxhash64(*names)))
        rows = rows.observe(observation, *(total.alias(name) for name, total in totals.items()))
        return cls(opened, rows.where("usable").select(*names), traced, observation)

    def refusal(self, row: Row, cause: str) -> str:
        """The message about a row of `traced`, with its file and its line where those are known."""
        label = self.opened.label
        for file in (own for own in self.opened.text_files if own.location == location_of(own.location, row.file)):
            return str(file.refusal(label, file.line_of(row.whole) if row.whole else None, cause))
        return f"{label}: {cause}"

    def verify(self, workspace: Workspace) -> Verdict:
        seen, rejected = self.observation.get, None
        everything, rows, high, low = (seen.get(name) or 0 for name in ("all", "rows", "high", "low"))
        if bad := everything - rows:
            unusable = workspace.keep(self.traced.where("reason IS NOT NULL"))
            rejected = unusable.select(F.lit(self.opened.name).alias("input"), "file", "reason", "record")
            is_too_many = bad > self.opened.source.max_rejected * everything
            if example := unusable.where("doubt").first() or (is_too_many and unusable.first()):
                share = "" if example.doubt else f" ({bad:,} of {everything:,} rows are unusable; see max_rejected)"
                cause = " ".join(example.reason.split()) + share
                error = UnusableRowsError(self.refusal(example, cause))
                error.rejected = rejected
                raise error
        return Verdict(rows, f"{(high * 2**32 + low + rows * 2**31) % 2**64:016x}", seen.get("newest"), bad, rejected)
