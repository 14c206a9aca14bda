"""The columns that a job asks for, and how they are found among a file's own."""

import argparse
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Literal
from urllib.parse import unquote

from yard.table.flaw import Flaw


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["number", "category", "carried"] = "number"
    """A carried column only passes through to the output."""
    optional: bool = False
    """Whether a file may lack the column, and a row its value."""

    @property
    def key(self) -> str:
        """The column's name in parsed tables, where one column may be both used and carried."""
        return f"{self.name} (carried)" if self.kind == "carried" else self.name


@dataclass(frozen=True)
class Request:
    columns: tuple[Column, ...]
    rename: dict[str, str] = field(default_factory=dict)
    """From a file's name for a column to the job's."""
    header: tuple[str, ...] = ()
    """The names of the columns in files that have no header."""
    decimal: str | None = None
    totals: Literal["skip", "keep"] | None = None
    typed: bool = False
    """Whether carried columns keep the types that they have in Parquet files and tables, or become text."""
    folders: dict[str, str] = field(default_factory=dict)
    """The columns that a file has by lying in folders such as `day=2014-04-01`, by their canonical names."""

    def for_file(self, uri: str) -> "Request":
        pairs = [unquote(folder).split("=", 1) for folder in uri.split("/")[:-1] if "=" in folder]
        values = {self.canonical(name): value.replace("__HIVE_DEFAULT_PARTITION__", "") for name, value in pairs}
        return replace(self, folders=values)

    def canonical(self, name: str) -> str:
        renamed = (new for old, new in self.rename.items() if plain(old) == plain(name))
        return plain(next(renamed, name))

    def matches(self, names: Sequence[str]) -> int:
        """How many of the requested columns are among `names`."""
        return len({self.canonical(name) for name in names} & {self.canonical(column.name) for column in self.columns})

    def positions(self, names: Sequence[str]) -> tuple[int | None, ...]:
        """Where each requested column is among a file's `names`."""
        canonical = [self.canonical(name) for name in names]
        found: list[int | None] = []
        for column in self.columns:
            wanted = self.canonical(column.name)
            places = [place for place, name in enumerate(canonical) if name == wanted]
            if len(places) > 1:
                both = " and ".join(f"{place + 1} ({names[place]})" for place in places)
                raise Flaw(f"columns {both} could each be {column.name}; rename or remove all but one")
            found.append(places[0] if places else None)
        known = {*canonical, *self.folders}
        if missing := [
            each.name for each in self.columns if self.canonical(each.name) not in known and not each.optional
        ]:
            spare = [name for place, name in enumerate(names) if place not in found]
            raise Flaw(_missing(list(dict.fromkeys(missing)), names, spare))
        return tuple(found)

    def numeric(self, positions: Sequence[int | None]) -> list[int]:
        """Those of the requested columns' `positions` that must hold numbers."""
        return [
            at for at, each in zip(positions, self.columns, strict=True) if each.kind == "number" and at is not None
        ]


def renames(text: str) -> dict[str, str]:
    """A flag's type: `theirs=ours` pairs, joined with commas."""
    pairs = [pair.rpartition("=") for pair in text.split(",") if pair.strip()]
    if not all(old.strip() and new.strip() for old, _, new in pairs):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of pairs such as MedianHouseAge=housing_median_age")
    return {old: new for old, _, new in pairs}


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold() or name.strip()


def _missing(missing: Sequence[str], names: Sequence[str], spare: Sequence[str]) -> str:
    subject = f"column {missing[0]} is" if len(missing) == 1 else f"columns {' and '.join(missing)} are"
    message = f"{subject} missing. The columns found are {', '.join(name[:60] for name in names[:50] if name)}."
    guesses = {name: max(spare, key=lambda other: _likeness(name, other)) for name in missing if spare}
    if likely := {name: guess for name, guess in guesses.items() if _likeness(name, guess) > 0.6}:
        pairs = ",".join(f"{guess}={name}" for name, guess in likely.items())
        return f"{message} Did you mean {' and '.join(likely.values())}? If so, set the parameter rename={pairs}"
    return f"{message} To use one of them, set the parameter rename=THEIRS={missing[0]}"


def _likeness(name: str, other: str) -> float:
    if plain(other).startswith(plain(name)):
        return 0.9
    return SequenceMatcher(None, _words_in_order(name), _words_in_order(other)).ratio()


def _words_in_order(name: str) -> str:
    return "".join(sorted(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)))
