"""A turn at the output: take the lock, finish what the last holder left, and record how it went."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime

from pyspark.sql import SparkSession

from plotrec.errors import BusyError, GateError, InputError
from plotrec.pipeline.attempt import describe
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.summary import Summary
from plotrec.progress import Progress
from plotrec.store.journal import Row, leave_note, log_attempt
from plotrec.store.lock import Lock
from plotrec.store.output import Output
from plotrec.store.publisher import Publisher

_DIED = "the driver died, or lost its lock, before it could say how the run ended"


def _row(summary: Summary, started: datetime, retry_may_help: bool) -> Row:
    return summary.run_id, started, datetime.now(UTC), summary.status, summary.reason, retry_may_help, summary.as_json()


def _fail(summary: Summary, error: BaseException) -> bool:
    """Returns whether a retry may help."""
    summary.status = "busy" if isinstance(error, BusyError) else "stopped" if isinstance(error, GateError) else "failed"
    summary.reason = describe(error)
    return getattr(error, "retry_may_help", True)


@contextmanager
def _holding(output: Output, settings: Settings, summary: Summary, started: datetime) -> Iterator[Lock]:
    try:
        with closing(Lock(output.private / "lock", summary.run_id, settings.cluster.lock_seconds)) as lock:
            try:
                yield lock
            except Exception:
                with suppress(OSError):
                    lock.check()  # whoever took over has deleted this run's files, which can fail it in any way
                raise
    except BusyError as error:
        row = _row(summary, started, _fail(summary, error))
        with suppress(Exception):
            summary.save(settings.summary)
            leave_note(output, row, is_final=True)
        raise


@contextmanager
def turn(spark: SparkSession, settings: Settings, summary: Summary, progress: Progress) -> Iterator[Publisher]:
    """Bad input to a first run leaves nothing in the output folder."""
    output, started = Output.at(spark, settings.out), datetime.now(UTC)
    existed, is_refused = output.folder.exists(), False
    try:
        with _holding(output, settings, summary, started) as lock:
            try:
                leave_note(output, (summary.run_id, started, None, "failed", _DIED, True, None), is_final=False)
                publisher = Publisher(output, lock)
                if repaired := publisher.repair():
                    progress.note(f"finished publishing run {repaired}, which was interrupted")
                yield publisher
            except BaseException as error:
                row = _row(summary, started, _fail(summary, error))
                with suppress(Exception):  # the first error is the one to report
                    lock.check()
                    if is_refused := isinstance(error, InputError) and not output.is_claimed():
                        for name in ("stages", "attempts"):
                            (output.private / name).delete()
                    else:
                        summary.save(settings.summary)
                        output.claim()
                        log_attempt(output, row)
                raise
            summary.save(settings.summary)
            if lock.is_held():
                log_attempt(output, _row(summary, started, retry_may_help=False))
                output.register(settings.out)
    finally:
        if is_refused:
            with suppress(Exception):
                lock.remove()
                output.remove_traces(with_folder=not existed)
