"""One meaning for a table, however it is written and wherever it is cut. Without Spark."""

import csv
import io
import pickle
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from random import Random
from string import digits
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import read
from sparkyard import JobError
from yard.table import layout, parse, pieces, plain
from yard.table.flaw import Flaw
from yard.table.quotes import last_break
from yard.table.request import Column, Request

UBER = (Column("Lat"), Column("Lon"))
TEXTS = [*"ab1,;\t|\n\"' é=\\", "\r\n", '""', "NA", "Total", "\n\n", "\n1,2,3,4\n", "\nx,y,note,tag\n", '",']


@contextmanager
def cut_every(size, head=200, look_back=100):
    """Has small files cut as large ones are, into pieces of two or three ranges."""
    small = {"PIECE_BYTES": size, "RANGE_BYTES": max(head, size // 2), "HEAD_BYTES": head, "LOOK_BACK_BYTES": look_back}
    with patch.multiple(pieces, TASK_BYTES=2 * size, **small), patch.object(layout, "HEAD_BYTES", head):
        yield


def random_table(random, size):
    def texts():
        return ["".join(random.choice(TEXTS, random.integers(0, 5))) for _ in range(size)]

    x = random.normal(size=size) * 10.0 ** random.integers(-8, 12, size)
    table = pd.DataFrame({"x": x, "y": random.integers(-999, 999, size), "note": texts(), "tag": texts()})
    return table[random.permutation(table.columns)]


def written(table, random):
    delimiter, ending = str(random.choice(list(",;\t|"))), str(random.choice(["\n", "\r\n"]))
    quoting = int(random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]))
    if random.random() < 0.5:
        index, decimal = random.random() < 0.5, str(random.choice([".", ","]))
        return table.to_csv(sep=delimiter, lineterminator=ending, quoting=quoting, index=index, decimal=decimal)
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    writer.writerows([table.columns, *table.itertuples(index=False)])
    return file.getvalue()


def assert_comes_back(table, text):
    columns = [Column("x"), Column("y"), Column("note", "carried"), Column("tag", "carried")]
    result = read({"a.csv": text}, columns, totals="keep")
    expected = {column.key: table[column.name].tolist() for column in columns}
    assert (result.table.to_pydict(), result.skipped) == (expected, {})
    return result


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.integers(1, 60), st.integers(150, 900))
def test_random_tables_come_back_value_for_value_whole_or_cut(seed, rows, size):
    random = np.random.default_rng(seed)
    table = random_table(random, rows)
    text = written(table, random)
    whole = assert_comes_back(table, text)
    with cut_every(size, look_back=int(random.choice([20, 200]))):
        assert assert_comes_back(table, text).held_out == whole.held_out


def nearly_plain(random, mark):
    """CSV as a program writes it, often with a slip or two."""

    def some(characters, least, most):
        return "".join(random.choices(characters, k=random.randint(least, most)))

    def number():
        return some("-", 0, 1) + some(digits, 1, 9) + random.choice(["", mark + some(digits, 0, 8)])

    quotes, lines = random.choices(["", '"'], [3, 1], k=4), random.randint(1, 4)
    values = [[random.choice([number(), "Ely"]), number(), some("ab1 ", 0, 2), number()] for _ in range(lines)]
    rows = [[f"{quote}{value}{quote}" for quote, value in zip(quotes, row, strict=True)] for row in values]
    for _ in range(random.randint(0, 2)):
        slips = [some('019.,;-"\r\n e/:é', 0, 4), some('1.,-"', 0, 3), random.choice(["sUbtotal", "9007199254740993"])]
        random.choice(rows)[random.randrange(4)] = random.choice(slips)
    delimiter, ending = ";" if mark == "," else random.choice(",;"), random.choice(["\n", "\r\n"])
    return "".join(delimiter.join(row) + ending for row in [["n", "Lat", "tag", "Lon"], *rows])


