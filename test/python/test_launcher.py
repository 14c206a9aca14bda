import argparse
import json
import sys
import threading
from datetime import date, timedelta
from pathlib import Path

import pytest
import sparkyard
from sparkyard import files
from sparkyard_launcher import main, program, redaction, secrets, session
from sparkyard_launcher.arguments import command_line, fill_date, scheduled_date
from sparkyard_launcher.failure import explain
from sparkyard_launcher.results import Output, latest_result

WRITE = """
import sys, sparkyard
flags = dict(zip(sys.argv[1::2], sys.argv[2::2]))
for name in filter(None, flags["--files"].split(",")):
    sparkyard.files.write(f"{flags['--output']}/{name}", flags.get("--upstream", "{}"))
"""
SESSION = "from pyspark.sql import SparkSession\nspark = SparkSession.builder.getOrCreate()\n"
RECORD = {"format": 1, "job": "write", "finishedAt": "2001-01-01T00:00:00+00:00"}
HOUR = timedelta(hours=1)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "my output"


@pytest.fixture
def launch(spark, tmp_path, out, monkeypatch):
    """Runs the launcher on a program, and returns its error. The shared session and this Python stay as they are."""
    bundle = tmp_path / "sparkyard-bundle"
    contents = {"importPath": ["project/job"], "links": {}, "origins": {"project/job/write.py": "etl/write.py"}}
    put(bundle, {"contents.json": contents, "project/job/write.py": "", "../work/.keep": ""})
    for module, name in ((session, "prepare"), (session, "stop"), (program, "finish_python")):
        monkeypatch.setattr(module, name, lambda *_, **__: None)
    for module, name in ((sys, "argv"), (sys, "path"), (sparkyard, "_metrics")):
        monkeypatch.setattr(module, name, getattr(module, name).copy())
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.setenv("SPARKYARD_TERMINATION_LOG", f"{tmp_path}/message")
    monkeypatch.chdir(tmp_path / "work")

    def run(*options, code=WRITE, keep=10, files="data/part-0,metrics.json"):
        (bundle / "project/job/write.py").write_text(code)
        arguments = ["--job=write", "--program=write.py", f"--output=file:{out}", f"--value=files={files}"]
        status = main.launch(bundle, [*arguments, "--fingerprint=abc", f"--keep={keep}", "--deadline=60", *options])
        message = (tmp_path / "message").read_text()
        assert status == (0 if message.startswith(("result: ", "check failed: ")) else 1)
        return None if message.startswith("result: ") else message

    return run


def put(folder, contents):
    for name, value in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(value))


def contents(folder):
    return {str(file.relative_to(folder)): file.read_text() for file in folder.rglob("*") if file.is_file()}


def entries(folder):
    return {entry.name for entry in folder.iterdir()} - {"_readers"}


def latest(out):
    return json.loads((out / "latest.json").read_text())["folder"]


def stamped(year):
    return f"{year}0101T000000Z-0123abcd"


def results(*years):
    return {f"{stamped(year)}/_run.json": RECORD for year in years}


@pytest.mark.parametrize(
    ("code", "written", "message"),
    [
        (WRITE + "sys.exit('no good')", "data/a", "no good"),
        (WRITE + "sys.exit('')", "data/a", "status 1"),
        (WRITE, "", "wrote nothing"),
        (WRITE + "import os; os.makedirs(flags['--output'][5:] + '/data')", "", "wrote nothing"),
        (WRITE + "import threading\nt = threading.Thread(target=lambda: 1 / 0); t.start(); t.join()", "a", "Zero"),
        (WRITE + "import os; os.mkdir('out'); open('out/_SUCCESS', 'w')", "a", "wrote to out, a relative path"),
    ],
)
def test_a_failed_try_leaves_the_last_result_whole(launch, out, code, written, message):
    assert launch() is None
    before = contents(out)
    assert message in launch(code=code, files=written, keep=1)
    assert contents(out) == before


def test_a_job_whose_args_name_no_output_need_write_nothing(launch, out):
    assert launch("--no-args", code="import sys; assert sys.argv[1:] == []; sys.exit(0)") is None
    assert entries(out / latest(out)) == {"_run.json"}
    assert launch("--arg=:{{output}}", code="") is None
    assert "wrote nothing" in launch("--arg=:{output}/data", code="")


