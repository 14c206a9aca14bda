"""Turns a file's columns into usable rows, and counts the rest by reason."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from yard import Array
from yard.table.flaw import Flaw
from yard.table.numerals import Notation, to_numbers, trimmed
from yard.table.request import Column, Request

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


def usable(columns: Sequence[Any], count: int, request: Request, notations: Sequence[Notation]) -> Rows:
    """Takes each requested column as Arrow's numbers or text, as NumPy's doubles with NaN for none, or as None.

    A skipped row counts under its first fault.
    """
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
        if isinstance(array, pa.Array) and array.type == pa.string():
            is_number = column.kind == "number"
            array = to_numbers(column.name, array, notation) if is_number else _text(column, array, request.typed)
        absent = np.asarray(array.is_null()) if isinstance(array, pa.Array) else np.isnan(array)
        if column.kind != "carried" and not column.optional:
            skip(f"missing {column.name}", absent)
        if column.kind == "number":
            array = np.asarray(array)
            if (odd := ~((array < _LARGEST) & (array > -_LARGEST) | absent)).any():
                skip(f"{column.name} is not a number", odd & np.isnan(array))
                skip(f"{column.name} is infinite or too large", odd)
            if column.optional:
                array = pa.array(array, mask=absent)
        arrays[column.key] = array
    rows = np.flatnonzero(keep) if skipped else None
    return Rows(pa.table({key: each.take(rows) if skipped else each for key, each in arrays.items()}), keep, skipped)


def _text(column: Column, texts: pa.Array, keeps_nulls: bool) -> pa.Array:
    if len(broken := texts.filter(pc.match_substring(texts, "\ufffd"))):
        value = broken[0].as_py()
        raise Flaw(f"{column.name} is {value!r}, which is not UTF-8; save the file as CSV in UTF-8", value)
    if column.kind == "category":
        return pc.replace_substring(trimmed(texts), "\u00a0", " ")
    return texts if keeps_nulls else texts.fill_null("")
