"""Splits a script into statements. Spark's own lexer and parser say what a string, a comment and a block are."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from py4j.java_gateway import get_field
from pyspark.errors import ParseException
from pyspark.sql import SparkSession
from sparkyard import JobError, files

PLACEHOLDER = re.compile(r"\{([A-Za-z][\w-]*|date[-+:][^{}\n]*)\}", re.ASCII)
SHOWN_LINES = 7


class Token(NamedTuple):
    """A word, a sign, a string or a whole `{NAME}`."""

    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def placeholder(self) -> str | None:
        found = PLACEHOLDER.fullmatch(self.text)
        return found[1] if found else None


@dataclass(frozen=True)
class Statement:
    script: "Script"
    tokens: Sequence[Token]

    @property
    def words(self) -> list[str]:
        return [token.text.upper() for token in self.tokens]

    @property
    def is_block(self) -> bool:
        return self.tokens[0].text.upper() == "BEGIN"

    def text(self, replaced: dict[Token, str] | None = None) -> str:
        """From its first token to its last, with every line where it was."""
        source, parts, at = self.script.text, [], self.tokens[0].start
        for token, new in sorted((replaced or {}).items()):
            parts += [source[at : token.start], new]
            at = token.end
        return "".join([*parts, source[at : self.tokens[-1].end]])

    def error(self, cause: str, token: Token | None = None, *, line: int = 1) -> JobError:
        """Shows the statement. The line is a token's, or counts from the statement's first."""
        first, last = (self.script.line_at(each) for each in (self.tokens[0].start, self.tokens[-1].end))
        at = self.script.line_at(token.start) if token else min(first + line - 1, last)
        start = max(first, min(at - SHOWN_LINES // 2, last - SHOWN_LINES + 1))
        lines = self.script.text.split("\n")
        shown = [
            f"{'>' if number == at else ' '} {number:>{len(str(last))}} | {lines[number - 1][:160]}".rstrip()
            for number in sorted({first, *range(start, min(start + SHOWN_LINES, last + 1))})
        ]
        return JobError("\n".join([f"{self.script.name}, line {at}: {cause}", *shown]))


class Script:
    def __init__(self, spark: SparkSession, name: str, text: str) -> None:
        self.name = name
        self.text = re.sub(r"\r\n?", "\n", text)
        self.parser = spark._jsparkSession.sessionState().sqlParser()

    def line_at(self, index: int) -> int:
        return self.text.count("\n", 0, index) + 1

    def statements(self) -> Iterator[Statement]:
        """A semicolon ends a statement, except within BEGIN and END. The last one needs none."""
        pending: list[Token] = []
        for token in self.tokens():
            if token.text != ";" or (pending and self.is_open(Statement(self, pending))):
                pending.append(token)
            elif pending:
                yield Statement(self, pending)
                pending = []
        if pending:
            yield Statement(self, pending)

    def is_open(self, statement: Statement) -> bool:
        """Whether this is a block short of its END. That word also ends CASE and IF, and can name a column."""
        if not statement.is_block:
            return False
        if "END" not in [token.text.upper() for token in statement.tokens[-2:]]:
            return True
        try:
            self.parser.parsePlan(statement.text({each: ":value" for each in statement.tokens if each.placeholder}))
        except ParseException as error:
            return "end of input" in str(error).partition("== SQL")[0]
        return False

    def is_query(self, text: str) -> bool:
        """Raises for what is no statement at all."""
        try:
            self.parser.parseQuery(text)
        except ParseException:
            self.parser.parsePlan(text)
            return False
        return True

    def tokens(self) -> list[Token]:
        """All but comments and spaces."""
        jvm = files.jvm()
        # The lexer knows only capitals, and would read `--` in a placeholder as a comment.
        masked = PLACEHOLDER.sub(lambda found: re.sub(r"[-/]", "_", found[0]), self.text)
        capitals = re.sub("[a-z]+", lambda found: found[0].upper(), masked)
        lexer = jvm.org.apache.spark.sql.catalyst.parser.SqlBaseLexer(
            jvm.org.antlr.v4.runtime.CharStreams.fromString(capitals)
        )
        lexed = lexer.getAllTokens()
        spans = list(
            zip(*(_each(lexed, name) for name in ("getStartIndex", "getStopIndex", "getChannel")), strict=True)
        )
        tokens: list[Token] = []
        for start, last, is_hidden in spans:
            if is_hidden or (tokens and start < tokens[-1].end):
                continue
            # `${name}` is a variable of Spark's own.
            found = self.text[start - 1 : start] != "$" and PLACEHOLDER.match(self.text, start)
            tokens.append(Token(start, found[0] if found else self.text[start : last + 1]))
        if get_field(lexer, "has_unclosed_bracketed_comment"):
            line = self.line_at(spans[-1][0])
            raise JobError(f"{self.name}, line {line}: this comment has no end; each /* needs its */, also within one")
        return tokens


def _each(tokens: Any, getter: str) -> list[int]:
    """A call into the JVM for each token would add up to seconds."""
    collections = files.jvm().org.apache.commons.collections4
    values = collections.CollectionUtils.collect(tokens, collections.TransformerUtils.invokerTransformer(getter))
    return [int(number) for number in re.findall(r"\d+", values.toString())]
