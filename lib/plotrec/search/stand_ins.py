"""Keeping items out of neighbour lists, though they have lists of their own.

Each item has a stand-in: itself, another listing of its film, or none. One that is not its own is searched under a
label that every query bars, and a query also bars its stand-in.
"""

from dataclasses import replace

import numpy as np

from plotrec.arrays import Arrays
from plotrec.search.dot import Barred
from plotrec.vectors.space import ItemVectors

STAND_INS = "stand_ins"
"""The part of a space that has their catalogue positions, or -1."""


def with_stand_ins(space: ItemVectors, stand_ins: np.ndarray) -> ItemVectors:
    return replace(space, parts=space.parts | {STAND_INS: stand_ins})


def stand_ins_of(space: ItemVectors) -> np.ndarray:
    return space.parts.get(STAND_INS, space.items)


def labelled(space: ItemVectors, order: np.ndarray, size: int) -> Arrays:
    """The space's `items` in this order, with their `labels` as candidates, for a catalogue of this size."""
    items, stand_ins = space.items[order], stand_ins_of(space)[order]
    return {"items": items, "labels": np.where(stand_ins == items, items, size), STAND_INS: stand_ins, "hidden": size}


def barred_for(content: Arrays, own: np.ndarray) -> Barred:
    """For these places in what `labelled` returned."""
    pairs = np.column_stack([content[STAND_INS][own], np.full(len(own), content["hidden"])])
    return Barred(2 * np.arange(len(own) + 1), pairs.ravel())
