"""Numbers as people type them: padded, grouped in thousands, with a decimal point or a decimal comma."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from yard.table.flaw import Flaw

MISSING = ["", "NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N", "-", "?", "."]
_CURRENCY = "[$€£¥]"
_SPACING = "[ '\u2019]"
_PLAIN = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_DOUBTFUL = r"^[+-]?[1-9]\d{0,2}[%s]\d{3}$"
_OTHER = {".": ",", ",": "."}
_WRITTEN_WITH = {
    mark: rf"^[+-]?([1-9]\d{{0,2}}([{group}]\d{{3}})+([{mark}]\d*)?|\d*[{mark}]?\d*([eE][+-]?\d+)?)$"
    for mark, group in _OTHER.items()
}


class Notation(NamedTuple):
    mark: str | None
    """The decimal mark. Without one, each value has to show its own."""
    grouped: bool = False
    """Whether the other mark alone, as in `1,234` where the mark is a point, is known to set off thousands."""


def looks_numeric(text: str) -> bool:
    return re.match(rf"[\s\"'(+\u2212.,-]*{_CURRENCY}?\s*-?\d", text) is not None


def decimal_mark(rows: Iterable[Iterable[str]]) -> str | None:
    """The mark that most rows show, unless it would turn far more values such as `40.742` into thousands."""
    shown: Counter[str] = Counter()
    doubtful: Counter[str] = Counter()
    for row in rows:
        values = [re.sub(r"[^\d.,]", "", text) for text in row if ("." in text or "," in text) and looks_numeric(text)]
        fitting = [[mark for mark, pattern in _WRITTEN_WITH.items() if re.match(pattern, each)] for each in values]
        shown.update({marks[0] for marks in fitting if len(marks) == 1})
        doubtful.update({mark for mark in ".," for each in values if re.match(_DOUBTFUL % mark, each)})
    mark = max(".,", key=shown.__getitem__)
    return mark if 2 * shown[mark] > doubtful[_OTHER[mark]] + 1 else None


def trimmed(texts: pa.Array) -> pa.Array:
    """Without padding, and null where the text stands for a missing value."""
    texts = pc.utf8_trim(texts, ' \t"\u00a0')
    return pc.if_else(pc.is_in(texts, pa.array(MISSING)), None, texts)


def to_numbers(name: str, texts: pa.Array, notation: Notation) -> pa.Array:
    """A missing value becomes null, and any other that is no number becomes NaN. No value depends on another."""
    mark = notation.mark
    if mark == "." or not pc.any(pc.match_substring(texts, ".")).as_py():
        for trim in (False, True):
            plain = trimmed(texts) if trim else texts
            with suppress(pa.ArrowInvalid):
                numbers = (pc.replace_substring(plain, ",", ".") if mark == "," else plain).cast(pa.float64())
                if not pc.any(pc.is_nan(numbers)).as_py():
                    return numbers

    def refuse(which: pa.Array, cause: str) -> None:
        if len(values := texts.filter(which)):
            raise Flaw(f"{name} is {values[0].as_py()!r}, {cause}", values[0].as_py())

    bare = _bare(texts)
    fits = {each: pc.match_substring_regex(bare, pattern) for each, pattern in _WRITTEN_WITH.items()}
    remedy = "set the parameter decimal=point or decimal=comma"
    if not notation.grouped:
        doubtful = pc.match_substring_regex(bare, _DOUBTFUL % (_OTHER[mark] if mark else ".,"))
        refuse(doubtful, f"which could hold a decimal mark or a thousands separator; {remedy}")
    if mark:
        foreign = pc.and_not(fits[_OTHER[mark]], fits[mark])
        refuse(foreign, f"but the decimal mark is taken to be {mark!r}; use one mark throughout, or {remedy}")
    plain = bare
    for each in mark or ".,":
        plain = pc.if_else(
            fits[each], pc.replace_substring(pc.replace_substring(bare, _OTHER[each], ""), each, "."), plain
        )
    return pc.if_else(pc.match_substring_regex(plain, _PLAIN), plain, "nan").cast(pa.float64())


def _bare(texts: pa.Array) -> pa.Array:
    # Normalising makes full-width digits plain, and would do the same to footnote marks and fractions.
    texts = pc.utf8_normalize(pc.replace_substring_regex(trimmed(texts), r"\p{No}", "?"), "NFKC")
    texts = pc.replace_substring(texts, "\u2212", "-")
    texts = pc.replace_substring_regex(texts, rf"^'|^([(+-]?){_CURRENCY}\s*|\s*{_CURRENCY}(\)?)$", r"\1\2")
    texts = pc.replace_substring_regex(texts, r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")
    is_spaced = pc.match_substring_regex(texts, rf"^[+-]?\d{{1,3}}({_SPACING}\d{{3}})+([.,]\d*)?$")
    return pc.if_else(is_spaced, pc.replace_substring_regex(texts, _SPACING, ""), texts)