def scoring(metrics):
    return f"import sparkyard; sparkyard.metrics(**{metrics})"


@pytest.mark.parametrize(
    ("bounds", "value", "message"),
    [
        ({"min": 0.9, "max": 0.9}, 0.9, None),
        ({"min": 0}, -1, "auc is -1, below its min of 0"),
        ({"max": 0.5}, 0.6, "auc is 0.6, above its max of 0.5"),
        ({"maxDecrease": 0.1, "maxIncrease": 0}, 0.7, None),
        ({"maxDecrease": 0.1}, 0.69, "more than its maxDecrease of 0.1 below the last good result's 0.8"),
        ({"maxIncrease": "10%"}, 0.88, None),
        ({"maxIncrease": "10%"}, 0.89, "more than its maxIncrease of 10% above"),
        ({"max": 1}, "float('nan')", "no number named test.auc; they hold rows"),
        ({"max": 1}, "True", "no number named test.auc"),
    ],
)
def test_a_try_that_fails_a_check_keeps_its_folder_and_publishes_nothing(launch, out, bounds, value, message):
    assert launch(code=scoring({"test": {"auc": 0.8}})) is None
    good = latest(out)
    said = launch(f"--checks={json.dumps({'test.auc': bounds})}", code=scoring(f"dict(rows=3, test=dict(auc={value}))"))
    (new,) = entries(out) - {good, "latest.json"}
    if message:
        assert message in said and f"{new}/\nmetrics: " in said
        assert (latest(out), entries(out / new)) == (good, {"metrics.json"})
    else:
        assert (said, latest(out)) == (None, new)


def test_a_first_result_has_no_change_to_check_and_reports_its_numbers(launch, out, tmp_path):
    many = {f"class{i}": i for i in range(1000)}
    assert launch('--checks={"z": {"maxIncrease": 0}}', code=scoring({"name": "x", **many, "z": 2.5})) is None
    reported = json.loads((tmp_path / "message").read_text().partition("\nmetrics: ")[2])
    assert list(reported.items())[:2] == [("z", 2.5), ("class0", 0)]
    assert min(json.loads((out / latest(out) / "_run.json").read_text())["driver"].values()) > 0


def test_args_are_filled_in_once():
    values, day = {"raw": "{output}", "output": "o", "empty": ""}, date(2027, 1, 1)
    filled = command_line(["{raw}", "--to={output}/{date-1:%Y}", "{{raw}}", "{empty}"], values, day)
    assert filled == ["{output}", "--to=o/2026", "{raw}", ""]


def test_pruning_keeps_the_newest_results_of_any_release_tries_in_progress_and_other_files(launch, out):
    put(out, {f"{stamped(year)}/run.json": RECORD for year in (2001, 2003)} | results(2002))
    put(out, {f"{stamped(2004)}/data/abandoned": 0, f"{stamped(2004)}.warehouse/t": 0, "notes/run.json": RECORD})
    put(out, {f"{stamped(2999)}/run.json": {"written by": "a program that still runs"}})
    assert launch(keep=2) is None
    assert entries(out) == {latest(out), stamped(2003), stamped(2999), "notes", "latest.json"}


def test_pruning_keeps_this_result_when_others_are_stamped_later(launch, out):
    put(out, results(2998, 2999))
    assert launch(keep=1) is None
    assert entries(out) == {latest(out), "latest.json"}
    assert (out / latest(out) / "data/part-0").exists()


def test_pruning_keeps_a_result_that_became_the_latest_meanwhile(spark, out, monkeypatch):
    put(out, results(2001, 2002))
    children = files.children

    def overtaken(uri):
        put(out, {"latest.json": {**RECORD, "folder": stamped(2001)}})
        return children(uri)

    monkeypatch.setattr(files, "children", overtaken)
    Output(f"file:{out}", 1, HOUR).publish(RECORD)
    assert entries(out) == {stamped(2001), "latest.json"}


