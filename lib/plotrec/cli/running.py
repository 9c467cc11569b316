"""Running the job from the command line: its session, its log file and its last words."""

import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import numpy as np
from pyspark.sql import SparkSession

from plotrec.cli.estimates import print_estimate
from plotrec.cli.progress import show_progress
from plotrec.errors import PlotrecError
from plotrec.kernels.documents import document_frequencies
from plotrec.pipeline.attempt import describe, redacted
from plotrec.pipeline.dry_run import dry_run
from plotrec.pipeline.job import run_job
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.summary import Summary, new_run_id
from plotrec.progress import Progress
from plotrec.spark.jars import cache_folder
from plotrec.spark.session import is_submitted, start_session
from plotrec.spark.tasks import run_numbered

Result = TypeVar("Result")


def _start_workers(spark: SparkSession) -> None:
    """Have the Python workers import their libraries while the driver is still looking at the input."""

    def load(_: int) -> list:
        import plotrec.pipeline.trials  # noqa: F401

        # numba sets itself up on a first call. Read-only arrays, as a block's are, need no kernel but the job's own.
        document_frequencies(np.frombuffer(bytes(8), np.int64), np.frombuffer(bytes(4), np.int32), 1)
        return []

    with suppress(Exception):  # whatever is wrong, the job itself will report
        run_numbered(spark, spark.sparkContext.defaultParallelism, load, "nothing int").collect()


def on_spark(settings: Settings, job: Callable[[SparkSession, Settings, str, Progress], Result]) -> Result:
    run_id = new_run_id()
    log = settings.cluster.log or cache_folder() / "logs" / f"{run_id}.log"
    try:
        paths = [settings.out, settings.cluster.work, *(source.path for source in settings.sources.values())]
        uses_s3 = any("s3a://" in (own or "") for own in paths)
        spark = start_session(settings.spark, settings.cluster.jars, log, uses_s3, settings.text.uses_nlp)
        signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGINT))  # a scheduler's stop tidies up like Ctrl-C
        threading.Thread(target=_start_workers, args=[spark], daemon=True).start()
        with show_progress() as progress:
            return job(spark, settings, run_id, progress)
    except PlotrecError as error:
        raise type(error)(describe(error)) from None
    except Exception as error:
        if is_submitted():  # the cluster keeps the driver's output, and perhaps not its disk
            print(redacted(traceback.format_exc()), file=sys.stderr)
            raise PlotrecError(describe(error)) from None
        with suppress(OSError), log.open("a") as file:
            file.write(redacted(traceback.format_exc()))
        raise PlotrecError(f"{describe(error)} (see {log})") from None


def run(settings: Settings) -> None:
    if settings.dry_run:
        return print_estimate(on_spark(settings, dry_run))
    print_outcome(settings, on_spark(settings, run_job))


def print_outcome(settings: Settings, summary: Summary) -> None:
    seconds = sum(stage.seconds for stage in summary.stages.values())
    for objection in summary.objections:
        print(f"Accepted: {objection}")
    words = {
        "published": f"Published run {summary.run_id} to {settings.out} in {seconds:.0f} s",
        "unchanged": f"Nothing to publish: {summary.reason}",
        "held": f"Built, but held back as {summary.reason}. See `plotrec diff {summary.run_id}`",
    }
    print(words.get(summary.status, f"In {settings.out}, {summary.reason}"))
    if summary.report:
        print(f"Report: {summary.report}")
