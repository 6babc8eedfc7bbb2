"""A run's results: from laps to figures, and to and from JSON."""

import dataclasses
import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_type_hints

import numpy as np

FORMAT = "rbfnet-bench-1"
_MOST_FILE_BYTES = 2**24
_LEAST_CPU_SHARE = 0.8


class BenchError(Exception):
    """Ends the command with a message."""


class Key(NamedTuple):
    kernel: str
    precision: str
    isa: str
    threads: int


@dataclass(frozen=True)
class Machine:
    cpu: str
    system: str
    thread_limit: int
    version: str
    compiler: str


@dataclass(frozen=True)
class Entry:
    kernel: str
    precision: str
    isa: str
    threads: int
    fma: bool
    shape: str
    rows: int
    unit: str
    rate: float  # units a second
    gflops: float | None
    share_of_peak: float | None
    speedup: float | None  # over one thread
    spread: float | None  # the laps' interquartile range over their median
    n_laps: int

    @property
    def key(self) -> Key:
        return Key(self.kernel, self.precision, self.isa, self.threads)


@dataclass(frozen=True)
class Results:
    machine: Machine
    date: str
    quick: bool
    disturbed: bool
    entries: list[Entry]
    skipped: list[Key]  # for lack of time

    def to_json(self) -> str:
        skipped = [key._asdict() for key in self.skipped]
        return json.dumps({"format": FORMAT, **dataclasses.asdict(self), "skipped": skipped}, indent=1)

    def counterpart(self, entry: Entry) -> Entry | None:
        """The entry that did the same work in the same way."""
        return next((own for own in self.entries if (own.key, own.shape) == (entry.key, entry.shape)), None)


def summarize(samples: Iterable[dict[str, Any]]) -> list[Entry]:
    """One entry for each task, from the laps of all its rounds."""
    tasks: dict[Key, dict[str, Any]] = {}
    for sample in samples:
        key = Key(*(sample[name] for name in Key._fields))
        tasks.setdefault(key, sample | {"laps": []})["laps"] += sample["laps"]

    # A ceiling is the best that was seen: a lower one would flatter every share.
    seconds = {
        key: float((min if key.kernel == "peak" else np.median)(t["laps"])) for key, t in tasks.items()
    }
    rates = {key: task["count"] / seconds[key] for key, task in tasks.items()}
    gflops = {key: _ratio(task["flops"], 1e9 * seconds[key]) for key, task in tasks.items()}
    return [
        Entry(
            *key,
            **{name: task[name] for name in ("fma", "shape", "rows", "unit")},
            rate=rates[key],
            gflops=gflops[key],
            share_of_peak=_ratio(gflops[key], gflops.get(key._replace(kernel="peak"))),
            speedup=_ratio(rates[key], rates.get(key._replace(threads=1))),
            spread=_spread(task["laps"]),
            n_laps=len(task["laps"]),
        )
        for key, task in tasks.items()
    ]


def is_disturbed(samples: Sequence[dict[str, Any]], entries: Iterable[Entry]) -> bool:
    """Whether the peak, which never waits, went short of CPU time or was outrun."""
    shares: dict[int, list[float]] = {}
    for sample in samples:
        if sample["kernel"] == "peak":
            shares.setdefault(sample["threads"], []).append(sample["cpu_share"])
    is_starved = any(np.median(own) < _LEAST_CPU_SHARE for own in shares.values())
    return is_starved or any((entry.share_of_peak or 0) > 1 for entry in entries)


def _ratio(a: float | None, b: float | None) -> float | None:
    return None if a is None or b is None else a / b


def _spread(laps: Sequence[float]) -> float | None:
    low, median, high = np.percentile(laps, [25, 50, 75])
    return float((high - low) / median) if len(laps) >= 3 else None


def load(path: str) -> Results:
    try:
        with open(path, "rb") as file:
            record = json.loads(file.read(_MOST_FILE_BYTES))
    except OSError as error:
        raise BenchError(f"cannot read --compare {path!r}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise BenchError(f"--compare {path!r} must be JSON from `rbfnet bench --json`: {error}") from None
    try:
        return _parse(record)
    except ValueError as error:
        raise BenchError(f"--compare {path!r} is not a result of `rbfnet bench --json`: {error}") from None


def _parse(record: Any) -> Results:
    if (found := _field(record, "format", str, "the file")) != FORMAT:
        raise ValueError(f"its format must be {FORMAT!r}, but is {found!r:.60}")
    machine = Machine(**_fields(_field(record, "machine", dict, "the file"), Machine, "machine"))
    entries = [
        Entry(**_fields(entry, Entry, f"entry {index}"))
        for index, entry in enumerate(_field(record, "entries", list, "the file"))
    ]
    for index, entry in enumerate(entries):
        if entry.rate == 0:
            raise ValueError(f"'rate' in entry {index} must be positive, but is 0")
    quick, disturbed = (_field(record, name, bool, "the file") for name in ("quick", "disturbed"))
    return Results(machine, _field(record, "date", str, "the file"), quick, disturbed, entries, [])


def _fields(record: Any, kind: type, where: str) -> dict[str, Any]:
    return {name: _field(record, name, hint, where) for name, hint in get_type_hints(kind).items()}


def _field(record: Any, name: str, kind: Any, where: str) -> Any:
    if not isinstance(record, dict) or name not in record:
        raise ValueError(f"{where} has no {name!r}")
    value = record[name]
    if type(value) is int and issubclass(float, kind) and abs(value) < 2**63:
        value = float(value)  # other tools write 2.0 as 2
    if not isinstance(value, kind):
        raise ValueError(
            f"{name!r} in {where} must be {getattr(kind, '__name__', kind)}, but is {value!r:.60}"
        )
    if isinstance(value, float) and not 0 <= value < math.inf:
        raise ValueError(f"{name!r} in {where} must be finite and not negative, but is {value}")
    return value
