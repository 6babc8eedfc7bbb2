"""Numbers and times that arrive as Python objects or as text, and text that only looks like them."""

import datetime
import decimal
import math
import numbers
import re
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np

from .cells import Coded, Measured, Quantity, in_seconds

MISSING_WORDS = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "null"])
_MISSING_AMONG_NUMBERS = MISSING_WORDS | {"none", "nat", "missing", "?", "-", "--", "–", "—", "."}
_FEW_VALUES = 16  # as categories, so few numbers lose nothing

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d.*)?", re.ASCII)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_LIKE = re.compile(
    r"([a-z]{3,9},?\ )?("  # a weekday
    r"\d{4}([-/.])\d\d?\3\d\d? | \d\d?([-/.])\ ?\d\d?\4\ ?(\d\d|\d{4}) | \d{4}年\d+月\d+日"
    rf"| \d\d?(st|nd|rd|th|\.)?[-/\ ]?({_MONTH}|[^\W\d]{{3,9}}\.?(?=\ \d{{4}}))[-/\ ,]*\d{{2,4}}"
    rf"| {_MONTH}[-/\ ]\d\d?(st|nd|rd|th)?[-/\ ,]+\d{{2,4}}"
    r")([t\ ,].*)?",
    re.IGNORECASE | re.VERBOSE,
)
_CLOCK_LIKE = re.compile(r"(-?\d+ days?,? )?\+?\d+:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?", re.IGNORECASE)
_SIGN = r"(?:[-+−–(=~'\"\s$€£¥₹]|R\$|US\$|USD|EUR|GBP|CHF)*"
_NUMBER_LIKE = re.compile(
    rf"{_SIGN}(?:\d+(?:[.,'’_\s]\d{{2,3}})*(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
    r"[-)%\"\s$€£¥₹]*(?P<unit>°?[^\W\d_][^\s\d]{0,9})?"
)
_HOW_TO_KEEP = "If its values are categories, name the column in `categorical`"


def is_missing(value: Any) -> bool:
    """None, or any kind of NaN. pandas' NA answers a comparison with itself."""
    return value is None or str(value == value) != "True"


def as_text(value: str | bytes) -> str:
    return (value if isinstance(value, str) else value.decode(errors="backslashreplace")).strip()


def read_value(value: Any) -> tuple[float, Quantity | None] | None:
    """A cell's number and what it measures: NaN and None for a missing cell. None for other text."""
    if isinstance(value, str | bytes):
        return _read_text(as_text(value))
    if is_missing(value):
        return math.nan, None
    if isinstance(value, np.datetime64 | np.timedelta64):
        (seconds,), quantity = in_seconds(np.array([value]))
        return seconds, quantity
    if isinstance(value, numbers.Real | decimal.Decimal | np.bool_):
        try:
            return float(value), "numbers"
        except OverflowError:
            return math.inf, "numbers"
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return _read_time(value)
    if hasattr(value, "to_timestamp"):  # a period of pandas
        return _read_time(value.to_timestamp())
    if isinstance(value, numbers.Complex):
        raise ValueError(f"has the complex number {value}. Complex data not supported")
    return None


def _read_text(text: str) -> tuple[float, Quantity | None] | None:
    if text.casefold() in _MISSING_AMONG_NUMBERS:
        return math.nan, None
    if NUMBER.fullmatch(text) or text.lstrip("+-").casefold() in ("inf", "infinity"):
        with suppress(ValueError):
            return float(text), "numbers"
    if _ISO_DATE.fullmatch(text):
        with suppress(ValueError):
            return _read_time(datetime.datetime.fromisoformat(text))
    return None


def _read_time(time: datetime.date | datetime.time | datetime.timedelta) -> tuple[float, Quantity]:
    """The same bits as `in_seconds`. A time of day is the duration since midnight."""
    nanoseconds = getattr(time, "nanoseconds", 0)  # of a pandas duration
    quantity: Quantity = "durations"
    if isinstance(time, datetime.time):
        time = datetime.datetime.combine(datetime.date.min, time, None) - datetime.datetime.min
    elif isinstance(time, datetime.datetime):
        quantity = "dates with a time zone" if time.tzinfo else "dates"
        time = time - datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC if time.tzinfo else None)
    elif isinstance(time, datetime.date):
        time, quantity = time - datetime.date(1970, 1, 1), "dates"
    return time.days * 86400 + time.seconds + (time.microseconds * 1000 + nanoseconds) / 10**9, quantity


