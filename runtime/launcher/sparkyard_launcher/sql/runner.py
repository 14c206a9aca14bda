"""Runs statements, with each `{NAME}` bound and a view for each input that they name."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from pyspark.logger import PySparkLogger
from pyspark.sql import DataFrame, SparkSession
from sparkyard import JobError

from ..arguments import DATE, fill_date
from ..failure import explain
from .script import PLACEHOLDER, Statement, Token
from .views import quoted, read

QUERY_STARTS = ("SELECT", "WITH", "VALUES", "TABLE", "FROM", "(", "EXECUTE")
TAKES_A_PATH = re.compile(r"(^| )(DIRECTORY|LOCATION|[(,] ['\"]?PATH['\"]?( =)?)$")
SETTING = re.compile(r"SET\s+([\w.:-]+)\s*=\s*(.*)", re.IGNORECASE | re.DOTALL)
# Where Spark says that an error is. In a view's text, it says "== SQL of VIEW".
POSITION = re.compile(r"(?:; | \(|== SQL \()line (\d+),? pos(?:ition)? \d+\)?")
VARIABLE = re.compile(r"\$\{(?:(env|hivevar|hiveconf|sparkconf|spark):)?([\w.-]+)\}")
SUBSTITUTE = "spark.sql.variable.substitute"


@dataclass(frozen=True)
class Names:
    """What a script's names stand for."""

    inputs: dict[str, str] = field(default_factory=dict)
    """The URI of each file input and earlier result."""
    tables: dict[str, str] = field(default_factory=dict)
    folders: dict[str, str] = field(default_factory=dict)
    """The URI of each output that is not a table."""
    values: dict[str, Any] = field(default_factory=dict)

    def __iter__(self) -> Iterator[str]:
        return iter([*self.inputs, *self.tables, *self.folders, *self.values])

    def has(self, name: str) -> bool:
        return name in self or (isinstance(self.values.get("date"), date) and bool(DATE.fullmatch(f"{{{name}}}")))

    def value(self, name: str) -> Any:
        if name in self.values:
            return self.values[name]
        text = fill_date(f"{{{name}}}", self.values["date"])
        return text if ":" in name else date.fromisoformat(text)


