"""A job's `.sql` program."""

import argparse
from contextlib import suppress
from datetime import date
from typing import Any

import sparkyard
from pyspark.sql import SparkSession
from sparkyard import JobError

from .. import session
from ..arguments import fill_date
from ..bundle import Bundle
from ..results import holds_file
from .runner import Names, Runner, is_query
from .script import Script


def run_sql(bundle: Bundle, options: argparse.Namespace, values: dict[str, str], day: date | None) -> None:
    """`values` has all that the job names, as text, and `options.sql` the parameters with their types."""
    name = (bundle.users_file(str(bundle.program)) or [bundle.program.name])[0]
    try:
        text = bundle.program.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise JobError(f"{name} is not UTF-8 text; save it as that") from None
    # A run on a laptop gives what it does in a pod.
    session.submit("spark.sql.session.timeZone", session.submitted("spark.sql.session.timeZone") or "UTC")
    spark = SparkSession.builder.getOrCreate()
    run_script(spark, Script(spark, str(name), text), names_of(options, values, day))
    written = (values["output"], session.submitted("spark.sql.warehouse.dir"))
    if options.args is None and not options.writes and not any(map(holds_file, written)):
        raise JobError(
            f"{name} wrote nothing. End it with a query, or list what it writes in the job's outputs. "
            "If it is meant to write neither, give the job args: []"
        )


def names_of(options: argparse.Namespace, values: dict[str, str], day: date | None) -> Names:
    def filled(value: Any) -> Any:
        if isinstance(value, list):
            return [fill_date(each, day) for each in value]
        return fill_date(value, day) if isinstance(value, str) else value

    params = {name: filled(value) for name, value in options.sql.items()}
    # A run that has no schedule, as in a preview, gets its date as a parameter.
    if "date" in params or (day and "date" not in values):
        with suppress(ValueError):
            params["date"] = date.fromisoformat(str(params.get("date", day)))
    places = {name: value for name, value in values.items() if name not in params and name not in options.table}
    written = ["output", *options.writes]
    return Names(
        inputs={name: uri for name, uri in places.items() if name not in written},
        tables={name: values[name] for name in options.table},
        folders={name: uri for name, uri in places.items() if name in written},
        values=params,
    )


def run_script(spark: SparkSession, script: Script, names: Names) -> None:
    """The rows of a last statement that is a query go to the result's `data/`."""
    runner, statements = Runner(spark, names), list(script.statements())
    if not statements:
        raise JobError(f"{script.name} holds no statement")
    for statement in statements:
        runner.check(statement)
    for number, statement in enumerate(statements, 1):
        line = script.line_at(statement.tokens[0].start)
        spark.sparkContext.setJobDescription(f"{script.name}:{line}")
        if len(statements) > 1:
            sparkyard.progress(f"statement {number} of {len(statements)}, line {line}")
        frame = runner.run(statement)
        if number < len(statements) or not is_query(statement, frame):
            runner.finish(statement, frame)
            continue
        with runner.blaming(statement):
            frame.write.parquet(data := f"{names.folders['output']}/data")
            rows = spark.read.option("__globPaths__", "false").schema(frame.schema).parquet(data).count()
        sparkyard.metrics(rows=rows)
