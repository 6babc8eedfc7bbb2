"""The child process, which times one instruction set and prints a line of JSON after each job."""

import json
import sys
import time
from dataclasses import dataclass
from typing import Any

from .. import _core
from .workloads import WORKLOADS, WrongAnswer


@dataclass(frozen=True)
class Order:
    """What a child is asked to do."""

    tasks: list[tuple[str, str, int]]  # kernel, precision, threads
    n_rounds: int  # through all tasks, so that a passing disturbance spoils only some laps of each
    task_seconds: float  # of laps, in one round
    seconds: float  # after the first round, no other starts that would end later than this


def measure(kernel: str, precision: str, threads: int, seconds: float) -> dict[str, Any]:
    job = WORKLOADS[kernel].prepare(precision, threads)
    result = job.run()  # wakes the threads and touches the memory
    laps: list[float] = []
    cpu_start = time.process_time()
    while sum(laps) < seconds:
        start = time.perf_counter()
        result = job.run()
        laps.append(time.perf_counter() - start)
    cpu_share = (time.process_time() - cpu_start) / (threads * sum(laps))
    try:
        job.check(result)
    except WrongAnswer as error:
        sys.exit(f"WRONG ANSWER from {kernel} in {precision} with n_threads={threads}: {error}")
    sizes = {name: getattr(job, name) for name in ("shape", "rows", "count", "unit", "flops")}
    task = {"kernel": kernel, "precision": precision, "isa": _core.isa, "threads": threads}
    return {**task, **sizes, "fma": _core.has_fma, "laps": laps, "cpu_share": cpu_share}


def work(order: Order) -> None:
    start = time.perf_counter()
    for n_done in range(1, order.n_rounds + 1):
        for task in order.tasks:
            print(json.dumps(measure(*task, order.task_seconds)), flush=True)
        if (time.perf_counter() - start) * (n_done + 1) / n_done > order.seconds:
            return


if __name__ == "__main__":
    work(Order(**json.loads(sys.argv[1])))
