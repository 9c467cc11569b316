"""Rows rounded to bytes, four to a lane, which a processor multiplies up to four times as fast as floats.

With x rounded to r, let e = x - r and m = (x + r) / 2. Then q . c = r_q . r_c + e_q . m_c + m_q . e_c. By the
Cauchy-Schwarz inequality, the last two terms and all dimensions not yet scored add at most slack(q) x slack(c), where
slack^2 = B |e|^2 + |m|^2 / B + |rest of x|^2, for any B. So a rounded score can rule a pair out with certainty.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from plotrec.kernels.jit import kernel
from plotrec.kernels.simd import FEATURES, LANES, VECTOR, aligned_zeros, call, intrinsic

_BITS = 32 * LANES
_IN_ONE_STEP = ("avx512vnni" if LANES == 16 else "avxvnni") in FEATURES
_IN_PAIRS = ("avx512bw" if LANES == 16 else "avx2") in FEATURES
PER_LANE = 4 if _IN_ONE_STEP or _IN_PAIRS else 1
"""Other processors keep the rounded values as floats."""
_QUERY_SHIFT = 128 if PER_LANE == 4 else 0  # the instructions take one side unsigned
_LARGEST_IN_QUERY = 127
_LARGEST_IN_CANDIDATE = 63 if _IN_PAIRS and not _IN_ONE_STEP else 127  # a pair of products must fit 16 bits
_BALANCE = 64.0  # B is best near |m| / |e|
_WIDEST_WITHOUT_OVERFLOW = 65_536

_BYTES, _HALVES, _WHOLES = (ir.VectorType(ir.IntType(size), _BITS // size) for size in (8, 16, 32))
_FOUR_PRODUCTS = f"llvm.x86.avx512.vpdpbusd.{_BITS}"
_TWO_PRODUCTS = "llvm.x86.avx512.pmaddubs.w.512" if LANES == 16 else "llvm.x86.avx2.pmadd.ub.sw"
_TWO_SUMS = "llvm.x86.avx512.pmaddw.d.512" if LANES == 16 else "llvm.x86.avx2.pmadd.wd"


@intrinsic
def add_products(_: Any, query: Any, candidate: Any, sums: Any) -> Any:
    """`sums` plus, in each lane, the dot product of what that lane holds on either side."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        register = arguments[0].type
        if PER_LANE == 1:
            return call(builder, f"llvm.fmuladd.v{LANES}f32", register, list(arguments))
        before = builder.bitcast(arguments[2], _WHOLES)
        if _IN_ONE_STEP:
            sides = [builder.bitcast(side, _WHOLES) for side in arguments[:2]]  # LLVM upgrades them if it wants bytes
            return builder.bitcast(call(builder, _FOUR_PRODUCTS, _WHOLES, [before, *sides]), register)
        pairs = call(builder, _TWO_PRODUCTS, _HALVES, [builder.bitcast(side, _BYTES) for side in arguments[:2]])
        return builder.bitcast(builder.add(before, call(builder, _TWO_SUMS, _WHOLES, [pairs, _HALVES(1)])), register)

    return VECTOR(VECTOR, VECTOR, VECTOR), generate


@intrinsic
def as_floats(_: Any, sums: Any) -> Any:
    """The values of sums from `add_products`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (register,) = arguments
        return register if PER_LANE == 1 else builder.sitofp(builder.bitcast(register, _WHOLES), register.type)

    return VECTOR(VECTOR), generate


class Rounded(NamedTuple):
    """Rows in bunches that lie side by side. The last row fills up the last bunch."""

    exact: np.ndarray
    lanes: np.ndarray
    """Bunch x step x row, with `PER_LANE` dimensions a step."""
    units: np.ndarray
    """What a rounded 1 is worth in each row."""
    slacks: np.ndarray
    """Bunch x stop x row. A query's is counted in its own unit."""
    corrections: np.ndarray
    """Bunch x stop x row: what undoes the shift of the queries in a candidate's sums."""


@kernel
def _round(
    rows: np.ndarray, stops: np.ndarray, largest: int, shift: int, values: np.ndarray, lanes: np.ndarray,
    units: np.ndarray, slacks: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    """`values` is scratch space for one row, of the type that lanes hold."""
    width, size, packed = rows.shape[1], lanes.shape[2], values.view(np.float32)
    scaled, whole = np.zeros(len(values), np.float32), np.zeros(len(values), np.float32)
    for place in range(len(units)):
        row, bunch, member, peak = rows[min(place, len(rows) - 1)], place // size, place % size, np.int32(0)
        for bits in row.view(np.int32):  # as integers, the search for the largest is vectorised
            peak = max(peak, np.int32(bits & 0x7FFFFFFF))
        units[place] = unit = np.float32(np.maximum(np.int32(peak).view(np.float32) / largest, 1e-18))
        for d in range(width):
            scaled[d] = row[d] / unit
            whole[d] = np.rint(scaled[d])
            values[d] = np.int32(whole[d]) + shift
        for step in range(len(packed)):
            lanes[bunch, step, member] = packed[step]
        length, start, known, running = np.float32(0), 0, np.float32(0), np.float32(0)
        for d in range(width):
            length += scaled[d] * scaled[d]
        rest = length + np.float32(width * 2.0**-20) * max(length, np.float32(largest**2))  # covers float32's errors
        for stretch, stop in enumerate(stops):
            for d in range(np.uint64(start), np.uint64(stop * PER_LANE)):
                error, middle = scaled[d] - whole[d], (scaled[d] + whole[d]) * np.float32(0.5)
                known += np.float32(_BALANCE) * error * error + middle * middle / np.float32(_BALANCE)
                rest -= scaled[d] * scaled[d]
                running += whole[d]
            slacks[bunch, stretch, member], sums[bunch, stretch, member] = np.sqrt(known + rest), running
            start = stop * PER_LANE


def _rounded(rows: np.ndarray, size: int, stops: np.ndarray, largest: int, shift: int) -> Rounded:
    exact, bunches, steps = np.ascontiguousarray(rows, np.float32).view(), -(-len(rows) // size), int(stops[-1])
    exact.flags.writeable = False  # as mapped rows are; numba would compile everything for each kind
    lanes = aligned_zeros(1, bunches * steps * size)[0, : bunches * steps * size].reshape(bunches, steps, size)
    units, (slacks, sums) = np.empty(bunches * size, np.float32), np.empty((2, bunches, len(stops), size), np.float32)
    values = np.zeros(steps * PER_LANE, np.int8 if PER_LANE == 4 else np.float32)
    _round(exact, stops, largest, shift, values, lanes, units, slacks, sums)
    return Rounded(exact, lanes, units, slacks, sums)


def round_queries(rows: np.ndarray, size: int, stops: np.ndarray) -> Rounded:
    """`stops` are numbers of steps, the last of which covers every dimension."""
    return _rounded(rows, size, stops, _LARGEST_IN_QUERY, _QUERY_SHIFT)


def round_candidates(rows: np.ndarray, size: int, stops: np.ndarray) -> Rounded:
    largest = _LARGEST_IN_CANDIDATE // -(-rows.shape[1] // _WIDEST_WITHOUT_OVERFLOW)
    rounded = _rounded(rows, size, stops, largest, 0)
    units = rounded.units.reshape(-1, 1, size)
    return rounded._replace(slacks=rounded.slacks * units, corrections=rounded.corrections * (-_QUERY_SHIFT * units))
