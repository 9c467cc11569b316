"""What every benchmark shares: timing, checks of quality, and the rows of the speed table."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Generic, TypeVar

import numpy as np

Value = TypeVar("Value")
HEADER = ["Work", "plotrec", "Peer", "Peer's time", "Times faster", "Target", "Of sgemm peak", "Quality: ours, theirs"]


@dataclass(frozen=True)
class Timed(Generic[Value]):
    seconds: float
    value: Value


def timed(work: Callable[[], Value]) -> Timed[Value]:
    start = time.perf_counter()
    value = work()
    return Timed(time.perf_counter() - start, value)


@cache
def sgemm_peak() -> float:
    """Floating-point operations a second, on all cores."""
    matrix = np.random.default_rng(0).random((4096, 4096), np.float32)
    other, product = matrix.copy(), np.empty_like(matrix)
    return 2 * len(matrix) ** 3 / min(timed(lambda: np.matmul(matrix, other, out=product)).seconds for _ in range(8))


def verdict(target: str, is_met: bool) -> str:
    return f"{target}: {'met' if is_met else '**missed**'}"


def no_lower(measure: str, ours: float, theirs: float, slack: float) -> str:
    return f"{measure} {ours:.3f}, {theirs:.3f}" + ("" if ours >= theirs - slack else " (**ours is worse**)")


def no_higher(measure: str, ours: float, theirs: float, share: float) -> str:
    return f"{measure} {ours:.4g}, {theirs:.4g}" + ("" if ours <= theirs * (1 + share) else " (**ours is worse**)")


def agreeing(share: float, what: str, least: float = 0.9999) -> str:
    return f"{share:.2%} of {what}" + ("" if share >= least else " (**results differ**)")


@dataclass(frozen=True)
class Comparison:
    key: str
    """Which row of the table this replaces."""
    work: str
    seconds: float
    peer: str
    peer_seconds: float
    target: float | None
    quality: str
    operations: float = 0
    """Of the matrix product that scores every pair, where that is the limit."""

    def cells(self) -> list[str]:
        ours, target = [self.work, f"{self.seconds:.1f} s", self.peer], f"{self.target:g}" if self.target else ""
        ratio, shares = self.peer_seconds / self.seconds, ""
        if self.operations:
            shares = ", ".join(
                f"{self.operations / own / sgemm_peak():.0%}" for own in (self.seconds, self.peer_seconds)
            )
        target = verdict(target, ratio >= self.target) if self.target else ""
        return [*ours, f"{self.peer_seconds:.1f} s", f"{ratio:.2f}", target, shares, self.quality]
