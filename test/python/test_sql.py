import gzip
import json
from argparse import Namespace
from datetime import date, datetime

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
import sparkyard
from hypothesis import given
from hypothesis import strategies as st
from sparkyard import JobError
from sparkyard_launcher.sql import views
from sparkyard_launcher.sql.console import Console
from sparkyard_launcher.sql.program import names_of, run_script
from sparkyard_launcher.sql.runner import Names
from sparkyard_launcher.sql.script import Script

HOSTILE = 'x\' OR 1=1; --\\ ${spark.master} {n} :value0 $1 "é😀"\n`'
TRIPS = pa.table({"id": [1, 2], "base": ["a", "b"]})


@pytest.fixture
def session(spark, monkeypatch):
    monkeypatch.setattr(sparkyard, "_metrics", {})
    return spark.newSession()


@pytest.fixture
def run(session, tmp_path):
    """Runs a script as the launcher does, and returns the rows of its result."""

    def run(script, inputs=None, day=date(2027, 3, 1), **params):
        places = {**(inputs or {}), "output": tmp_path / "my result", "export": tmp_path / "it's out"}
        values = {name: f"file:{path}" for name, path in places.items()} | {"totals": "spark_catalog.default.totals"}
        options = Namespace(sql=params, table=["totals"], writes=["export", "totals"])
        run_script(session, Script(session, "sql/daily.sql", script), names_of(options, values, day))
        data = tmp_path / "my result/data"
        return [tuple(row.values()) for row in pq.read_table(data).to_pylist()] if data.exists() else None

    return run


def put(folder, contents):
    for name, content in contents.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pa.Table):
            (pa.orc if name.endswith(".orc") else pq).write_table(content, str(path))
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


inner = st.lists(st.sampled_from([";", "{n}", "--", "END", "BEGIN ", " ", "é😀", "\n", "a"]), max_size=5).map("".join)
comment = st.one_of(
    inner.map(lambda text: f"/* ' {text} /* ; */ ` */"), inner.map(lambda text: f"-- ' {text.replace(chr(10), '')}\n")
)
term = st.one_of(
    *(inner.map(form.__mod__) for form in ("'%s\\''", '"%s\'"', '`a%s``"`', "r'%s\\'")),
    st.sampled_from(["{n}", "{a--b}", "{date-1:%Y/%m/%d;}", "CASE WHEN a THEN 1 END", "begin", "end"]),
)
query = st.tuples(term, comment, term).map(lambda parts: "select {} {}, {}".format(*parts))
block = st.recursive(
    query,
    lambda body: st.tuples(st.sampled_from(["BEGIN {}; END", "begin IF a THEN {}; END IF; {}; end"]), body, body).map(
        lambda parts: parts[0].format(*parts[1:])
    ),
    max_leaves=3,
)


@given(st.lists(st.tuples(comment, block, st.sampled_from([";", ";;\n", " ;"])), max_size=4), st.booleans())
def test_a_script_splits_into_the_statements_that_it_was_made_of(spark, parts, is_ended):
    text = "".join(map("".join, parts))
    script = Script(spark, "a.sql", (text if is_ended else text.rstrip(";\n ")).replace("\n", "\r\n"))
    assert [each.text() for each in script.statements()] == [statement for _, statement, _ in parts]


def test_parameters_and_dates_are_values_of_their_own_types(run):
    script = """
        -- it's {nobody}'s; business
        SET spark.sql.shuffle.partitions = {n};
        SET label=one; -- a variable of Spark's
        CREATE TEMPORARY VIEW picked AS SELECT id, {text} AS text FROM range(9) WHERE id > {share} AND {on};
        DECLARE most = {n};
        SELECT /*+ COALESCE(1) */ text, {date}, {date-1}, {date+1:%Y/%m/%d}, {yesterday}, '{"a": "{b}"};', r'{n}',
          'b,c' IN ({list}), 'b' IN ({list}), 'b' NOT IN ({none}), {list},
          '${label}${spark.sql.shuffle.partitions}', most
        FROM picked ORDER BY id LIMIT {n}"""
    params = {"n": 3, "share": 6.5, "on": True, "list": ["a", "b,c"], "none": [], "yesterday": "{date-1}"}
    days = (date(2027, 3, 1), date(2027, 2, 28), "2027/03/02", "2027-02-28")
    row = (HOSTILE, *days, '{"a": "{b}"};', "{n}", True, False, True, ["a", "b,c"], "one3", 3)
    assert run(script, text=HOSTILE, **params) == [row, row]
    assert sparkyard._metrics == {"rows": 2}


