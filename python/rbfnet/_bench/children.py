"""Runs a child process for each instruction set, since a process chooses its own once, at import."""

import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from .results import BenchError, Key
from .worker import Order
from .workloads import WORKLOADS

TIMING_SECONDS = 24  # of laps, which the tasks share
MOST_TASK_SECONDS, QUICK_TASK_SECONDS = 0.08, 0.02
N_ROUNDS = 3
LIMIT_SECONDS = 50  # whatever is not done by then is left out

# NumPy's idle threads would spin on the cores that are being timed.
_SERIAL_NUMPY = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")

Sample = dict[str, Any]


def plan(kernels: Sequence[str], isas: Sequence[str], thread_counts: Sequence[int]) -> list[Key]:
    """The peak is always measured, and first."""
    return [
        Key(kernel, precision, isa, threads)
        for isa in isas
        for kernel, workload in WORKLOADS.items()
        if kernel == "peak" or kernel in kernels
        for precision in workload.precisions
        for threads in (thread_counts if workload.is_threaded else [1])
    ]


def collect(keys: Sequence[Key], is_quick: bool) -> list[Sample]:
    deadline = time.monotonic() + LIMIT_SECONDS
    n_rounds = 1 if is_quick else N_ROUNDS
    task_seconds = min(
        QUICK_TASK_SECONDS if is_quick else MOST_TASK_SECONDS, TIMING_SECONDS / (n_rounds * len(keys))
    )
    isas = list(dict.fromkeys(key.isa for key in keys))
    samples: list[Sample] = []
    for n_done, isa in enumerate(isas):
        tasks = [(key.kernel, key.precision, key.threads) for key in keys if key.isa == isa]
        # A first round may use the later sets' time: on a slow machine, the widest set matters most.
        seconds_left = deadline - time.monotonic()
        order = Order(tasks, n_rounds, task_seconds, 0.8 * seconds_left / (len(isas) - n_done))
        with Progress(isa, n_rounds * len(tasks)) as progress:
            samples += run_child(isa, order, seconds_left, progress.advance)
    return samples


def run_child(isa: str, order: Order, timeout: float, on_sample: Callable[[], None]) -> list[Sample]:
    command = [sys.executable, "-P", "-m", "rbfnet._bench.worker", json.dumps(dataclasses.asdict(order))]
    environment = os.environ | _SERIAL_NUMPY | {"RBFNET_ISA": isa, "PYTHONPATH": os.pathsep.join(sys.path)}
    samples, deadline = [], time.monotonic() + timeout
    with (
        tempfile.TemporaryFile("w+", errors="replace") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, env=environment) as child,
    ):
        timer = threading.Timer(timeout, child.kill)
        try:
            timer.start()
            for line in child.stdout or ():
                if line.startswith(b'{"kernel"') and line.endswith(b"\n"):
                    samples.append(json.loads(line))
                    on_sample()
            status = child.wait()
        finally:
            timer.cancel()
            child.kill()
        if status != 0 and time.monotonic() < deadline:
            errors.seek(0)
            raise BenchError(f"the {isa} run failed: {errors.read().strip() or f'exit status {status}'}")
    return samples


class Progress:
    """A line on stderr that grows by dots, which suits a terminal and a log alike."""

    WIDTH = 40

    def __init__(self, name: str, n_steps: int) -> None:
        self._name, self._n_steps, self._n_done, self._start = name, n_steps, 0, time.monotonic()

    def __enter__(self) -> "Progress":
        self._write(f"measuring {self._name:9}")
        return self

    def advance(self) -> None:
        before, after = ((self._n_done + step) * self.WIDTH // self._n_steps for step in (0, 1))
        self._n_done += 1
        self._write("." * (after - before))

    def __exit__(self, *exception: object) -> None:
        self._write(f" {time.monotonic() - self._start:.1f} s\n")

    def _write(self, text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)
