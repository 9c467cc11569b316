"""For Airflow 3. Its workers need `plotrec` on their PATH; on a cluster, call scripts/submit.sh in its place."""

import subprocess
from datetime import UTC, datetime, timedelta

from airflow.exceptions import AirflowFailException
from airflow.sdk import dag, task
from airflow.timetables.interval import CronDataIntervalTimetable

SETTINGS = "/etc/plotrec/nightly.toml"
STOPPED_BY_THE_GATE = 3


# With this timetable, the run at 03:00 has the day before as its `ds`.
@dag(
    schedule=CronDataIntervalTimetable("0 3 * * *", "UTC"),
    start_date=datetime(2027, 1, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,
)
def plotrec() -> None:
    @task(retries=2, retry_delay=timedelta(minutes=20), execution_timeout=timedelta(hours=6))
    def run(ds: str | None = None) -> None:
        day = ds or f"{datetime.now(UTC) - timedelta(days=1):%Y-%m-%d}"  # a run that is started by hand may have none
        result = subprocess.run(["plotrec", "run", SETTINGS, "--date", day])
        if result.returncode == STOPPED_BY_THE_GATE:
            raise AirflowFailException("The quality gate stopped the run, and a retry cannot help.")
        result.check_returncode()

    run()


plotrec()
