"""Running the job from the command line: its session, its log file and its last words."""

import signal
import traceback
from collections.abc import Callable
from typing import TypeVar

from pyspark.sql import SparkSession

from plotrec.cli.progress import show_progress
from plotrec.errors import PlotrecError
from plotrec.pipeline.job import describe, run_job
from plotrec.pipeline.settings import Settings, without_passwords
from plotrec.pipeline.summary import new_run_id
from plotrec.progress import Progress
from plotrec.spark.jars import cache_folder
from plotrec.spark.session import is_submitted, start_session

Result = TypeVar("Result")


def on_spark(settings: Settings, job: Callable[[SparkSession, Settings, str, Progress], Result]) -> Result:
    run_id = new_run_id()
    log = settings.cluster.log or cache_folder() / "logs" / f"{run_id}.log"
    try:
        spark = start_session(settings.spark, settings.cluster.jars, log)
        signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGINT))  # a scheduler's stop tidies up like Ctrl-C
        with show_progress() as progress:
            return job(spark, settings, run_id, progress)
    except PlotrecError as error:
        raise type(error)(describe(error)) from None
    except Exception as error:
        if is_submitted():
            raise  # the cluster keeps the driver's output, and perhaps not its disk
        with log.open("a") as file:
            file.write(without_passwords(traceback.format_exc()))
        raise PlotrecError(f"{describe(error)} (see {log})") from None


def run(settings: Settings) -> None:
    summary = on_spark(settings, run_job)
    seconds = sum(stage.seconds for stage in summary.stages.values())
    print(without_passwords(f"Published run {summary.run_id} to {settings.out} in {seconds:.0f} s"))
