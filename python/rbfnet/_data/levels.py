"""The levels of a categorical column, and the position of each cell among them."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .cells import Coded
from .quantities import MISSING_WORDS, NUMBER, as_text, is_missing, read_value

Level = str | bool | int | float
UNSEEN = -1

_BOOLEANS = {"false": 0, "true": 1}
_MOST_IN_A_STREAM, _MOST_SEEN_ONCE = 1 << 16, 1 << 14  # levels, which bound a stream's memory
_IDENTIFIER_SHARE, _IDENTIFIER_COUNT = 0.95, 50  # of the rows, whose values occur once


def as_level(value: Any) -> Level | None:
    """What a file can hold of a value, the same from every library. None for a missing cell."""
    if isinstance(value, str | bytes):
        return unicodedata.normalize("NFC", " ".join(as_text(value).split())) or None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer) and not isinstance(value, np.timedelta64):
        return int(value)
    if is_missing(value):
        return None
    if (reading := read_value(value)) is None:
        return str(value)
    return int(reading[0]) if reading[0].is_integer() else float(reading[0])


def _fold(spelling: str) -> str:
    folded = unicodedata.normalize("NFKC", spelling).casefold()
    return folded.removesuffix(".") if len(folded) > 3 else folded


def _key(spelling: str) -> str | float:
    """Equal for the ways to write one level: in any case, and 7 as "7", "07" or "7.0"."""
    if len(spelling) < 40 and NUMBER.fullmatch(spelling):
        return int(spelling) if spelling.lstrip("+-").isdecimal() else float(spelling)
    folded = _fold(spelling)
    return _BOOLEANS.get(folded, folded)


def case_may_matter(spellings: Iterable[str]) -> bool:
    """As between "mW" and "MW", or "AaBb" and "AaBB", but not between "red" and "Red"."""
    odd = [s for s in spellings if len(s) <= 2 or s not in (s.lower(), s.upper(), s.title(), s.capitalize())]
    return len(odd) > 1


class Levels:
    """Immutable. Where two levels have one key, cells must be spelled exactly."""

    def __init__(self, values: list[Level]) -> None:
        self.values = values
        self._by_spelling = {str(value): position for position, value in enumerate(values)}
        self._by_key = {_key(spelling): position for spelling, position in self._by_spelling.items()}
        self._seen_once: frozenset[str | float] = frozenset()  # keys, which are neither saved nor pickled

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.values,)

    def as_array(self) -> NDArray[Any]:
        kinds = set(map(type, self.values))
        return np.array(self.values, None if len(kinds) == 1 and str not in kinds else object)

    def position(self, value: Any) -> float:
        if type(value) is str and (position := self._by_spelling.get(value)) is not None:
            return position
        if (level := as_level(value)) is None:
            return math.nan
        if isinstance(level, float) and math.isinf(level):
            return level  # for the caller to refuse
        spelling = str(level)
        if (position := self._by_spelling.get(spelling)) is not None:
            return position
        key = _key(spelling)
        if len(self._by_key) == len(self.values) and key in self._by_key:
            return self._by_key[key]
        return math.nan if key in MISSING_WORDS else UNSEEN

    def positions(self, cells: Coded) -> NDArray[np.float64]:
        return cells.expand(list(map(self.position, cells.values)))

    def are_all_words(self) -> bool:
        return bool(self.values) and all(isinstance(key, str) for key in self._by_key)

    @classmethod
    def of(cls, cells: Coded, is_declared: bool) -> Self:
        """In an order that depends on neither the rows' order nor their spelling."""
        counts = cells.counts()
        # Names and serial numbers teach nothing, and must not end up in a model file.
        if counts.count(1) >= max(_IDENTIFIER_SHARE * sum(counts), _IDENTIFIER_COUNT):
            counts = [count if count > 1 else 0 for count in counts]
        levels = _levels_of(zip(cells.values, counts, strict=True), is_declared)
        are_booleans = levels and all(str(level).casefold() in _BOOLEANS for level in levels)
        return cls([False, True] if are_booleans else levels)

    def extended(self, cells: Coded) -> Self:
        """With the values that have now come twice, as no identifier does. They take the last positions."""
        unseen = [
            (value, count, _key(str(as_level(value))))
            for value, count in zip(cells.values, cells.counts(), strict=True)
            if count and self.position(value) == UNSEEN
        ]
        if not unseen or len(self.values) >= _MOST_IN_A_STREAM:
            return self
        totals = Counter[str | float]()
        for _, count, key in unseen:
            totals[key] += count
        singles = {key for key, total in totals.items() if total == 1} - self._seen_once
        repeated = [(value, count) for value, count, key in unseen if key not in singles]
        levels = _levels_of(repeated, is_declared=True)[: _MOST_IN_A_STREAM - len(self.values)]

        grown = type(self).__new__(type(self))
        vars(grown).update(vars(self))
        if len(singles) <= _MOST_SEEN_ONCE:
            has_room = len(self._seen_once) + len(singles) <= _MOST_SEEN_ONCE
            grown._seen_once = self._seen_once | singles if has_room else frozenset(singles)
        if levels:
            added = {str(level): position for position, level in enumerate(levels, len(self.values))}
            grown.values, grown._by_spelling = self.values + levels, self._by_spelling | added
            grown._by_key = self._by_key | {_key(spelling): position for spelling, position in added.items()}
        return grown


def _levels_of(counted: Iterable[tuple[Any, int]], is_declared: bool) -> list[Level]:
    counts = Counter[str]()
    levels: dict[str, Level] = {}
    for value, count in counted:
        if count and (level := as_level(value)) is not None:
            counts[str(level)] += count
            levels[str(level)] = level
    groups: dict[str | float, list[str]] = defaultdict(list)
    for spelling in sorted(counts):
        groups[_key(spelling)].append(spelling)
    has_initials = sum(isinstance(key, str) and len(key) == 2 and key != "no" for key in groups) > 1
    for word in MISSING_WORDS - ({"na"} if has_initials else set()):  # beside EU, NA is a place
        groups.pop(word, None)
    is_exact = _must_stay_apart(groups, is_declared)
    return [
        levels[spelling]
        for key in sorted(groups, key=lambda key: (isinstance(key, str), key))
        for spelling in (groups[key] if is_exact else [max(groups[key], key=counts.__getitem__)])
    ]


def _must_stay_apart(groups: dict[str | float, list[str]], is_declared: bool) -> bool:
    """Whether the spellings of one key are different levels."""
    clashes = [spellings for spellings in groups.values() if len(spellings) > 1]
    if any(len(set(map(_fold, spellings))) > 1 for spellings in clashes):  # such as "1.1" and "1.10"
        return True
    doubtful = list(filter(case_may_matter, clashes))
    if not doubtful or 10 * len(doubtful) < len(groups):  # a few among many are slips of typing
        return False
    if not is_declared:
        raise ValueError(
            f"has {' and '.join(map(repr, doubtful[0][:2]))}, which differ only in letter case. If they mean "
            "the same, put the column in one case. If they do not, name the column in `categorical`"
        )
    return True
