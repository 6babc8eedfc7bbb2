"""Every instruction set that this CPU has, and the variable that chooses among them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import rbfnet

INFO = rbfnet.info()
AVAILABLE = INFO["available_isas"]
PRINT_ISA = "import rbfnet; print(rbfnet.info()['isa'])"


def test_info():
    assert set(INFO) == {"version", "isa", "available_isas", "n_threads", "compiler", "openmp"}
    assert INFO["version"] == rbfnet.__version__
    assert AVAILABLE[-1] == "baseline"


@pytest.mark.parametrize("isa", AVAILABLE[AVAILABLE.index(INFO["isa"]) + 1 :])
def test_kernel_tests_pass_on_narrower_sets(isa):
    command = [sys.executable, "-m", "pytest", "-q", "-m", "kernel", "-p", "no:cacheprovider"]
    done = subprocess.run(
        command, cwd=Path(__file__).parents[2], env=os.environ | {"RBFNET_ISA": isa}, capture_output=True
    )
    assert done.returncode == 0, done.stdout.decode()[-6000:]


@pytest.mark.parametrize("isa", ["", "avx512", "avx2", "baseline"])
def test_variable_is_a_ceiling(run_python, isa):
    assert run_python(PRINT_ISA, RBFNET_ISA=isa) == (isa if isa in AVAILABLE else AVAILABLE[0])


def test_unknown_value_is_explained(run_python):
    with pytest.raises(
        AssertionError, match="RBFNET_ISA must be one of 'avx512', 'avx2', 'baseline', but is 'sse'"
    ):
        run_python(PRINT_ISA, RBFNET_ISA="sse")
