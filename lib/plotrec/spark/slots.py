"""How many tasks can run at once: executors register late, are lost, and under dynamic allocation come and go."""

import re
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache

from pyspark import SparkContext
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

_SLOTS_WITHOUT_A_LIMIT = 64
_SETTLED_SECONDS = 3.0
_POLL_SECONDS = 0.1


def _is_dynamic(conf: Mapping[str, str]) -> bool:
    return conf.get("spark.dynamicAllocation.enabled", "").lower() == "true"


def slots_asked_for(conf: Mapping[str, str]) -> int | None:
    """None where the application takes whatever the cluster has."""
    task_cores, cores = int(conf.get("spark.task.cpus", 1)), int(conf.get("spark.executor.cores", 0))
    limit = conf.get("spark.dynamicAllocation.maxExecutors") if _is_dynamic(conf) else None
    if not re.match("spark:|local-cluster", conf["spark.master"]):
        limit = limit if _is_dynamic(conf) else conf.get("spark.executor.instances", "2")
        return int(limit) * max(1, cores // task_cores) if limit else None
    # A standalone executor without a size takes a whole worker.
    totals = [int(conf.get("spark.cores.max", 0)), int(limit or 0) * cores]
    if not (total := min(filter(None, totals), default=0)):
        return None
    return total // cores * (cores // task_cores) if cores else total // task_cores


class Slots:
    """One application's task slots."""

    def __init__(self, context: SparkContext) -> None:
        self._context, self._conf = context, dict(context.getConf().getAll())
        self._is_local = context._jsc.sc().isLocal()
        patience = self._conf.get("spark.scheduler.maxRegisteredResourcesWaitingTime", "30s")
        self._patience = context._jvm.org.apache.spark.util.Utils.timeStringAsMs(patience) / 1000  # type: ignore[union-attr]
        self._most = self._reserved = 0
        self._changed = threading.Condition()

    def existing(self) -> int:
        context = self._context._jsc.sc()
        return context.maxNumConcurrentTasks(context.resourceProfileManager().defaultResourceProfile())

    def _wait_for(self, wanted: int | None) -> None:
        """Until there are so many, or no executor has come for a while."""
        count, since = self.existing(), time.monotonic()
        while not wanted or count < wanted:
            if time.monotonic() - since > (_SETTLED_SECONDS if count and not wanted else self._patience):
                return
            time.sleep(_POLL_SECONDS)
            if (now := self.existing()) > count:
                count, since = now, time.monotonic()

    def _summon(self, wanted: int) -> None:
        """Dynamic allocation adds executors only for tasks that are queueing, so queue some that do nothing."""
        if self.existing() >= wanted:
            return
        tag = uuid.uuid4().hex

        def queue() -> None:
            self._context.addJobTag(tag)
            self._context.setInterruptOnCancel(True)
            sleep = F.java_method(F.lit("java.lang.Thread"), F.lit("sleep"), F.lit(3_600_000).cast("long"))
            with suppress(Exception):  # it ends by being cancelled
                SparkSession(self._context).range(wanted, numPartitions=wanted).select(sleep).collect()

        (thread := threading.Thread(target=queue, daemon=True)).start()
        try:
            self._wait_for(wanted)
        finally:
            while thread.is_alive():  # the job may not have reached the scheduler yet
                self._context.cancelJobsWithTag(tag)
                thread.join(_POLL_SECONDS)

    def granted(self) -> int:
        """The most that the cluster has given. It never falls, so losing an executor changes no shard count."""
        with self._changed:
            if not self._most and not self._is_local:
                if _is_dynamic(self._conf):
                    self._summon(slots_asked_for(self._conf) or _SLOTS_WITHOUT_A_LIMIT)
                else:
                    self._wait_for(slots_asked_for(self._conf))
            self._most = max(self._most, self.existing(), 1)
            return self._most

    @contextmanager
    def reserve(self, wanted: int) -> Iterator[int]:
        """Up to `wanted` slots that exist now and that no other training holds, for tasks that must run together."""
        with self._changed:
            wanted = min(wanted, self.granted())
            if _is_dynamic(self._conf) and not self._is_local and not self._reserved:
                self._summon(wanted)
            while self._reserved and self.existing() <= self._reserved:
                self._changed.wait(1)
            count = max(1, min(wanted, self.existing() - self._reserved))
            self._reserved += count
        try:
            yield count
        finally:
            with self._changed:
                self._reserved -= count
                self._changed.notify_all()


slots_of = cache(Slots)
