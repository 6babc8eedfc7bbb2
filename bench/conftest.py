"""Races: each benchmark group is one comparison, and the entry with "rbfnet" in its id is ours."""

import time
from collections import defaultdict

import numpy as np
import pytest

RESULTS = pytest.StashKey[list]()


@pytest.fixture(autouse=True)
def record(request):
    if "benchmark" in request.fixturenames:
        request.config.stash.setdefault(RESULTS, []).append(request.getfixturevalue("benchmark"))
        time.sleep(0.12)  # the last entrant's threads stop spinning


@pytest.fixture
def race(benchmark):
    """Times `job`, once its answer is known to match `expected`."""

    def run(group, job, expected, tolerance=None):
        tolerance = tolerance or (2e-4 if expected.dtype == np.float32 else 1e-9)
        assert np.abs(job() - expected).max() <= tolerance * np.abs(expected).max()
        benchmark.group = group
        benchmark(job)

    return run


def pytest_terminal_summary(terminalreporter, config):
    groups = defaultdict(dict)
    for benchmark in config.stash.get(RESULTS, []):
        if benchmark.stats:
            groups[benchmark.group][benchmark.name] = benchmark.stats.stats.min
    terminalreporter.section("the fastest rival's time over rbfnet's")
    for group, times in groups.items():
        ours = [seconds for name, seconds in times.items() if "rbfnet" in name]
        rivals = [(seconds, name) for name, seconds in times.items() if "rbfnet" not in name]
        if ours and rivals:
            seconds, name = min(rivals)
            terminalreporter.line(
                f"{group!s:48} {min(ours) * 1e3:9.3f} ms {seconds / min(ours):6.2f}x  {name}"
            )
