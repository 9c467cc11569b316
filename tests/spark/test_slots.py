import threading

import pytest

from plotrec.spark.slots import Slots, slots_asked_for
from plotrec.spark.tasks import run_numbered

DYNAMIC = "dynamicAllocation.enabled=true"


@pytest.mark.parametrize(
    ("settings", "slots"),
    [
        ("master=spark://m", None),
        ("master=spark://m cores.max=10 task.cpus=2", 5),
        ("master=spark://m cores.max=10 executor.cores=3 task.cpus=2", 3),
        (f"master=spark://m {DYNAMIC} dynamicAllocation.maxExecutors=2 executor.cores=4 cores.max=16", 8),
        (f"master=spark://m {DYNAMIC} dynamicAllocation.maxExecutors=2", None),
        ("master=yarn", 2),
        ("master=yarn executor.instances=3 executor.cores=5 task.cpus=2", 6),
        (f"master=k8s://m {DYNAMIC} executor.instances=3", None),
        (f"master=k8s://m {DYNAMIC} dynamicAllocation.maxExecutors=5 executor.cores=2", 10),
    ],
)
def test_the_slots_to_wait_for_follow_from_the_settings(settings, slots):
    assert slots_asked_for(dict(f"spark.{setting}".split("=") for setting in settings.split())) == slots


def test_trainings_side_by_side_never_hold_more_slots_than_exist(spark):
    slots, later = Slots(spark.sparkContext), []

    def reserve():
        with slots.reserve(8) as count:
            later.append(count)

    with slots.reserve(1) as first, slots.reserve(8) as second:
        (third := threading.Thread(target=reserve)).start()
        third.join(0.3)
        assert (first, second, later) == (1, 1, [])
    third.join()
    assert later in ([1], [2])


def test_a_tasks_libraries_use_one_thread(spark):
    def threads(_):
        import numba
        import pyarrow as pa
        from threadpoolctl import threadpool_info

        counts = [numba.config.NUMBA_NUM_THREADS, pa.cpu_count(), *(pool["num_threads"] for pool in threadpool_info())]
        yield pa.record_batch({"threads": counts})

    assert {row.threads for row in run_numbered(spark, 2, threads, "threads long").collect()} == {1}
