"""Loads the extension so that `OMP_PROC_BIND` does not confine it, or child processes, to one core.

Under that setting, each copy of GNU OpenMP takes the cores of the thread that loads it, and then pins that
thread to the first. A copy that is loaded later, here or in a child, would find only that one.
"""

import importlib
import os
import re
import sys


def _cores_of_loaded_runtimes() -> set[int]:
    import ctypes

    with open("/proc/self/maps") as maps:
        paths = set(re.findall(r"/.*/libgomp[^/\n]*\.so[\d.]*$", maps.read(), re.MULTILINE))
    cores: set[int] = set()
    for runtime in map(ctypes.CDLL, paths):
        for place in range(runtime.omp_get_num_places()):
            ids = (ctypes.c_int * runtime.omp_get_place_num_procs(place))()
            runtime.omp_get_place_proc_ids(place, ids)
            cores.update(ids)
    return cores


if sys.platform == "linux" and os.environ.keys() & {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"}:
    _cores = os.sched_getaffinity(0) | _cores_of_loaded_runtimes()
    os.sched_setaffinity(0, _cores)
    importlib.import_module("rbfnet._core")
    os.sched_setaffinity(0, _cores)