class Runner:
    def __init__(self, spark: SparkSession, names: Names) -> None:
        self._spark = spark
        self._names = names
        self._unread = {name.upper(): name for name in names.inputs}
        self._unreadable: dict[str, str] = {}
        self._has_variables = spark.conf.get(SUBSTITUTE) == "true"
        spark.conf.set(SUBSTITUTE, "false")
        # It would print each error a second time, as JSON with the JVM's whole stack.
        PySparkLogger.getLogger("SQLQueryContextLogger").disabled = True

    def check(self, statement: Statement) -> None:
        """Refuses a name that stands for nothing, and one in quotes, which would silently be compared as text."""
        for token in statement.tokens:
            if (name := token.placeholder) and not self._names.has(name):
                known = ", ".join(f"{{{each}}}" for each in self._names) or "none"
                raise statement.error(f"{token.text} names nothing; the names are {known}", token)
            for found in PLACEHOLDER.finditer(token.text) if token.text[0] in "'\"" else []:
                if self._names.has(found[1]) and token.text[found.start() - 1] != "$":
                    remedy = "write it outside the quotes for its value, or put r before them to keep the text"
                    raise statement.error(f"{found[0]} is in a string; {remedy}", token)

    def run(self, statement: Statement, renamed: dict[Token, str] | None = None) -> DataFrame:
        """A command is carried out at once, and a query when its rows are asked for."""
        with self.blaming(statement):
            replaced, values = self._bind(statement)
            if (setting := SETTING.fullmatch(statement.text())) and self._set(setting[1], setting[2], values):
                return self._spark.range(0).drop("id")
            self._make_views(statement, replaced)
            return self._spark.sql(self.expand(statement.text(replaced | (renamed or {})), statement), values or None)

    def finish(self, statement: Statement, frame: DataFrame) -> None:
        """Runs a query whose rows nobody wants, since it may be a check, such as `SELECT assert_true(...)`."""
        if is_query(statement, frame):
            with self.blaming(statement):
                frame.write.format("noop").mode("overwrite").save()

    @contextmanager
    def blaming(self, statement: Statement) -> Iterator[None]:
        try:
            yield
        except (BrokenPipeError, KeyboardInterrupt):
            raise
        except Exception as error:
            position = POSITION.search(str(error).partition("JVM stacktrace")[0])
            cause = POSITION.sub("", explain(error.with_traceback(None), None).partition("\n== SQL")[0])
            cause = re.sub(r"^\w+:\s+(?=\[)| ?SQLSTATE: \w+", "", cause).strip()
            if missing := re.match(r"\[TABLE_OR_VIEW_NOT_FOUND\] The table or view `([^`]*)` cannot be found", cause):
                cause = self._unreadable.get(missing[1].upper()) or self._no_view(missing[1])
            raise statement.error(cause, line=int(position[1]) if position else 1) from error

    def _set(self, key: str, text: str, values: dict[str, Any]) -> bool:
        """Carries out a SET that Spark cannot. It takes the rest of the statement as it is, so it binds nothing."""
        if key == SUBSTITUTE:
            self._has_variables = text.lower() == "true"
        elif values and PLACEHOLDER.fullmatch(text):
            self._spark.conf.set(key, str(*values.values()))
        elif values:
            raise JobError("a setting's value may be one {NAME}, with nothing around it. For a variable, write SET VAR")
        return key == SUBSTITUTE or bool(values)

    def _no_view(self, name: str) -> str:
        if name in self._names and name not in self._names.inputs:
            return f"there is no view named {name}; write it as {{{name}}}"
        views = ", ".join(list(self._names.inputs)[:30])
        return f"there is no table or view named {name}" + (f"; the views are {views}" if views else "")

    def expand(self, text: str, statement: Statement) -> str:
        """Spark's `${name}`, which Spark itself would also replace within bound values, and with nothing if unset."""
        code = "".join(token.text for token in statement.tokens)

        def value(found: re.Match[str]) -> str:
            given = os.environ.get(found[2]) if found[1] == "env" else self._spark.conf.get(found[2], None)
            if given is None and found[0] in code:
                raise JobError(f"{found[0]} has no value; SET it, or for a parameter of the job write {{{found[2]}}}")
            return given or ""

        return VARIABLE.sub(value, text) if self._has_variables else text

    def _bind(self, statement: Statement) -> tuple[dict[Token, str], dict[str, Any]]:
        """The text for each placeholder, which is a quoted name or a parameter marker, and the markers' values."""
        names, words = self._names, statement.words
        replaced: dict[Token, str] = {}
        values: dict[str, Any] = {}

        def marker(value: Any) -> str:
            values[key := f"value{len(values)}"] = value
            return f":{key}"

        for at, token in enumerate(statement.tokens):
            if not (name := token.placeholder):
                continue
            before, after = " ".join(words[max(at - 3, 0) : at]), "".join(words[at + 1 : at + 2])
            uri = names.inputs.get(name) or names.folders.get(name)
            if name in names.tables:
                text = ".".join(map(quoted, names.tables[name].split(".")))
            elif not uri:
                value = names.value(name)
                is_listed = isinstance(value, list) and re.search(r"\b(IN|ARRAY) \($", before)
                if is_listed and not value:
                    text = "SELECT NULL WHERE false" if before.endswith("IN (") else ""
                else:
                    text = ", ".join(map(marker, value)) if is_listed else marker(value)
            elif before.endswith("."):
                text = quoted(uri)
            elif before.endswith("DIRECTORY"):
                if name in names.inputs:
                    raise JobError(f"{name} is an input, and cannot be written; list the folder in the job's outputs")
                text = marker(uri) + ("" if after in ("USING", "STORED", "ROW") else " USING parquet")
            elif TAKES_A_PATH.search(before):
                text = marker(uri)
            elif name in names.inputs:
                text = quoted(name)
            else:
                raise JobError(
                    f"{name} is a folder; write it with INSERT OVERWRITE DIRECTORY {token.text}, "
                    f"and read it as parquet.{token.text}"
                )
            replaced[token] = text
        return replaced, values

    def _make_views(self, statement: Statement, replaced: dict[Token, str]) -> None:
        """A word may only name a column, so an input that cannot be read is no error until Spark misses its view."""
        words = [replaced.get(token, token.text).upper().strip("`") for token in statement.tokens]
        pairs = list(zip(["", *words], words, strict=False))
        used = {word for before, word in pairs if before != "VIEW"}
        if used & {"IDENTIFIER", "IMMEDIATE"}:
            used.update(re.findall(r"[\w-]+", " ".join([*words, *map(str, self._names.values.values())]).upper()))
        for word in used & self._unread.keys():
            name = self._unread[word]
            try:
                # Without the projection, INSERT INTO would write among the input's files.
                read(self._spark, self._names.inputs[name]).select("*").createTempView(quoted(name))
                del self._unread[word]
            except Exception as error:
                self._unreadable[word] = f"{name} cannot be read: {explain(error, None)}"
        # The script makes a view of this name itself.
        for word in {word for before, word in pairs if before == "VIEW"}:
            self._unread.pop(word, None)


def is_query(statement: Statement, frame: DataFrame) -> bool:
    """`WITH ... INSERT` has no columns, and SET and SHOW have some."""
    return (statement.is_block or statement.words[0] in QUERY_STARTS) and bool(frame.columns)
