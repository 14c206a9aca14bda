"""Turns a file's columns into usable rows, and counts the rest by reason."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from yard import Array
from yard.table.flaw import Flaw
from yard.table.numerals import Notation, to_numbers, trimmed
from yard.table.request import Request

# Squares of larger numbers, summed over many rows, would overflow.
_LARGEST = 1e100


@dataclass
class Rows:
    """A stretch of a file's rows."""

    table: pa.Table
    """The usable ones, by the keys of the requested columns: numbers as doubles, and categories as strings."""
    kept: Array
    """Whether each row is usable."""
    skipped: Counter[str]
    totals: list[int] = field(default_factory=list)
    """For each line that was skipped as a total and could as well be data, how many rows come before it."""


def usable(columns: Sequence[pa.Array | None], count: int, request: Request, notations: Sequence[Notation]) -> Rows:
    """Takes each requested column as numbers, as text, or as None. A skipped row counts under its first fault."""
    keep = np.ones(count, bool)
    skipped: Counter[str] = Counter()

    def skip(reason: str, faulty: Array) -> None:
        if faults := int(np.count_nonzero(faulty & keep)):
            skipped[reason] += faults
            keep[faulty] = False

    arrays = {}
    for column, array, notation in zip(request.columns, columns, notations, strict=True):
        if array is None:
            array, notation = pa.repeat(request.folders.get(request.canonical(column.name), ""), count), Notation(".")
        if column.kind != "number" and array.type == pa.string():
            if len(broken := array.filter(pc.match_substring(array, "\ufffd"))):
                value = broken[0].as_py()
                raise Flaw(f"{column.name} is {value!r}, which is not UTF-8; save the file as CSV in UTF-8", value)
            if column.kind == "category":
                array = pc.replace_substring(trimmed(array), "\u00a0", " ")
            elif not request.typed:
                array = array.fill_null("")
        elif array.type == pa.string():
            array = to_numbers(column.name, array, notation)
        absent = array.is_null().to_numpy(zero_copy_only=False)
        if column.kind != "carried" and not column.optional:
            skip(f"missing {column.name}", absent)
        if column.kind == "number":
            values = array.to_numpy(zero_copy_only=False)
            if (odd := ~(np.abs(values) < _LARGEST) & ~absent).any():
                skip(f"{column.name} is not a number", odd & np.isnan(values))
                skip(f"{column.name} is infinite or too large", odd)
        arrays[column.key] = array
    table = pa.table(arrays)
    return Rows(table.filter(keep) if skipped else table, keep, skipped)