def test_the_short_cut_for_plain_files_changes_nothing():
    random, request = Random(1), Request((*UBER, Column("tag", "carried")))

    def meaning(data, found):
        try:
            rows = parse.parse_records(data, found, request, at_top=True)
            return rows.table.to_pydict(), rows.kept.tolist(), rows.skipped, rows.totals
        except Flaw as flaw:
            return str(flaw)

    for _ in range(500):
        mark = random.choice(".,")
        header, data = nearly_plain(random, mark).encode().split(b"\n", 1)
        found = layout.sniff(header, replace(request, decimal=random.choice([mark, mark, None])))
        with patch.object(plain, "_CHUNK_BYTES", random.choice([30, 300])):
            quick = meaning(data, found)
        with patch.object(parse, "plain_columns", return_value=None):
            assert quick == meaning(data, found), data


def test_files_as_programs_write_them_take_the_short_cut():
    text = 'At,Lat,Lon\r\n"4/1/2014 0:11",40.12345678901234,-73.9549\r\n"4/1/2014 0:12",,7\r\n'
    with patch.object(parse, "_fields", side_effect=AssertionError):
        assert read({"a": text}, UBER).table.to_pydict() == {"Lat": [40.12345678901234], "Lon": [-73.9549]}


def test_a_file_past_the_real_limits_is_shared_among_tasks_despite_its_quoted_line_breaks():
    table = pd.concat([random_table(np.random.default_rng(1), 2000)] * 40)
    with patch.multiple(pieces, TASK_BYTES=2**20, PIECE_BYTES=2**20):
        result = assert_comes_back(table, table.to_csv(index=False))
    assert (len(result.pieces) > 2, result.uncut) == (True, ())


def test_a_file_that_was_cut_inside_a_value_is_read_again_whole():
    note = "1,2,x\n" * 300
    with cut_every(500):
        result = read({"a.csv": "Lat,Lon,note\n" + "5,6,\n" * 50 + f'3,4,"{note}"\n7,8,\n'}, UBER)
    assert (result.uncut, result.table["Lat"].to_pylist()) == ([0], [5] * 50 + [3, 7])


@settings(max_examples=500)
@given(st.text('a,"\n', max_size=14))
def test_finds_the_last_record_end_that_pythons_csv_finds(text):
    reader, lines = csv.reader(io.StringIO(text + "a")), text.split("\n")
    ended = [reader.line_num for _ in reader][:-1]
    assert last_break(text.encode(), ",") == (len("\n".join(lines[: ended[-1]])) if ended else 0)


def test_a_fault_deep_in_a_large_file_is_placed_by_its_byte():
    with cut_every(300), pytest.raises(JobError, match=r"a\.csv, byte 2,008: 3 fields under a 2-column header"):
        read({"a.csv": "Lat,Lon\n" + "1,2\n" * 500 + "7,8,9\n1,2\n"}, UBER)


def pickups(size):
    return pd.DataFrame(np.random.default_rng(1).normal((40.7, -74), 0.1, (size, 2)).round(4), columns=["Lat", "Lon"])


def parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(table), file, **options)
    return file.getvalue()


class TestSplit:
    @pytest.mark.parametrize("seed", [0, 42, 2**31 - 2])
    def test_holds_out_a_tenth_of_equal_rows_that_depends_on_the_seed(self, seed):
        first, second = (
            np.array(read({"a": "Lat,Lon\n" + "1,2\n" * 20_000}, UBER, s).held_out) for s in (seed, seed + 1)
        )
        assert first.mean() == pytest.approx(0.1, abs=0.01)
        assert (first & second).mean() == pytest.approx(0.01, abs=0.004)
        assert (first[1:] & first[:-1]).mean() == pytest.approx(0.01, abs=0.004)

    def test_holds_out_a_tenth_of_files_of_one_row(self):
        assert 5 <= sum(read({f"{n}.csv": "Lat,Lon\n1,2\n" for n in range(150)}, UBER).held_out) <= 25

    def test_depends_on_neither_name_nor_format_nor_cuts(self):
        table = pickups(3000)
        expected = read({"a.csv": table.to_csv(index=False)}, UBER).held_out
        excel = "Pickups\r\n" + table.to_csv(sep=";", decimal=",", lineterminator="\r\n\r\n")
        with cut_every(9000):
            for content in (excel, parquet(table, row_group_size=700)):
                result = read({"s3a://bucket/b": content}, UBER)
                assert (len(result.pieces) > 1, result.held_out) == (True, expected)

    def test_a_skipped_row_keeps_its_place_so_that_models_with_other_features_share_test_rows(self):
        table = pickups(500)
        table.loc[::7, "Lon"] = None
        one, both = (read({"a.csv": table.to_csv()}, UBER[:count]).held_out for count in (1, 2))
        assert both == [held for index, held in enumerate(one) if index % 7]


