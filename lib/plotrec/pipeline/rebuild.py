"""When a night starts from nothing, and not from the live release."""

from datetime import date

from pydantic import Field

from plotrec.options import Options
from plotrec.store.manifest import Manifest


class RebuildOptions(Options):
    now: bool = False
    """Make this run a [full rebuild](nightly.md#incremental-nights)."""
    after_days: int = Field(14, ge=0)
    """Rebuild once the last full rebuild is this old. With 0, every run is one."""
    drift: float = Field(0.02, ge=0)
    """Rebuild once new and edited plots have brought this share of unknown words to the corpus."""
    changed: float = Field(0.25, ge=0)
    """Rebuild once this share of the plots has changed. The models of ratings start again when their count has."""

    def reason(self, live: Manifest | None, today: date) -> str | None:
        """One that is known before any text is read."""
        if not live or not live.rebuilt:
            return "there is no release to go on from"
        if self.now:
            return "it was asked for"
        age = abs((today - date.fromisoformat(live.rebuilt)).days)
        return f"the last one was {age} days ago" if age >= self.after_days else None

    def reason_in_texts(self, changed: float, drift: float) -> str | None:
        if changed > self.changed:
            return f"{changed:.0%} of the plots have changed since the last one"
        return f"the vocabulary has drifted by {drift:.1%}" if drift > self.drift else None
