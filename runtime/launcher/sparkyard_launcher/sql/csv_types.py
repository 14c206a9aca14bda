"""The type of a CSV column. Each value sets bits for what it looks like, and the bits of all rows decide."""

from pyspark.sql import Column
from pyspark.sql import functions as sql
from yard.table.numerals import MISSING

WHOLE, NUMBER, DATE, TIME, BOOLEAN, TEXT = (2**bit for bit in range(6))
# Not as Spark reads it; a number such as 1.234; and a date such as 1/2/2027, with what it shows of its order.
SPELT, DOUBTFUL, EITHER_FIRST, DAY_FIRST, MONTH_FIRST, MONTH_NAMED = (2**bit for bit in range(6, 12))


# 00501 and +15550100 are codes, and more digits would not fit.
SIGN, DIGITS = r"(?!\+\d{7,}$)[+-]?", r"(0|[1-9]\d{0,17})"
EXPONENT = r"([eE][+-]?\d+)?"

DAY, MONTH, LATE_DAY = r"(0?[1-9]|[12]\d|3[01])", r"(0?[1-9]|1[0-2])", r"(1[3-9]|2\d|3[01])"
YEAR = r"([12]\d{3})"
CLOCK = r"([T ]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?"
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
NAMED = rf"((?i:{'|'.join(MONTHS)}))[a-z]*\.?"


def kind_of(value: Column, mark: Column) -> Column:
    """`mark` is the file's decimal mark, or empty if that is not known."""
    bare = _bare_number(value)

    def is_number(rest: str) -> Column:
        def written(point: str, group: str) -> Column:
            return bare.rlike(rf"^{SIGN}({DIGITS}|[1-9]\d{{0,2}}([{group}]\d{{3}}){{1,5}}){rest % {'point': point}}$")

        return sql.when(mark == ",", written(",", ".")).otherwise(written(".", ","))

    def is_date(spelling: str) -> Column:
        return value.rlike(f"^(?:{spelling}){CLOCK}$")

    dated = sql.when(value.contains(":"), TIME).otherwise(DATE)
    return (
        sql.when(value.isNull() | value.isin(MISSING), 0)
        .when(value.rlike(f"^{SIGN}{DIGITS}$"), WHOLE)
        .when((mark == ".") & value.rlike(rf"^{SIGN}({DIGITS}\.\d*|\.\d+){EXPONENT}$"), NUMBER)
        .when(is_date(f"{YEAR}-{MONTH}-{DAY}"), dated)
        .when(~value.rlike(r"\p{Nd}"), sql.when(sql.lower(value).isin("true", "false"), BOOLEAN).otherwise(TEXT))
        .when(is_date(f"{MONTH}/{MONTH}/{YEAR}"), dated + SPELT + EITHER_FIRST)
        .when(is_date(f"{MONTH}/{LATE_DAY}/{YEAR}"), dated + SPELT + MONTH_FIRST)
        .when(is_date(rf"{LATE_DAY}/{MONTH}/{YEAR}|{DAY}\.{MONTH}\.{YEAR}"), dated + SPELT + DAY_FIRST)
        .when(is_date(f"{YEAR}/{MONTH}/{DAY}"), dated + SPELT)
        .when(is_date(f"{DAY}[ -]{NAMED}[ -]{YEAR}|{NAMED} {DAY},? {YEAR}"), dated + SPELT + MONTH_NAMED)
        .when((mark == "") & bare.rlike(r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"), NUMBER + DOUBTFUL)
        .when(is_number(""), WHOLE + SPELT)
        .when(is_number(rf"([%(point)s]\d*)?{EXPONENT}"), NUMBER + SPELT)
        .otherwise(TEXT)
    )


def is_doubtful(kinds: int) -> bool:
    return bool(kinds & DOUBTFUL) and not kinds & (DATE | TIME | BOOLEAN | TEXT)


def typed(value: Column, mark: Column, kinds: int) -> Column:
    """A column stays text unless one type holds all of its values."""
    present = sql.when(~value.isin(MISSING), value)
    found = kinds & (SPELT - 1)
    if found == BOOLEAN:
        return present.cast("boolean")
    if found in (WHOLE, NUMBER, WHOLE | NUMBER):
        if kinds & SPELT:
            bare = _bare_number(present)
            present = sql.when(mark == ",", sql.translate(bare, ",.", ".")).otherwise(sql.translate(bare, ",", ""))
        return present.cast("bigint" if found == WHOLE else "double")
    order = kinds & (DAY_FIRST | MONTH_FIRST)
    is_ambiguous = order == DAY_FIRST | MONTH_FIRST or (kinds & EITHER_FIRST and not order)
    if found in (DATE, TIME, DATE | TIME) and not is_ambiguous:
        return (_iso_date(present, kinds) if kinds & SPELT else present).cast("date" if found == DATE else "timestamp")
    return value


def _bare_number(value: Column) -> Column:
    """With plain digits and signs, no typographic spaces between thousands, and accountants' (1.5) as -1.5."""
    wide = "".join(chr(ord(each) + 0xFEE0) for each in "0123456789.,-")
    plain = sql.translate(value, f"{wide}\u2212\u00a0\u202f", "0123456789.,--")
    return sql.regexp_replace(plain, r"^\((.*)\)$|^(.*\d)-$", "-$1$2")


def _iso_date(value: Column, kinds: int) -> Column:
    value = sql.regexp_replace(value, f"^{YEAR}/{MONTH}/", "$1-$2-")
    value = sql.regexp_replace(value, rf"^{DAY}[/.]{DAY}[/.]{YEAR}", "$3-$1-$2" if kinds & MONTH_FIRST else "$3-$2-$1")
    if not kinds & MONTH_NAMED:
        return value
    value = sql.regexp_replace(value, f"^{DAY}[ -]{NAMED}[ -]{YEAR}", "$3-$2-$1")
    value = sql.regexp_replace(value, f"^{NAMED} {DAY},? {YEAR}", "$3-$1-$2")
    for number, name in enumerate(MONTHS, 1):
        value = sql.regexp_replace(value, f"(?i)-{name}-", f"-{number}-")
    return value
