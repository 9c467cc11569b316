"""What every benchmark shares: timing, and the rows of the result table."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

Value = TypeVar("Value")
HEADER = "| Work | plotrec | Peer | Peer's time | Times faster | Quality: ours, theirs |\n|---|--:|---|--:|--:|---|"


@dataclass(frozen=True)
class Timed(Generic[Value]):
    seconds: float
    value: Value


def timed(work: Callable[[], Value]) -> Timed[Value]:
    start = time.perf_counter()
    value = work()
    return Timed(time.perf_counter() - start, value)


@dataclass(frozen=True)
class Comparison:
    work: str
    seconds: float
    peer: str
    peer_seconds: float
    quality: str

    def __str__(self) -> str:
        times = (
            f"{self.seconds:.1f} s | {self.peer} | {self.peer_seconds:.1f} s | {self.peer_seconds / self.seconds:.1f}"
        )
        return f"| {self.work} | {times} | {self.quality} |"
