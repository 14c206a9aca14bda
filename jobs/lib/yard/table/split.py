"""Holds rows out by their places, and samples the rest by their values. Tasks and retries make no difference."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b

import numpy as np
import pyarrow as pa

from yard import Array
from yard.table.blocks import ROW_BITS
from yard.table.reader import Report

MOST_CATEGORIES = 255

_SAMPLE_ROWS = 100_000
_SAMPLE_BYTES = 32 * 2**20


class Split:
    """A row is held out, with probability one tenth, by the seed, its file's number and its own number in the file."""

    def __init__(self, seed: int, reports: Sequence[Report]) -> None:
        """Without `reports` on pieces, places already count from the start of a file."""
        self._salt = np.uint64(_digest(str(seed)))
        self._shifts = np.zeros(len(reports), np.int64)
        before: dict[int, int] = {}
        for number, report in enumerate(reports):
            self._shifts[number] = ((report.file - number) << ROW_BITS) + before.get(report.file, 0)
            before[report.file] = before.get(report.file, 0) + report.rows

    def held_out(self, places: Array) -> Array:
        numbers = (places + self._shifts.take(places >> ROW_BITS) if len(self._shifts) else places).view(np.uint64)
        return _mixed(numbers * np.uint64(0x9E3779B97F4A7C15) + self._salt) < np.uint64(2**64 // 10)


@dataclass
class Sample:
    """What the driver needs to know of the training rows. Its size has a bound, whatever the input's."""

    table: pa.Table
    """The distinct rows with the lowest hashes."""
    hashes: Array = field(default_factory=lambda: np.zeros(0, np.uint64))
    weights: Array = field(default_factory=lambda: np.zeros(0))
    """How often each of them occurs."""
    rows: int = 0
    """Sampled or not."""
    categories: dict[str, set[str]] = field(default_factory=dict)
    """The values of each text column; collecting stops once there are too many."""

    @staticmethod
    def of(seed: int, tables: Iterable[pa.Table]) -> "list[Sample]":
        """One sample of all the tables, or none if there are no tables."""
        sample, waiting = None, []
        for table in tables:
            sample = sample or Sample(table.schema.empty_table())
            hashes: Array = np.full(len(table), _digest(str(seed)), np.uint64)
            for column in table.columns:
                hashes ^= _bits(column)
                hashes ^= hashes >> np.uint64(32)
                hashes *= np.uint64(0x9E3779B97F4A7C15)
            near = np.flatnonzero(_mixed(hashes) <= sample._bound)
            texts = (each.name for each in table.schema if each.type == pa.string())
            categories = {name: set(table[name].unique()[: MOST_CATEGORIES + 1].to_pylist()) for name in texts}
            waiting.append(Sample(table.take(near), hashes[near], np.ones(len(near)), len(table), categories))
            if sum(len(each.hashes) for each in waiting) >= sample._size:
                sample, waiting = sample.merge(*waiting), []
        return [sample.merge(*waiting)] if sample else []

    def merge(self, *others: "Sample") -> "Sample":
        for other in others:
            self.rows += other.rows
            for name, values in other.categories.items():
                if len(known := self.categories.setdefault(name, set())) <= MOST_CATEGORIES:
                    known.update(values)
        parts, size = [self, *others], self._size
        distinct, group = np.unique(np.concatenate([each.hashes for each in parts]), return_inverse=True)
        places = np.empty(len(distinct), np.intp)
        places[group] = np.arange(len(group))
        self.table = pa.concat_tables(each.table for each in parts).take(places[:size])
        self.weights = np.bincount(group, np.concatenate([each.weights for each in parts]))[:size]
        self.hashes = distinct[:size]
        return self

    @property
    def _size(self) -> int:
        return int(min(_SAMPLE_ROWS, max(2000, _SAMPLE_BYTES // (8 * self.table.num_columns))))

    @property
    def _bound(self) -> np.uint64:
        """No row with a higher hash can join."""
        return np.uint64(self.hashes[-1] if len(self.hashes) == self._size else 2**64 - 1)


def _mixed(values: Array) -> Array:
    """The finaliser of SplitMix64, in place."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values ^= values >> np.uint64(shift)
        values *= np.uint64(factor)
    values ^= values >> np.uint64(31)
    return values


def _digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little")


def _bits(values: pa.ChunkedArray) -> Array:
    if values.type == pa.string():
        encoded = values.combine_chunks().dictionary_encode()
        digests = np.array([_digest(text) for text in encoded.dictionary.to_pylist()], np.uint64)
        return np.asarray(digests[encoded.indices.to_numpy()])
    # Adding zero makes -0.0 into 0.0.
    return np.asarray(values.to_numpy() + 0.0).view(np.uint64)