def test_a_block_runs_whole_and_gives_its_last_query(run):
    script = """BEGIN
          DECLARE total INT DEFAULT 0;
          WHILE total < {n} DO SET total = total + 2; END WHILE;
          BEGIN SET total = CASE WHEN total > 0 THEN total * 10 END; END;
          SELECT total, {text} AS text, {date-1} AS day;
        END;
        -- the end"""
    assert run(script, day=None, n=3, text=HOSTILE, date="2027-01-01") == [(40, HOSTILE, date(2026, 12, 31))]


def test_inputs_are_views_and_outputs_are_written_by_name(run, session, tmp_path):
    put(tmp_path, {"clean/_run.json": '{"format": 1, "job": "a"}', "clean/data/a.parquet": TRIPS, "id/m.onnx": "x"})
    put(tmp_path, {"clean/metrics.json": "{}", "zones": "1|north\n"})
    script = """
        CREATE TEMP VIEW zones (id INT, zone STRING) USING csv OPTIONS (path {zones}, sep '|');
        CREATE TABLE {totals} USING parquet AS SELECT id, zone FROM `clean-trips` JOIN zones USING (id);
        INSERT OVERWRITE DIRECTORY {export} SELECT id, base FROM {clean-trips} WHERE id = 2;
        WITH more AS (SELECT * FROM parquet.{export}) INSERT INTO {totals} SELECT * FROM more;"""
    inputs = {"clean-trips": tmp_path / "clean", "zones": tmp_path / "zones", "id": tmp_path / "id"}
    assert run(script, inputs) is None
    assert sorted(map(tuple, session.table("totals").collect())) == [(1, "north"), (2, "b")]
    session.sql("DROP TABLE totals")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (
            "SELECT 1;\r\n\r\nSELECT id,\r\n  bse\r\nFROM raw",
            r"line 4: \[UNRESOLVED_COL.*\n  3 \| SELECT id,\n> 4 \|   bse",
        ),
        ("SELECT {text},\n {text}\n FORM raw x", r"line 3: \[PARSE_SYNTAX_ERROR"),
        ("SELECT {text},\n {text},\n nope,\n 1,\n 2", r"line 3: \[UNRESOLVED_COL"),
        ("SELECT 1,\n 1 / (id - 1) FROM raw", r"line 2: \[DIVIDE_BY_ZERO"),
        ("\nSELECT assert_true(count(*) > 5, 'too few') FROM raw; SELECT 1", "line 2: .*too few"),
        ("BEGIN\n SELECT 1;\n SELEC 2;\nEND;\nSELECT 1", r"line 3: \[PARSE_SYNTAX_ERROR"),
        ("SELECT raise_error('ran');\nSELECT {dya}", "line 2: {dya} names nothing; the names are {raw}"),
        ("SELECT 1 WHERE day = '{date}'", "line 1: {date} is in a string"),
        ("SELECT '${hivevar:day}'", "day} has no value"),
        ("SELECT 1;\n/* from s3://a/* */ SELECT 2", "line 2: this comment has no end"),
        ("SET label = a{text}", "with nothing around it"),
        ("SELECT * FROM totals", "write it as {totals}"),
        ("SELECT * FROM row", "no table or view named row; the views are raw, gone"),
        ("SELECT * FROM gone", "gone cannot be read: .* does not exist"),
        ("INSERT INTO {export} SELECT 1", "INSERT OVERWRITE DIRECTORY {export}"),
        ("INSERT OVERWRITE DIRECTORY {raw} SELECT 1", "raw is an input"),
        ("INSERT INTO raw SELECT 3, 'c'", "line 1: .*INSERT"),
        ("-- nothing\n;", "holds no statement"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(run, tmp_path, script, message):
    inputs = {"raw": put(tmp_path / "raw", {"a.parquet": TRIPS}), "gone": tmp_path / "gone"}
    with pytest.raises(JobError, match=f"(?s)^sql/daily.sql.*{message}"):
        run(script, inputs, text="a long value " * 9)
    assert [file.name for file in inputs["raw"].iterdir()] == ["a.parquet"]


ROWS = [(1, "a"), (2, "b")]
DAYS = [(1, "a", date(2027, 1, 1)), (2, "b", date(2027, 1, 2))]
RECORD = {"format": 1, "job": "a"}


@pytest.mark.parametrize(
    ("contents", "name", "rows"),
    [
        ({"a [1].orc": TRIPS}, "a [1].orc", ROWS),
        ({"2027/01/no-ending": TRIPS, "_SUCCESS": "", "empty.csv": ""}, "", ROWS),
        ({"day=2027-01-01/a.parquet": TRIPS[:1], "day=2027-01-02/a.parquet": TRIPS[1:]}, "day=*", DAYS),
        ({"day=2027-01-01/a.csv": "id,base\n1,a", "day=2027-01-02/a.csv.gz": gzip.compress(b"BASE;id\nb;2")}, "", DAYS),
        ({"a.parquet": TRIPS[:1].select(["id"]), "b.parquet": TRIPS[1:]}, "", [(1, None), (2, "b")]),
        ({"a.json": '{"a": 1, "b": "a"}\n{"a": 2, "b": "b"}\n', "notes.md": "x"}, "*.json", ROWS),
        ({"a.json": json.dumps([{"a": 1, "b": "a"}, {"a": 2, "b": "b"}], indent=2)}, "", ROWS),
        (
            {
                "latest.json": json.dumps({**RECORD, "folder": "new"}),
                "new/run.json": json.dumps(RECORD),
                "new/data/part-0.csv": "1,a\n2,b\n",
                "old/data/part-0.csv": "3,c\n",
            },
            "",
            ROWS,
        ),
    ],
)
def test_a_view_has_the_rows_of_its_files(session, tmp_path, contents, name, rows):
    assert sorted(map(tuple, views.read(session, f"file:{put(tmp_path, contents)}/{name}").collect())) == rows


@pytest.mark.parametrize(
    "text",
    [
        'zip,fare,day,at,note\n00501,1200.5,2027-01-02,2027-01-02 03:04:05,"a, ""b"""\n10001,,2027-01-03,,NA\n',
        "\ufeffFares, January\r\n\r\nzip;fare;day;at;note\r\n"
        '00501; 1.200,50 ;2027-01-02;2027-01-02T03:04:05;"a, ""b"""\r\n;;;;\r\n\r\n'
        "zip;fare;day;at;note\r\n10001;N/A;2027-01-03;;NA",
        "Fares,,,,,\nAs of,2027,,,,\nzip,fare,day,at,note,\n"
        '00501,"1,200.5",2 Jan 2027,02.01.2027 3:04:05,"a, ""b""",\n10001,,2027/01/03,,NA,\n',
    ],
)
def test_a_csv_file_gives_the_same_however_it_was_saved(session, tmp_path, text):
    frame = views.read(session, f"file:{put(tmp_path, {'a.csv': text})}")
    assert frame.columns == ["zip", "fare", "day", "at", "note"]
    assert list(map(tuple, frame.collect())) == [
        ("00501", 1200.5, date(2027, 1, 2), datetime(2027, 1, 2, 3, 4, 5), 'a, "b"'),
        ("10001", None, date(2027, 1, 3), None, "NA"),
    ]


def test_a_column_gets_a_type_only_where_all_its_values_leave_no_doubt(session, tmp_path):
    columns = {
        "us": (["4/1/2014 0:11:00", "4/13/2014"], [datetime(2014, 4, 1, 0, 11), datetime(2014, 4, 13)]),
        "uk": (["4/1/2014", "13/1/2014"], [date(2014, 1, 4), date(2014, 1, 13)]),
        "unclear": (["4/1/2014", "5/1/2014"], None),
        "mixed": (["4/13/2014", "13/4/2014"], None),
        "named": (["March 5, 2014", "6-Oct-2014"], [date(2014, 3, 5), date(2014, 10, 6)]),
        "owed": (["(1.5)", "\u22122"], [-1.5, -2.0]),
        "grouped": (["9,007,199,254,740,993", "1\u00a0000"], [2**53 + 1, 1000]),
        "phone": (["+15550100", "+15550101"], None),
        "long": (["1", "12345678901234567890"], None),
        "paid": (["TRUE", "false"], [True, False]),
    }
    lines = ["\t".join(row) for row in zip(*([name, *texts] for name, (texts, _) in columns.items()), strict=True)]
    rows = views.read(session, f"file:{put(tmp_path, {'a.tsv': chr(10).join(lines)})}").collect()
    assert {name: [row[name] for row in rows] for name in columns} == {
        name: values or texts for name, (texts, values) in columns.items()
    }


def test_a_line_break_in_a_late_value_and_a_late_decimal_are_kept(session, tmp_path):
    text = "n,note\n" + "1,a\n" * 300 + '2.5,"b\nc"\n'
    assert tuple(views.read(session, f"file:{put(tmp_path, {'a.csv': text})}").collect()[-1]) == (2.5, "b\nc")


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"a.csv": "1,a\n2,b\n"}, "starts with '1,a', which is no header"),
        ({"a.csv": "id,base\n1,a\n2,b\n3,c,d\n"}, "a.csv has 2 columns, but not in the row that starts with '3,c'"),
        ({"a.csv": "base,n\na,1\nb,2\nTotal,3\n"}, "row of totals"),
        ({"a.csv": "base;n\na;1.234\n"}, "n could hold a decimal mark"),
        ({"a.csv": "base,n\nZürich,1\n".encode("latin-1")}, "not UTF-8"),
        ({"a.csv": "id,ID\n1,2\n"}, "two columns named id"),
        ({"a.csv": "id,lat\n1,2\n", "b.csv": "id,latitude\n1,2\n"}, "give them the same header"),
        ({"a.csv": "id\n1\n", "b.parquet": TRIPS}, "different kinds"),
        ({"a.json": '{\n"a": 1\n}\n{\n"a": 2\n}'}, "several JSON documents"),
        ({"a.json": '{\n"a": 1\n}', "b.json": '{"a": 2}\n{"a": 3}'}, "make them alike"),
        ({"a.parquet": TRIPS, "_delta_log/0.json": "{}"}, "Delta Lake"),
    ],
)
def test_files_that_would_be_misread_are_refused(session, tmp_path, contents, message):
    with pytest.raises(JobError, match=message):
        views.read(session, f"file:{put(tmp_path, contents)}")


