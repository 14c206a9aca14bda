"""One try: a fresh folder, the program, and only then the record that makes the result visible."""

import argparse
import json
import os
import re
import traceback
from contextlib import ExitStack, suppress
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from urllib.parse import unquote

import sparkyard
from sparkyard import JobError, files

from . import results, session, tables
from .arguments import command_line, fill_date, hands_output, scheduled_date
from .bundle import Bundle
from .checks import CheckFailed, failures, metrics_line, numbers_of
from .comet import prepare_comet
from .failure import explain
from .measuring import driver_use
from .program import refuse_lost_files, run_jar, run_python
from .redaction import redact
from .secrets import with_secrets
from .sql.program import run_sql

FORMAT = 1
# The operator sets it. A job's own settings may change spark.app.name.
RUN_NAME = "spark.kubernetes.driver.label.sparkoperator.k8s.io/app-name"
POD_MESSAGE = "/dev/termination-log"
# Kubernetes keeps this many bytes of a container's termination message.
MESSAGE_BYTES = 4096


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    for name in ("job", "program", "output", "fingerprint", "main-class", "time-zone"):
        parser.add_argument(f"--{name}")
    parser.add_argument("--keep", type=int)
    parser.add_argument("--deadline", type=lambda minutes: timedelta(minutes=float(minutes)))
    parser.add_argument("--date", type=date.fromisoformat)
    parser.add_argument("--sql", type=json.loads)
    parser.add_argument("--checks", type=json.loads, default={})
    for name in ("sample", "next", "table", "writes"):
        parser.add_argument(f"--{name}", action="append", default=[])
    parser.add_argument("--no-args", dest="args", action="store_const", const=[])
    parser.add_argument("--arg", dest="args", action="append", type=lambda marked: marked[1:])
    for name in ("value", "after", "after-run", "secret"):
        parser.add_argument(f"--{name}", action="append", default=[], type=lambda pair: pair.split("=", 1))
    return parser.parse_args(arguments)


def run(bundle: Bundle, options: argparse.Namespace, cleanup: ExitStack) -> str:
    """Returns the last message. Without a fingerprint, as under `sparkyard run`, the result is the output itself."""
    started, working_folder = datetime.now(timezone.utc), Path.cwd()
    application = session.submitted(RUN_NAME) or session.submitted("spark.app.name")
    day = options.time_zone and (options.date or scheduled_date(application, options.time_zone))
    values = {name: fill_date(value, day) for name, value in options.value}
    output = results.Output(options.output, options.keep, options.deadline, day) if options.fingerprint else None
    result = output.result if output else files.qualified(options.output)
    for lease in results.named_results(list(values.values()), options.deadline) if output else []:
        cleanup.enter_context(lease)
    pinned, earlier = dict(options.after_run), {}
    for job, uri in dict(options.after).items():
        earlier[job] = cleanup.enter_context(results.result_of(job, uri, pinned.get(job), options.deadline))
    values.update(earlier)
    arguments = command_line(options.args, {**values, "output": result}, day)

    # Beside the result, because a session makes this folder, and Spark refuses to write to a folder that exists.
    warehouse = f"{result}.warehouse"
    unfinished = cleanup.enter_context(ExitStack())
    unfinished.callback(_remove_unfinished, result, warehouse)
    cleanup.enter_context(with_secrets(dict(options.secret)))
    cleanup.callback(session.stop)
    prepare_comet(bundle, [*values.values(), *arguments])
    session.prepare(bundle, warehouse, is_python=not options.main_class)
    used = {name: values[name] for name in options.table}
    tables_read = tables.snapshots(used, options.writes, of_outputs=False)
    if options.main_class:
        run_jar(bundle.program, options.main_class, arguments)
    elif options.sql is not None:
        run_sql(bundle, options, {**values, "output": result}, day)
    else:
        run_python(bundle, arguments)

    refuse_lost_files(working_folder)
    if results.holds_file(warehouse):
        files.move(warehouse, f"{result}/warehouse")
    results.write_metrics(result, sparkyard._metrics)
    if hands_output(options.args) and not options.writes and not results.holds_file(result):
        raise JobError(
            "the program wrote nothing to its output. If it takes other arguments than flags, or is meant to write "
            "nothing there, list its arguments in the job's args."
        )
    metrics = numbers_of(result)
    measured = metrics_line(metrics, options.checks)
    last = output.last_good() if output and options.checks else None
    if failed := "; ".join(failures(options.checks, metrics, numbers_of(last) if last else {})):
        unfinished.pop_all()
        files.delete(warehouse)
        raise CheckFailed(
            f"check failed: {failed[:1200]}\nNo result was published. What it wrote is in {result}/{measured}"
        )
    finished = datetime.now(timezone.utc)
    record = {
        "format": FORMAT,
        "job": options.job,
        "run": options.fingerprint,
        "samples": options.sample,
        "startedAt": started.isoformat(timespec="seconds"),
        "finishedAt": finished.isoformat(timespec="seconds"),
        "seconds": round((finished - started).total_seconds(), 1),
        "applicationId": session.application_id(),
        **({"date": str(day)} if day else {}),
        **({"application": application} if output else {}),
        **({"read": {"results": earlier, "tables": tables_read}} if earlier or used else {}),
        **({"wrote": {"tables": tables.snapshots(used, options.writes, of_outputs=True)}} if used else {}),
    }
    # A JVM that does not tell is no reason to lose a result.
    with suppress(Exception):
        record["driver"] = driver_use()
    files.write_json(f"{result}/{results.RECORD}", record)
    if output:
        output.publish(record, options.next)
        results.release(earlier.values(), options.job)
    return f"result: {result}/{measured}"


def _remove_unfinished(result: str, warehouse: str) -> None:
    files.delete(warehouse)
    # With its record written, latest.json may already name the folder.
    if not files.exists(f"{result}/{results.RECORD}"):
        files.delete(result)


def leave_message(message: str) -> None:
    """The one record of how a try ended: in a pod's status, which outlives the node, or where `sparkyard run` asks."""
    place = os.environ.get("SPARKYARD_TERMINATION_LOG") or POD_MESSAGE
    text = message.encode(errors="replace")[:MESSAGE_BYTES]
    if re.match(r"\w+:/", place):
        files.write(unquote(place), text)
    elif place != POD_MESSAGE or os.path.exists(place):
        with suppress(OSError):
            Path(place).write_bytes(text)


def launch(root: Path, arguments: list[str]) -> int:
    options = parse(arguments)
    cleanup, bundle = ExitStack(), None
    try:
        bundle = Bundle(root, options.program)
        leave_message(run(bundle, options, cleanup))
        return 0
    except BaseException as error:
        message = str(error) if isinstance(error, CheckFailed) else explain(error, bundle)
        leave_message(redact(message))
        whole = "" if isinstance(error, JobError | SystemExit) else traceback.format_exc()
        # Python's own standard error would reach the terminal of `sparkyard run`; the JVM's is the log.
        with suppress(Exception):
            files.jvm().java.lang.System.err.println(f"{whole}error: {message}")
        return 0 if isinstance(error, CheckFailed) else 1
    finally:
        # How the try ended is settled by now, so trouble in shutting down is not the job's failure.
        with suppress(Exception):
            cleanup.close()
