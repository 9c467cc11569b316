"""Training in rounds: the one mechanism behind every distributed trainer.

A trainer is a generator that runs once for each shard. `total = yield part` ends a round: it gives every shard the
sum of all shards' parts. All rounds run inside one Spark stage whose tasks hold their shards in memory and exchange
directly, so a round costs about a millisecond plus its bytes. If a task is lost the stage starts again on the
executors that remain; trainers are deterministic, so the result is the same.
"""

import traceback
import uuid
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from plotrec import arrays
from plotrec.arrays import Arrays
from plotrec.errors import ClusterError
from plotrec.spark.blocks import SCHEMA, Blocks, block_row, read_blocks, route
from plotrec.spark.hub import Hub
from plotrec.spark.ring import Invitation, Ring
from plotrec.spark.slots import slots_of
from plotrec.spark.tasks import Batches, run_tasks
from plotrec.spark.workspace import Workspace

_ATTEMPTS = 4
Result = TypeVar("Result")


@dataclass(frozen=True)
class Shard:
    number: int
    count: int
    blocks: list[Arrays]
    advanced: Callable[[float], None]
    """Report the share of training that is done."""

    def share_of(self, count: int) -> slice:
        """This shard's part of some work that all could do."""
        return slice(count * self.number // self.count, count * (self.number + 1) // self.count)

    def during(self, start: float, end: float) -> "Shard":
        """For a trainer that is this stretch of the whole training."""
        return replace(self, advanced=lambda share: self.advanced(start + share * (end - start)))


@dataclass(frozen=True)
class Outcome:
    shared: Arrays
    """The item-sized result, for the driver. Shard 0's is taken."""
    blocks: list[Arrays] = field(default_factory=list)
    """Nothing, or one result for each of the shard's blocks; these stay distributed."""


Rounds = Generator[np.ndarray, np.ndarray, Outcome]
"""A yielded part may be overwritten, and a total must be read, not changed, and only until the next yield."""
Trainer = Callable[[Shard], Rounds]


def run_in_step(
    trainers: list[Generator[np.ndarray, np.ndarray, Result]], sum_across_tasks: Callable[[np.ndarray], None]
) -> list[Result]:
    """Run one task's shards to their end, a round at a time."""
    total = None
    while True:
        parts, outcomes = [], []
        for trainer in trainers:
            try:
                parts.append(next(trainer) if total is None else trainer.send(total))
            except StopIteration as end:
                outcomes.append(end.value)
        if outcomes:
            assert not parts, "every shard must take the same number of rounds"
            return outcomes
        # Other shards read the total while the first is already filling its next part, so they cannot be one array.
        total = parts[0] if len(parts) == 1 else parts[0] + parts[1]
        for part in parts[2:]:
            total += part
        sum_across_tasks(total)


def gather(shard: Shard, part: np.ndarray) -> Generator[np.ndarray, np.ndarray, np.ndarray]:
    """Every shard's part, end to end."""
    starts = arrays.offsets_of((yield len(part) * (np.arange(shard.count) == shard.number)))
    whole = np.zeros(starts[-1], part.dtype)
    whole[starts[shard.number] : starts[shard.number + 1]] = part
    return (yield whole).copy()


def share_out(shard: Shard, jobs: list[Callable[[], Arrays]]) -> Generator[np.ndarray, np.ndarray, list[Arrays]]:
    """Have one shard do each job, and give every shard the results."""
    own = {at: arrays.encode(job()) for at, job in enumerate(jobs) if at % shard.count == shard.number}
    results = []
    for at in range(len(jobs)):
        content = yield from gather(shard, np.frombuffer(own.pop(at, b""), np.uint8))
        results.append(arrays.decode(pa.py_buffer(content)))
    return results


def _task(trainer: Trainer, shards: int, invitation: Invitation, rank: int, batches: Batches) -> Batches:
    with closing(Ring(invitation, rank)) as ring:
        blocks = dict(read_blocks(batches))
        owned = {shard: sorted(n for n in blocks if n % shards == shard) for shard in range(rank, shards, ring.size)}

        def start(shard: int) -> Rounds:
            report = (lambda share: ring.driver.send(progress=share)) if shard == 0 else (lambda share: None)
            return trainer(Shard(shard, shards, [blocks.pop(number) for number in owned[shard]], report))

        try:
            outcomes = run_in_step([start(shard) for shard in owned], ring.sum)
        except Exception as error:
            if not isinstance(error, OSError):
                ring.driver.send(bug=traceback.format_exc())
                with suppress(OSError):
                    ring.driver.receive()  # stay until the driver knows, or it might hear of a lost task first
            raise
        if rank == 0:
            ring.driver.send(shared=True)
            ring.driver.send_bytes(arrays.encode(outcomes[0].shared))
        ring.driver.send(done=True)
        ring.driver.receive()
    for numbers, outcome in zip(owned.values(), outcomes, strict=True):
        yield from map(block_row, numbers, outcome.blocks)


def _attempt(workspace: Workspace, data: Blocks, trainer: Trainer, hub: Hub, tag: str) -> Blocks:
    context, shards, invitation = workspace.spark.sparkContext, data.layout.shards, hub.invitation
    routed = route(data.frame, F.col("block") % shards % invitation.tasks, invitation.tasks)
    frame = run_tasks(routed, lambda rank, batches: _task(trainer, shards, invitation, rank, batches), SCHEMA)
    hub.start()
    context.addJobTag(tag)
    try:
        return Blocks(frame, data.layout).kept(workspace)
    finally:
        context.removeJobTag(tag)
        hub.stop()


def train(workspace: Workspace, data: Blocks, trainer: Trainer) -> tuple[Arrays, Blocks]:
    """Run the trainer over every shard. Returns its shared result and its result blocks."""
    context, most_tasks = workspace.spark.sparkContext, data.layout.shards
    host = context.getConf().get("spark.driver.host") or "localhost"
    bind = context.getConf().get("spark.driver.bindAddress", host)
    slots = slots_of(context)
    for _ in range(_ATTEMPTS):
        with slots.reserve(most_tasks) as tasks:
            abort = partial(context.cancelJobsWithTag, tag := uuid.uuid4().hex)
            hub = Hub(host, bind, workspace.port, tasks, workspace.progress.advanced, abort, slots.existing)
            try:
                blocks = _attempt(workspace, data, trainer, hub, tag)
            except Exception as error:
                if hub.bug:
                    raise RuntimeError(f"training failed on an executor:\n{hub.bug}") from None
                if not hub.trouble:
                    raise error
            else:
                assert hub.shared is not None
                return hub.shared, blocks
        if isinstance(hub.trouble, TimeoutError):  # other work holds the rest of the slots
            most_tasks = len(hub.arrivals) or 1
        workspace.progress.note(f"training stopped because {hub.trouble}")
    raise ClusterError(f"training failed {_ATTEMPTS} times, last because {hub.trouble}; see the executors' logs")
