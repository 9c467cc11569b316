import os
import socket
import threading

import numpy as np
import pytest
from pyspark.sql import functions as F

from plotrec.spark import hub, rounds
from plotrec.spark.blocks import Blocks
from plotrec.spark.ring import Ring
from plotrec.spark.rounds import Outcome, train
from plotrec.spark.slots import Slots
from plotrec.spark.workspace import Layout


def numbers(workspace, count, layout):
    rows = workspace.spark.range(count)
    return Blocks.pack(rows, F.col("id"), layout, lambda table: {"values": table["id"].to_numpy()}).kept(workspace)


def summing(before=lambda shard: None):
    def trainer(shard):
        before(shard)
        total = (yield np.array([sum(block["values"].sum() for block in shard.blocks)])).copy()
        shards = yield np.ones(100_001, np.float32)
        return Outcome({"total": total, "shards": shards}, [{"shifted": b["values"] - total} for b in shard.blocks])

    return trainer


@pytest.mark.parametrize(("count", "layout"), [(100, Layout(1, 1)), (100, Layout(6, 3)), (3, Layout(8, 8))])
def test_every_shard_sees_the_sum_over_all_even_if_some_are_empty(workspace, count, layout):
    shared, blocks = train(workspace, numbers(workspace, count, layout), summing())
    assert shared["total"] == sum(range(count))
    assert (shared["shards"] == layout.shards).all()
    shifted = np.concatenate([block["shifted"] for block in blocks.collect(workspace)])
    assert sorted(shifted + sum(range(count))) == list(range(count))


def test_a_bug_in_a_trainer_is_reported_and_not_retried(workspace, tmp_path):
    def fail(shard):
        if shard.number == 1:
            (tmp_path / "attempts").open("a").write("x")
            raise ValueError("no such luck")

    with pytest.raises(RuntimeError, match="no such luck"):
        train(workspace, numbers(workspace, 10, Layout(2, 2)), summing(fail))
    assert (tmp_path / "attempts").read_text() == "x"


def test_training_starts_again_when_a_worker_dies(workspace, tmp_path):
    def die_once(shard):
        if shard.number == 1 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(9)

    shared, _ = train(workspace, numbers(workspace, 10, Layout(2, 2)), summing(die_once))
    assert shared["total"] == 45
    assert (tmp_path / "died").exists()


def test_training_goes_on_with_fewer_tasks_when_slots_are_taken(workspace, monkeypatch):
    monkeypatch.setattr(hub, "GATHER_SECONDS", 3)
    slots = Slots(workspace.spark.sparkContext)
    monkeypatch.setattr(slots, "existing", lambda: 3)  # the session has two
    monkeypatch.setattr(rounds, "slots_of", lambda context: slots)
    shared, _ = train(workspace, numbers(workspace, 10, Layout(3, 3)), summing())
    assert shared["total"] == 45


@pytest.mark.parametrize("length", [1, 7, 1_000_003])
def test_a_ring_of_five_sums_and_ignores_a_caller_without_the_secret(length):
    driver = hub.Hub("127.0.0.1", "127.0.0.1", 0, 5, lambda share: None, lambda: None, lambda: 5)
    driver.start()
    parts = np.random.default_rng(0).integers(100, size=(5, length))
    expected = parts.sum(axis=0)

    def member(rank):
        ring = Ring(driver.invitation, rank)
        ring.sum(parts[rank])
        ring.driver.send(done=True)
        ring.driver.receive()
        ring.close()

    with socket.create_connection(("127.0.0.1", driver.invitation.port)) as stranger:
        stranger.sendall(bytes(32))
        assert stranger.recv(1) == b""
    threads = [threading.Thread(target=member, args=[rank]) for rank in range(5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    driver.stop()
    assert driver.trouble is None
    assert (parts == expected).all()