class TestParquet:
    def test_is_known_by_its_content_and_only_used_columns_matter(self):
        nanoseconds = pa.array([1, 2], pa.timestamp("ns"))
        contents = {
            "20240101_0001_abcde": parquet({"at": nanoseconds, "Lat": [1.5, 2.5], "Lon": [3, 4], "fee": [1, 2]}),
            "b.csv": parquet({"fee": [[0.5]], "LON": ["5.5"], "lat": [Decimal("40.7126")]}),
        }
        assert read(contents, UBER).table.to_pydict() == {"Lat": [1.5, 2.5, 40.7126], "Lon": [3, 4, 5.5]}

    def test_partition_folders_are_columns(self):
        contents = {
            "t/day=a%2Fb/Lon=3/0": parquet({"Lat": [1.0, 2.0]}),
            "t/day=c/Lon=4.5/0.csv": "Lat\n5\n",
            "t/day=d/Lon=__HIVE_DEFAULT_PARTITION__/0": parquet({"Lat": [6.0]}),
        }
        result = read(contents, [*UBER, Column("day", "category")])
        assert result.table.to_pydict() == {"Lat": [1, 2, 5], "Lon": [3, 3, 4.5], "day": ["a/b", "a/b", "c"]}
        assert result.skipped == {"missing Lon": 1}

    def test_categories_are_spelt_as_spark_spells_them(self):
        table = {"a": [1.0, 2.5], "b": [7, 8], "c": [True, False], "d": [datetime(2020, 1, 2)] * 2}
        result = read({"a": parquet(table)}, [Column(name, "category") for name in table]).table
        assert result.to_pylist()[0] == {"a": "1.0", "b": "7", "c": "true", "d": "2020-01-02 00:00:00"}

    def test_a_large_file_is_read_by_row_groups_and_without_its_other_columns(self):
        table = pickups(4000).assign(photo=[np.random.default_rng(n).bytes(1000) for n in range(4000)])
        content = parquet(table[["Lat", "photo", "Lon"]], row_group_size=1000)
        with cut_every(1_000_000):
            result = read({"a": content}, UBER)
        assert result.table.to_pydict() == table[["Lat", "Lon"]].to_dict("list")
        assert len(result.pieces) == 4
        assert sum(each.length for piece in result.pieces for each in piece.ranges) < len(content) / 10

    @pytest.mark.parametrize("size", [500, 10**6])
    def test_faults_name_the_file(self, size):
        with cut_every(size):
            with pytest.raises(JobError, match=r"^a: cannot be read as parquet"):
                read({"a": parquet(pickups(300))[:-50]}, UBER)
            with pytest.raises(JobError, match=r"^a: columns Lat and Lon are missing"):
                read({"a": parquet({"x": np.arange(300.0)})}, UBER)


class TestBlocks:
    def test_have_much_the_same_bytes_however_wide_the_rows(self):
        table = {f"f{n}": np.random.default_rng(n).random(4000) for n in range(600)}
        sizes = [len(pickle.dumps(block)) for block in read({"a": parquet(table)}, list(map(Column, table))).blocks]
        assert (len(sizes), max(sizes) < 9e6) == (3, True)

    def test_shrink_numbers_with_few_decimals(self):
        [block] = read(
            {"a": parquet({"Lat": np.arange(10_000), "Lon": np.arange(400_000, 410_000) / 10_000})}, UBER
        ).blocks
        assert len(pickle.dumps(block)) < 6.1 * 10_000

    decimals = st.builds(lambda whole, places: whole / 10**places, st.integers(-(2**33), 2**33), st.integers(0, 9))
    edges = st.sampled_from([-32769.0, -129.0, -128.0, 127.0, 128.0, 32768.0, 65536.0, 2.0**31 - 1, 2.0**31, 0.1 + 0.2])

    @given(st.lists(decimals | edges | st.floats(-1e99, 1e99) | st.none(), max_size=3), edges)
    def test_give_every_value_back(self, later, first):
        values = [first] * 300 + later
        assert read({"a": parquet({"x": values})}, [Column("x", optional=True)]).table["x"].to_pylist() == values