@pytest.fixture
def ask(session, tmp_path, capsys):
    """What `sparkyard sql` prints, in an environment with a hundred jobs of which one has a result."""
    put(tmp_path, {"trips/latest.json": json.dumps({**RECORD, "folder": "a"}), "trips/a/data/a.parquet": TRIPS})
    put(tmp_path, {"trips/a/_run.json": json.dumps(RECORD), "job0/failed/data/a.parquet": TRIPS})
    results = {name: f"file:{tmp_path}/{name}/latest.json" for name in ["trips", *(f"job{n}" for n in range(99))]}

    def ask(query, format="table"):
        Console(session, Names(inputs=results), {"mobility.copied": "default.copied"}, format).run(query)
        return capsys.readouterr().out

    return ask


def test_rows_are_printed_so_that_text_stays_text(ask, session):
    query = """SELECT id - 2 AS `=n`, CASE id WHEN 1 THEN '=1+"a",\\n\\u001b' END AS text, ' ' AS pad, '-1' AS minus
        FROM trips ORDER BY id"""
    assert ask(query, "csv") == """\'=n,text,pad,minus\n-1,"\'=1+""a"",\n\x1b", ,-1\n0,, ,-1\n"""
    assert [view.name for view in session.catalog.listTables()] == ["trips"]
    session.catalog.dropTempView("trips")
    assert json.loads(ask(query, "json")) == [
        {"=n": -1, "text": '=1+"a",\n\x1b', "pad": " ", "minus": "-1"},
        {"=n": 0, "text": None, "pad": " ", "minus": "-1"},
    ]
    assert ask("SET a=b; SELECT 10 AS n, 'a\\u001b' AS n UNION ALL SELECT 2, NULL;").splitlines() == [
        " n  n",
        "--  -----",
        "10  a\\x1b",
        " 2  NULL",
    ]
    assert [ask("SELECT 1 AS n WHERE false", each) for each in ("csv", "json")] == ["n\n", "[]\n"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT 1; DROP TABLE a.b", "only reads"),
        ("WITH a AS (SELECT 1) INSERT INTO b SELECT * FROM a", "only reads"),
        ("FROM trips INSERT OVERWRITE DIRECTORY 'a' USING csv SELECT *", "only reads"),
        ("BEGIN DELETE FROM a; END", "only reads"),
        ("EXECUTE IMMEDIATE 'DROP TABLE a'", "only reads"),
        ("SET a=INSERT INTO b; WITH a AS (SELECT 1) ${a} SELECT * FROM a", "only reads"),
        ("SELECT * FORM trips t", "PARSE_SYNTAX_ERROR"),
        ("SELECT * FROM job0", "job0 cannot be read: there is no result under"),
        ("SELECT * FROM Mobility.`copied`", r"`default`.`copied` cannot be found"),
    ],
)
def test_a_query_only_reads_and_only_what_is_the_environments(ask, query, message):
    with pytest.raises(JobError, match=message):
        ask(query)