def test_pruning_keeps_a_result_while_a_job_reads_it(launch, out):
    assert launch() is None
    with latest_result("write", f"file:{out}", HOUR) as read:
        assert launch(keep=1) is None
        assert files.exists(f"{read}/data/part-0")
    with latest_result("write", f"file:{out}", -HOUR):  # As left by a reader that was killed long ago.
        assert launch(keep=1) is None
    assert entries(out) == {latest(out), "latest.json"}


def test_pruning_keeps_a_result_that_an_input_names(launch, out):
    put(out, results(2001, 2002))
    assert launch(f"--value=model=file:{out}/{stamped(2001)}/model", keep=1) is None
    assert entries(out) == {latest(out), stamped(2001), "latest.json"}
    assert contents(out / "_readers") == {}


@pytest.mark.parametrize("theirs", ['{"folder": "v12", "version": 12}', "[]", "v12"])
@pytest.mark.parametrize("options", [(), ("--time-zone=UTC", "--date=2027-01-01")])
def test_someone_elses_latest_json_stops_the_job_before_it_starts(launch, out, theirs, options):
    out.mkdir()
    (out / "latest.json").write_text(theirs)
    assert "latest.json is not Sparkyard's" in launch(*options, code="raise SystemExit('it started')")
    assert contents(out) == {"latest.json": theirs}


def test_a_later_job_gets_the_latest_result_of_the_one_before(launch, out, tmp_path):
    after = f"--after=upstream=file:{tmp_path}/first"
    assert "upstream has no result" in launch(after)
    put(tmp_path, {"first/latest.json": {**RECORD, "folder": "good"}})
    assert launch(after) is None
    assert (out / latest(out) / "data/part-0").read_text() == f"file:{tmp_path}/first/good"


def test_spark_reads_neither_record_nor_metrics_as_rows(launch, out, spark):
    assert launch(code=WRITE + "sparkyard.metrics(rows=1)", files="part-0,metrics.json") is None
    assert spark.read.text(f"file:{out}/{latest(out)}").count() == 1
    assert json.loads((out / latest(out) / "_metrics.json").read_text()) == {"rows": 1}


def test_exits_and_job_errors_are_their_message_alone():
    assert explain(type("JobError", (Exception,), {})("two\nlines"), None) == "two\nlines"
    assert explain(SystemExit("no rows"), None) == "no rows"
    assert explain(SystemExit(3), None) == "the program exited with status 3"
    with pytest.raises(SystemExit) as caught:
        argparse.ArgumentParser().parse_args(["--kk"])
    assert explain(caught.value, None).endswith("unrecognized arguments: --kk")


def test_a_failure_is_the_users_frames_and_then_the_cause(launch):
    lines = launch(code=SESSION + "def fares():\n    spark.range(1).select('fare')\nfares()").splitlines()
    assert lines[:-1] == [
        "Traceback (most recent call last):",
        '  File "etl/write.py", line 5, in <module>',
        "    fares()",
        '  File "etl/write.py", line 4, in fares',
        "    spark.range(1).select('fare')",
    ]
    assert lines[-1].startswith("AnalysisException: [UNRESOLVED_COLUMN")


IN_TASK = SESSION + "def fail(_):\n    raise type('%s', (Exception,), {})('line 7 of a.csv: bad')\n"
MAP = "spark.sparkContext.parallelize([1], 1).map(fail).collect()"


@pytest.mark.parametrize(
    ("code", "ending"),
    [
        (IN_TASK % "JobError" + MAP, "line 7 of a.csv: bad"),
        (IN_TASK % "Surprise" + MAP, "a.csv: bad')\nSurprise: line 7 of a.csv: bad"),
        (SESSION + "spark.range(1).write.format('avro').save('x')", "image.jars."),
        (SESSION + "spark.read.csv('rides.csv')", "in files or in inputs."),
        (SESSION + "spark._jvm.java.util.ArrayList(2**31 - 100)", "raise driver.memory."),
        ("import sys; open(sys.argv[-1] + '/a.txt', 'w')", "give libraries what it returns."),
        ("import sys, pandas; pandas.DataFrame().to_csv(sys.argv[-1] + '/a.csv')", "give libraries what it returns."),
        ("import sys; int(sys.argv[-2])", "set the job's args."),
        ("import absent", "image.pythonPackages."),
        ("print(", "was never closed (write.py, line 1)"),
    ],
)
def test_a_failure_fits_a_screen_and_names_the_setting(launch, code, ending):
    message = launch(code=code)
    assert message.endswith(ending)
    assert len(message) < 1500
    assert "\tat " not in message


