"""Finding the page that a run or an evaluation left."""

import pyarrow.fs

from plotrec.errors import InputError
from plotrec.query.release import files_in
from plotrec.store.manifest import RUN_ID
from plotrec.store.tables import PRIVATE_FOLDER, REPORTS, report_path


def report(out: str, run_id: str | None) -> tuple[str, bytes]:
    """That run's id and page; by default the newest."""
    files = files_in(out)
    folders = (
        pyarrow.fs.FileSelector(f"{PRIVATE_FOLDER}/{name}", allow_not_found=True) for name in ("releases", REPORTS)
    )
    names = (own.base_name.removesuffix(".html") for folder in folders for own in files.get_file_info(folder))
    for run in sorted((name for name in names if RUN_ID.fullmatch(name) and run_id in (None, name)), reverse=True):
        paths = [f"{PRIVATE_FOLDER}/{report_path(run, is_release)}" for is_release in (True, False)]
        for found in (own for own in files.get_file_info(paths) if own.is_file):
            return run, files.open_input_file(found.path).read()
    raise InputError(
        f"{out} has no report" + (f" of run {run_id!r}" if run_id else "; every run and evaluation leaves one")
    )
