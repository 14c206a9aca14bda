"""Reads files as a job does, piece by piece, without Spark."""

from collections import Counter
from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
from sparkyard.files import File
from yard.table.blocks import to_blocks
from yard.table.pieces import plan
from yard.table.reader import fit_together
from yard.table.request import Request
from yard.table.split import Split


def read(contents, columns, seed=42, uncut=(), **options):
    """`contents` maps names to text or bytes. `held_out` says which rows of the `table` are test rows."""
    contents = {name: each.encode() if isinstance(each, str) else each for name, each in sorted(contents.items())}
    files = [File(name, len(content)) for name, content in contents.items()]
    request = Request(tuple(columns), **options)

    def fetch(wanted):
        return contents[wanted.uri][wanted.start : wanted.start + wanted.length]

    blocks, told = [], {}
    tasks = plan(files, request, 1, fetch, uncut)
    for task in tasks:
        blocks += to_blocks(request, told.update, task, (fetch(each) for piece in task for each in piece.ranges))
    reports = list(told.values())
    by_file = groupby(reports, lambda report: report.file)
    if miscut := [file for file, some in by_file if not fit_together(files[file].uri, list(some))]:
        return read(contents, columns, seed, [*uncut, *miscut], **options)
    tables = [block.table(np.ones(len(block.places()), bool)) for block in blocks]
    split = Split(seed, reports)
    return SimpleNamespace(
        table=pa.concat_tables(tables) if tables else pa.table({column.key: [] for column in columns}),
        held_out=[bool(each) for block in blocks for each in split.held_out(block.places())],
        skipped=sum((report.skipped for report in reports), Counter()),
        blocks=blocks,
        pieces=[piece for task in tasks for piece in task],
        uncut=uncut,
    )
