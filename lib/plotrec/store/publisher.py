"""Publishing a release to the tables, and finishing a publication that was cut short."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from plotrec.spark.files import Location
from plotrec.store.delta import commit, public_rows
from plotrec.store.history import History, Publication
from plotrec.store.lock import Lock
from plotrec.store.output import PUBLISHING, Output
from plotrec.store.release import Release
from plotrec.store.removed import Removed
from plotrec.store.tables import OPTIONAL_TABLES, PRIVATE_FOLDER, RELEASE_TABLES, RESULT_TABLES

_TABLES_AT_ONCE = 4  # much of a commit is planning on one driver thread


class Publisher:
    """For the holder of the lock.

    From before the first commit until after the last, a notice names the release, the number of publications before
    it, and any release that says who has been removed.
    """

    def __init__(self, output: Output, lock: Lock) -> None:
        self.output, self.lock, self.history = output, lock, output.history()

    def notices(self) -> list[Location]:
        """Oldest first. A driver that has lost the lock can leave one too."""
        return [file for file in self.output.private.children() if re.fullmatch(rf"{PUBLISHING}(-\d+)?", file.name)]

    def publish(self, release: Release, removed: Removed | None = None) -> int:
        """Returns the number of rows in the release."""
        self.lock.check()
        manifest, fence = release.manifest, self.lock.next_fence()
        for name in filter(manifest.has, OPTIONAL_TABLES):
            self.output.claim_later(name)
        lines = [
            manifest.run_id,
            str(len(self.history.publications)),
            removed.newest.manifest.run_id if removed else "",
        ]
        (notice := self.output.private / f"{PUBLISHING}-{fence}").write_text("\n".join(lines))
        self._commit_all(release, removed, fence)
        notice.delete()
        return sum(map(manifest.rows, RELEASE_TABLES))

    def _commit_all(self, release: Release, removed: Removed | None, fence: int) -> None:
        manifest, folder, earlier = release.manifest, self.output.folder, self.history.publications

        def overwrite(name: str) -> int:
            rows = public_rows(folder.spark.newSession(), release, name, removed)
            self.lock.check()
            return commit(rows, folder / name, "overwrite", manifest.run_id, fence)

        names = [*RESULT_TABLES, *sorted(self.output.later_tables() & {*OPTIONAL_TABLES})]
        with ThreadPoolExecutor(_TABLES_AT_ONCE) as pool:
            versions = dict(zip(names, pool.map(overwrite, names), strict=True))
        # Readers take the newest row, so it must be later than the last even if this machine's clock is behind.
        now = max([datetime.now(UTC), *(own.published_at + timedelta(milliseconds=1) for own in earlier[-1:])])
        models = {name: f"{PRIVATE_FOLDER}/{path}" for name, path in manifest.models.items()}
        fingerprints, settings = manifest.input_fingerprints, json.dumps(manifest.settings)
        self.lock.check()
        row = manifest.run_id, now, manifest.format_version, settings, fingerprints, manifest.metrics, models, versions
        self.output.log("releases", row, fence=fence)
        publication = Publication(manifest.run_id, now, versions, fingerprints, settings, manifest.metrics)
        self.history = History([*earlier, publication])

    def repair(self) -> str | None:
        """Finish an interrupted publication, whose release was complete before it began. Returns that run's id."""
        repaired = None
        for notice in reversed(self.notices()):
            run_id, *others = notice.read_bytes().decode().split("\n")
            count = len(self.history.publications)
            is_next = int(others[0]) == count if others else run_id not in self.history.runs  # format 1 has no count
            if is_next and (release := self.output.release(run_id)):
                newest = self.output.release(others[-1] if others else None)
                self._commit_all(release, Removed.between(release, newest) if newest else None, self.lock.next_fence())
                repaired = run_id
            self.lock.check()
            notice.delete()
        return repaired
