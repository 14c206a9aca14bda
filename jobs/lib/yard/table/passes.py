"""Passes over blocks of rows, which lie on the executors or, when one small block holds them all, on the driver."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Generic, TypeVar

import numpy as np
from pyspark import RDD, StorageLevel

from yard import Array
from yard.run import lighten_tasks

_T = TypeVar("_T")
_Block = TypeVar("_Block")

_FAN_IN = 16


@dataclass(frozen=True)
class Blocks(Generic[_Block]):
    source: "RDD[_Block] | _Block"

    def map(self, change: Callable[[_Block], _T]) -> "Blocks[_T]":
        return Blocks(self.source.map(change) if isinstance(self.source, RDD) else change(self.source))

    def total(self, measure: Callable[[_Block], Array]) -> Array:
        """One pass: the sum of `measure` over the blocks."""
        return combined(self.source.map(measure), np.add) if isinstance(self.source, RDD) else measure(self.source)

    def keep(self) -> None:
        """Has the next pass cache the blocks, until `release`."""
        if isinstance(self.source, RDD):
            self.source.persist(StorageLevel.MEMORY_AND_DISK_DESER)

    def release(self) -> None:
        if isinstance(self.source, RDD):
            self.source.unpersist()


def combined(parts: "RDD[_T]", merge: Callable[[_T, _T], _T], most: int = _FAN_IN) -> _T:
    """Merges on the executors until at most `most` results are left for the driver, however many tasks there were."""

    def merged(values: Iterable[_T]) -> list[_T]:
        lighten_tasks()
        rest = iter(values)
        return [reduce(merge, rest, first) for first in rest]

    while (partitions := parts.getNumPartitions()) > most:
        parts = parts.mapPartitions(merged).repartition(math.ceil(partitions / _FAN_IN))
    return parts.mapPartitions(merged).reduce(merge)
