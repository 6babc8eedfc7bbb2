"""The bar of `verbose=True`."""

import re
import sys

import pytest

from rbfnet import RBFNetwork
from rbfnet._train.progress import progress_bar


def test_a_log_gets_a_line_for_each_step(data, capsys):
    RBFNetwork(8, max_iter=5, verbose=True).fit(*data)
    lines = capsys.readouterr().out.split("\n")[:-1]
    shares = [int(re.match(r"rbfnet: \[[#.]{20}\] +(\d+)% \d+:\d\d\.\d  \S", line)[1]) for line in lines]
    assert len(shares) > 1 and shares == sorted(shares) and shares[-1] == 100


def test_a_terminal_gets_one_line_that_an_error_ends(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "60")
    with pytest.raises(KeyboardInterrupt), progress_bar() as show:
        show(0.25, "long " * 20)
        show(0.5, "short")
        raise KeyboardInterrupt
    _, first, second = capsys.readouterr().out.split("\r")
    assert len(first) == 59 and "[#####...............]  25%" in first
    assert len(second) == 60 and second.endswith(" \n") and "short" in second
