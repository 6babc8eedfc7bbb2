import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from hypothesis import settings

from tests.fitting import sample

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if (marker := item.get_closest_marker("unsanitized")) and "asan" in os.environ.get("LD_PRELOAD", ""):
        pytest.skip(f"{marker.args[0]}, which AddressSanitizer upsets")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def data(rng):
    return sample(rng)


@pytest.fixture(params=[np.float32, np.float64])
def dtype(request):
    return request.param


@pytest.fixture
def run_python():
    """Runs a script in a new interpreter, with extra environment variables, and returns what it printed."""

    def run(script, **environment):
        command = [sys.executable, "-c", textwrap.dedent(script)]
        done = subprocess.run(
            command, env=os.environ | environment, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