def test_a_master_that_a_jar_sets_is_pointed_out(spark, monkeypatch, capsys):
    for master, notices in ((spark.sparkContext.master, 0), ("k8s://cluster", 1)):
        monkeypatch.setattr(session, "submitted", lambda _, master=master: master)
        session.tell_of_own_master()
        assert capsys.readouterr().out.count("the job's executors are not used") == notices


def test_an_executors_own_log_hides_secrets(spark, monkeypatch):
    monkeypatch.setattr(redaction, "hidden", [])
    redaction.hide(["a(b|c\\é $x"])
    jvm, log4j = spark._jvm, spark._jvm.org.apache.logging.log4j
    source = log4j.core.config.ConfigurationSource(
        jvm.java.io.ByteArrayInputStream(secrets.executor_logging().encode())
    )
    context = log4j.core.LoggerContext("executor")
    settings = log4j.core.config.properties.PropertiesConfigurationFactory().getConfiguration(context, source)
    settings.initialize()
    event = log4j.core.impl.Log4jLogEvent.newBuilder().setLevel(log4j.Level.ERROR).setLoggerName("task")
    event.setMessage(log4j.message.SimpleMessage("lost")).setThrown(jvm.java.lang.Exception("no a(b|c\\é $x here"))
    assert "Exception: no [secret] here" in settings.getAppender("console").getLayout().toSerializable(event.build())


@pytest.mark.parametrize(
    ("text", "day", "filled"), json.loads((Path(__file__).parent / "../support/dates.json").read_text())
)
def test_a_date_is_filled_in_as_at_synth(text, day, filled):
    assert fill_date(text, date.fromisoformat(day)) == filled


def test_a_scheduled_run_has_the_day_of_its_name_in_the_schedules_zone():
    name = "nightly-12345678-1801409400123456789"  # 2027-01-31T15:30Z
    assert [str(scheduled_date(name, zone)) for zone in ("Asia/Tokyo", "UTC")] == ["2027-02-01", "2027-01-31"]


def test_each_date_keeps_its_own_results_and_a_backfill_is_not_the_latest(launch, out):
    for day in ("2027-01-02", "2027-01-03", "2027-01-03", "2027-01-01"):
        assert launch("--time-zone", "UTC", "--date", day, keep=1, files="for-{date-1}") is None
    found = sorted((file.parts[-3], file.name) for file in out.glob("*/*/for-*"))
    assert found == [
        ("2027-01-01", "for-2026-12-31"),
        ("2027-01-02", "for-2027-01-01"),
        ("2027-01-03", "for-2027-01-02"),
    ]
    latest = json.loads((out / "latest.json").read_text())
    assert latest["date"] == "2027-01-03"
    assert (out / latest["folder"] / "for-2027-01-02").exists()


def test_a_job_of_a_pipeline_reads_the_result_of_its_own_run_though_newer_ones_come(launch, out, tmp_path, monkeypatch):
    def clean(name):
        monkeypatch.setattr(session, "submitted", lambda _: name)
        assert launch("--next=score", keep=1) is None
        return latest(out)

    def score(run):
        after = ["--after=upstream=file:/nowhere", f"--after=upstream=file:{out}", f"--after-run=upstream={run}"]
        return launch("--job=score", f"--output=file:{tmp_path}/score", *after)

    first, second = clean("clean-1"), clean("clean-2")
    assert score("clean-1") is None
    record = json.loads((tmp_path / "score/latest.json").read_text())
    assert record["read"]["results"] == {"upstream": f"file:{out}/{first}"}
    assert (tmp_path / "score" / record["folder"] / "data/part-0").read_text() == f"file:{out}/{first}"
    # Once it has been read it may go, unlike the one that still waits for its reader.
    third = clean("clean-3")
    assert entries(out) == {second, third, "latest.json"}
    assert "the run clean-1 of upstream left no result" in score("clean-1")
