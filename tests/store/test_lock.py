import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from plotrec.errors import BusyError
from plotrec.store.delta import commit
from plotrec.store.lock import Lock
from support import read


def test_of_many_at_once_exactly_one_gets_the_lock(workspace):
    def take(number):
        try:
            return Lock(workspace.folder, f"run{number}", 60)
        except BusyError:
            return None

    fences = []
    for _ in range(3):
        with ThreadPoolExecutor(8) as pool:
            (winner,) = filter(None, pool.map(take, range(8)))
        fences.append(winner.next_fence())
        winner.close()
    assert fences == sorted(set(fences))


def test_a_heartbeat_keeps_the_lock_and_silence_loses_it(workspace):
    with closing(Lock(workspace.folder, "first", 2)) as first:
        time.sleep(2.5)
        with pytest.raises(BusyError, match="run first on"):
            Lock(workspace.folder, "second", 2)
        first._stopped.set()
        time.sleep(2.5)
        second = Lock(workspace.folder, "second", 60)
        with pytest.raises(BusyError, match="taken over"):
            first.check()
    second.check()
    second.close()


def test_a_table_refuses_a_writer_that_checked_its_lock_too_early(spark, workspace):
    table = workspace.folder / "table"
    commit(spark.range(3), table, "overwrite", "newer", fence=20)
    with pytest.raises(BusyError, match="a later run"):
        commit(spark.range(1), table, "overwrite", "older", fence=10)
    assert len(read(str(workspace.folder), "table")) == 3
