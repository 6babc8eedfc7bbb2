import re
import subprocess
import sys
import tomllib
from pathlib import Path
from pkgutil import resolve_name

import pytest

import rbfnet


@pytest.fixture
def command():
    """The function that an installed `rbfnet` script calls."""
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    return resolve_name(project["scripts"]["rbfnet"])


def test_info_shows_every_entry(command, capsys):
    command(["info"])
    shown = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines())
    info = rbfnet.info()
    assert shown.pop("available_isas").split(", ") == info.pop("available_isas")
    assert shown == {name: str(value) for name, value in info.items()}


def test_demo_forecasts_the_series(command, capsys):
    command(["demo"])
    shown = capsys.readouterr().out
    assert 0 < float(re.search(r"([\d.]+)% of the series' deviation", shown)[1]) < 5
    assert re.search(r"\d rows a second", shown)
    assert rbfnet.info()["isa"] in shown


@pytest.mark.parametrize("arguments", [[], ["fit"]])
def test_a_missing_or_unknown_command_shows_the_usage(command, capsys, arguments):
    with pytest.raises(SystemExit, match="2"):
        command(arguments)
    assert capsys.readouterr().err.startswith("usage: rbfnet")


def test_the_package_runs_as_a_module():
    shown = subprocess.check_output([sys.executable, "-m", "rbfnet", "--version"], text=True)
    assert shown.split() == ["rbfnet", rbfnet.info()["version"]]


def test_other_commands_load_neither_the_benchmark_nor_matplotlib(run_python):
    script = """
        import sys
        from rbfnet._cli.command import main
        main(["info"])
        print([name for name in sys.modules if name.startswith(("rbfnet._bench.", "matplotlib"))])
    """
    assert run_python(script).splitlines()[-1] == "[]"