def measure(cells: Coded) -> Measured | None:
    """The column as one quantity, if it is one."""
    values, quantities = [], set[Quantity | None]()
    for value in cells.values:
        if (reading := read_value(value)) is None:
            return None
        values.append(reading[0])
        quantities.add(reading[1])
    found = [quantity for quantity in quantities if quantity]
    return Measured(cells.expand(values), *found) if len(found) < 2 else None


def misfits(cells: Coded, quantity: Quantity = "numbers") -> set[int]:
    """The indices of the values that are neither missing nor of that quantity."""
    readings = map(read_value, cells.values)
    return {index for index, each in enumerate(readings) if not each or each[1] not in (quantity, None)}


def refuse_bare_integers(cells: Coded) -> None:
    """No reader of files leaves these as text, so they may well be codes."""
    if all(isinstance(value, str) and value.isdecimal() for value in cells.values):
        raise ValueError(
            f"holds whole numbers as text, such as {cells.cite()}. If they are quantities, convert the "
            f"column to a numeric type. {_HOW_TO_KEEP}"
        )


def refuse_misread(cells: Coded) -> None:
    """Raise if a column that `measure` could not read is one of numbers or dates, and not of categories."""
    texts = {
        index: text
        for index, value in enumerate(cells.values)
        if not is_missing(value) and (text := as_text(str(value))).casefold() not in _MISSING_AMONG_NUMBERS
    }
    is_varied, counts = len(texts) > _FEW_VALUES, cells.counts()

    def prevail(alike: set[int]) -> bool:
        strays = texts.keys() - alike
        are_accidents = len(strays) <= len(alike) and all(counts[index] == 1 for index in strays)
        return bool(alike) and (are_accidents or (is_varied and len(strays) <= len(texts) / 5))

    def culprit(alike: set[int], quantity: Quantity) -> str:
        unread = misfits(cells, quantity)
        return cells.cite(unread & alike or unread)

    dates = {
        index
        for index, text in texts.items()
        if _DATE_LIKE.fullmatch(text) or (is_varied and _CLOCK_LIKE.fullmatch(text))
    }
    if prevail(dates):
        raise ValueError(
            f"holds dates or times as text, and {culprit(dates, 'dates')} is not spelled 2024-01-31 or "
            "2024-01-31 13:45:00, with a time zone in every row or in none. Convert the column with its "
            f"format, as by pandas.to_datetime or polars' str.to_datetime. {_HOW_TO_KEEP}"
        )
    bounds = "<>≤≥" if is_varied else ""  # among few values, "<30" names a group
    matches = {index: _NUMBER_LIKE.fullmatch(text.lstrip(bounds)) for index, text in texts.items()}
    units = {index: match["unit"] for index, match in matches.items() if match}
    usual = Counter(units.values()).most_common(1)[0][0] if is_varied and units else None
    if prevail(amounts := {index for index, unit in units.items() if unit in (None, usual)}):
        raise ValueError(
            f"holds numbers as text, and {culprit(amounts, 'numbers')} is not a plain number. Read the file "
            "with its decimal mark (decimal=',' in pandas, decimal_comma=True in polars), its thousands "
            f"separator and its words for missing cells, or clean the column. {_HOW_TO_KEEP}"
        )


def refuse_unsplit(name: str, cells: Coded) -> None:
    """Raise if a column is a whole file that was read with the wrong separator."""
    for separator in ";\t|,":
        fields = [str(value).count(separator) for value in cells.values] if separator in name else []
        if fields and fields.count(name.count(separator)) > 0.9 * len(fields) and len(fields) > _FEW_VALUES:
            raise ValueError(
                f"is several columns in one, as in {cells.cite()}. Read the file with the separator "
                f"{separator!r}. {_HOW_TO_KEEP}"
            )
