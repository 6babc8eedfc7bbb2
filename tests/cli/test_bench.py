"""`rbfnet bench`: what it counts, checks and writes. Nothing here depends on how fast the machine is."""

import json
import os
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import numpy as np
import pytest

import rbfnet
from rbfnet import _core
from rbfnet._bench import KERNELS, children, command
from rbfnet._bench.results import is_disturbed, summarize
from rbfnet._bench.workloads import WORKLOADS, WrongAnswer, gaussians
from rbfnet._cli.command import main

INFO = rbfnet.info()
BENCH = [sys.executable, "-m", "rbfnet", "bench"]
BRIEF = ["--quick", "--threads", "1", "--kernel", "predict-8"]


def sample(kernel="predict-8", threads=1, laps=(1.0, 1.0, 1.0), flops=2e9, **changes):
    return {
        **{"kernel": kernel, "precision": "float64", "isa": INFO["isa"], "threads": threads, "fma": True},
        **{"shape": "some shape", "rows": 10, "count": 1e6, "unit": "pairs", "flops": flops},
        **{"laps": list(laps), "cpu_share": 1.0, **changes},
    }


@pytest.fixture
def bench(monkeypatch, tmp_path, capsys):
    """Runs the command on invented timings, and returns what it printed. `bench.keys` is what it planned."""

    def collect(keys, is_quick):
        run.keys = keys
        return [sample(**key._asdict(), flops=8e9 if key.kernel == "peak" else 2e9) for key in keys]

    def run(*options):
        run.keys = None
        main(["bench", *options])
        return capsys.readouterr()

    monkeypatch.setattr(command, "collect", collect)
    monkeypatch.chdir(tmp_path)
    return run


@pytest.fixture
def saved(bench):
    return json.loads(bench(*BRIEF, "--json").out)


def write(record, name="saved.json"):
    with open(name, "w") as file:
        json.dump(record, file)
    return name


def test_a_real_run_covers_each_instruction_set_and_prints_only_json():
    done = subprocess.run(
        [*BENCH, *BRIEF, "--isa", *INFO["available_isas"], "--json"],
        capture_output=True,
        text=True,
        check=True,
    )
    results = json.loads(done.stdout)
    assert [(e["isa"], e["kernel"], e["precision"]) for e in results["entries"]] == [
        (isa, kernel, precision)
        for isa in INFO["available_isas"]
        for kernel in ("peak", "predict-8")
        for precision in ("float32", "float64")
    ]
    for entry in results["entries"]:
        per_unit = 2 if entry["kernel"] == "peak" else 2 * 8 + 2
        assert entry["gflops"] * 1e9 == pytest.approx(per_unit * entry["rate"])
        assert entry["fma"] or entry["isa"] == "baseline"
    assert results["machine"]["cpu"] and results["skipped"] == []
    assert (results["machine"]["version"], results["machine"]["compiler"]) == (
        INFO["version"],
        INFO["compiler"],
    )
    assert all(f"measuring {isa}" in done.stderr for isa in INFO["available_isas"])


@pytest.mark.kernel
def test_the_peak_counts_every_lane_of_every_chain():
    lanes = {"avx512": 8, "avx2": 4, "baseline": 2}[INFO["isa"]]
    count = _core.multiply_adds(False, 1, 1)
    assert count / (lanes * 2**16) in (14, 24)
    assert _core.multiply_adds(True, 5, 2) == 2 * 5 * count


def spoiled(result):
    """With a small error in the last value alone."""
    if isinstance(result, rbfnet.RBFNetwork):
        result.model_ = rbfnet.Model(result.centers_, spoiled(result.weights_))
    elif isinstance(result, rbfnet.Clustering):
        result.labels[-1] = (result.labels[-1] + 1) % len(result.centers)
    else:
        result = np.array(result, float)
        result.flat[-1] += 1e-3 * np.abs(result).max()
    return result


@pytest.mark.kernel
@pytest.mark.parametrize(
    ("kernel", "precision"), [(name, each) for name, work in WORKLOADS.items() for each in work.precisions]
)
def test_each_check_passes_the_answer_and_catches_a_spoiled_one(kernel, precision):
    job = WORKLOADS[kernel].prepare(precision, 1)
    result = job.run()
    job.check(result)
    with pytest.raises(WrongAnswer):
        job.check(spoiled(result))


def test_the_options_name_every_workload():
    assert ("peak", *KERNELS) == tuple(WORKLOADS)


def test_operations_are_counted_as_documented():
    jobs = {name: WORKLOADS[name].prepare("float64", 1) for name in KERNELS}
    n = {name: job.rows for name, job in jobs.items()}
    assert jobs["predict-256"].flops == n["predict-256"] * 1024 * (2 * 256 + 2)
    assert jobs["distances"].flops == jobs["activations"].flops == n["distances"] * 512 * 2 * 32
    assert jobs["lstsq"].flops == pytest.approx(n["lstsq"] * 256 * (257 + 2) + 256**3 / 3)
    assert jobs["weights"].flops == pytest.approx(n["weights"] * 384 * (2 * 16 + 385 + 2) + 384**3 / 3)
    assert jobs["kmeans"].flops is None


@pytest.mark.parametrize("shape", [(384, 8, 512), (384, 256, 1024), (384, 32, 512), (1536, 16, 384)])
def test_no_counted_pair_is_negligible(shape):
    """`predict` may skip terms below float32's rounding."""
    assert gaussians(*shape).min() > 1e-3


def test_figures_follow_from_the_laps_of_all_rounds():
    entries = summarize(
        [
            sample("peak", laps=[2, 1], flops=10e9),
            sample("peak", 2, laps=[1], flops=16e9),
            sample(laps=[1, 2, 3]),
            sample(threads=2, laps=[1, 1, 1]),
            sample("kmeans", flops=None),
            sample(laps=[4, 5]),
        ]
    )
    peak, _, one, two, pruned = entries
    assert (peak.gflops, peak.spread) == (10, None)
    assert (one.rate, one.share_of_peak, one.spread, one.n_laps) == pytest.approx((1e6 / 3, 2 / 30, 2 / 3, 5))
    assert (two.speedup, two.share_of_peak) == pytest.approx((3, 2 / 16))
    assert (pruned.gflops, pruned.share_of_peak) == (None, None)


@pytest.mark.parametrize(
    ("cpu_share", "flops", "expected"), [(1, 1e9, False), (0.5, 1e9, True), (1, 3e9, True)]
)
def test_a_starved_or_outrun_peak_marks_the_run(cpu_share, flops, expected):
    samples = [sample("peak", cpu_share=cpu_share), sample(flops=flops)]
    assert is_disturbed(samples, summarize(samples)) == expected


@pytest.mark.parametrize(("limit", "counts"), [(1, [1]), (2, [1, 2]), (128, [1, 64, 128])])
def test_default_threads_keep_to_the_limit(bench, monkeypatch, limit, counts):
    monkeypatch.setattr(_core, "default_thread_count", lambda: limit)
    bench()
    assert sorted({key.threads for key in bench.keys}) == counts
    assert {key.threads for key in bench.keys if key.kernel == "latency"} == {1}
    assert {key.kernel for key in bench.keys} == set(WORKLOADS)


def test_default_instruction_sets_keep_to_the_one_in_use(bench, monkeypatch):
    monkeypatch.setattr(_core, "isa", "baseline")
    bench()
    assert {key.isa for key in bench.keys} == {"baseline"}


def test_json_to_a_file_leaves_the_table_on_stdout(bench, saved, tmp_path):
    table = bench(*BRIEF, "--json", "out.json").out
    assert json.loads((tmp_path / "out.json").read_text()) == saved
    assert "predict-8 float64 1 1.00 M pairs/s 2.0 25% - 0.0%" in " ".join(table.split())
    assert saved["machine"]["cpu"] in table


def test_compare_shows_ratios_and_keeps_stdout_for_json(bench, saved):
    saved["entries"][-1]["rate"] /= 4
    out, err = bench(*BRIEF, "--compare", write(saved), "--json")
    assert json.loads(out)["entries"]
    assert [line.split()[-1] for line in err.splitlines() if "pairs/s" in line] == [*["~1.00x"] * 3, "4.00x"]
    assert "Only in" not in err and "another CPU" not in err


def test_compare_with_another_machine(bench, saved):
    saved["machine"]["cpu"] = "Other"
    for entry in saved["entries"]:
        entry.update(isa="sve", threads=64, rate=2 * int(entry["rate"]))
    table = bench(*BRIEF, "--compare", write(saved)).out
    assert "another CPU" in table
    assert f"Only in this run:\n  {INFO['isa']} on 1: peak, predict-8" in table
    assert "Only in the saved run:\n  sve on 64: peak, predict-8" in table
    assert table.split()[-8:] == ["float64", INFO["isa"], "on", "1", "sve", "on", "64", "0.50x"]


def test_other_shapes_are_not_compared(bench, saved):
    for entry in saved["entries"]:
        entry["shape"] = "another"
    table = bench(*BRIEF, "--compare", write(saved)).out
    assert "no kernel in common" in table and "1.00x" not in table


def test_saved_text_stays_text(bench, saved, tmp_path):
    matplotlib = pytest.importorskip("matplotlib")
    saved["machine"]["cpu"] = "$\\nosuch$ \x1b[31m\ud800\nred"
    saved["entries"].append(saved["entries"][0] | {"kernel": "\x07bell"})
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        table = bench(*BRIEF, "--compare", write(saved), "--plot", "out.svg").out
    shown = r"$\nosuch$ \x1b[31m\ud800\nred"
    assert shown in table and r"\x07bell" in table
    assert shown in "".join(ElementTree.parse(tmp_path / "out.svg").getroot().itertext())


@pytest.mark.parametrize("options", [[], ["--kernel", "peak"], ["--kernel", "latency", "--threads", "2"]])
def test_plot_writes_a_picture(bench, monkeypatch, tmp_path, options):
    pytest.importorskip("matplotlib")
    monkeypatch.setattr(_core, "default_thread_count", lambda: 4)
    bench(*options, "--plot", "out.png")
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("threads", [["1"], ["2"], ["1", "2"]])
def test_the_chart_shows_speed_ups_only_if_there_are_any(bench, monkeypatch, tmp_path, threads):
    matplotlib = pytest.importorskip("matplotlib")
    monkeypatch.setattr(_core, "default_thread_count", lambda: 4)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        bench("--threads", *threads, "--plot", "out.svg")
    assert ("speed-up" in (tmp_path / "out.svg").read_text()) == (len(threads) > 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--threads", "0"], "--threads must be between 1 and"),
        (["--threads", str(INFO["n_threads"] + 1)], "--threads must be between 1 and"),
        (["--json", "nowhere/out.json"], "no folder 'nowhere'"),
        (["--json", "."], "must name a file"),
        (["--plot", "nowhere/out.png"], "no folder 'nowhere'"),
        (["--plot", "out.xyz"], "cannot write --plot"),
        (["--plot", "out"], "cannot write --plot"),
        (["--plot", "out.png", "--json", "./out.png"], "different files"),
        (["--compare", "absent.json"], "cannot read --compare 'absent.json'"),
        (["--compare", sys.executable], "must be JSON"),
    ],
)
def test_bad_options_are_refused_before_the_run(bench, options, message):
    with pytest.raises(SystemExit, match=message):
        bench(*options)
    assert bench.keys is None


def test_a_bad_saved_file_is_refused_before_the_run(bench, saved):
    def with_entry(**changes):
        return saved | {"entries": [saved["entries"][0] | changes]}

    for record, message in [
        ([], "has no 'format'"),
        (saved | {"format": "rbfnet-bench-2"}, "format must be"),
        (saved | {"machine": {}}, "machine has no 'cpu'"),
        (saved | {"entries": [3]}, "entry 0 has no 'kernel'"),
        (with_entry(rate="fast"), "'rate' in entry 0 must be float, but is 'fast'"),
        (with_entry(rate=0), "must be positive"),
        (with_entry(spread=float("nan")), "must be finite"),
    ]:
        with pytest.raises(SystemExit, match=message):
            bench("--compare", write(record))
        assert bench.keys is None


def test_plot_without_matplotlib_is_refused_before_the_run(tmp_path):
    script = "import sys; sys.modules['matplotlib'] = None; from rbfnet._cli.command import main; main()"
    options = ["bench", "--plot", tmp_path / "out.png"]
    done = subprocess.run([sys.executable, "-c", script, *options], capture_output=True, text=True)
    assert done.returncode == 1 and "pip install matplotlib" in done.stderr
    assert "measuring" not in done.stderr and "Traceback" not in done.stderr


@pytest.fixture
def replace_lstsq(tmp_path, monkeypatch):
    """Gives the child processes another `rbfnet.lstsq`, and returns the options that time it."""

    def replace(expression):
        script = f"import os, time, rbfnet; real = rbfnet.lstsq; rbfnet.lstsq = lambda *a, **k: {expression}"
        (tmp_path / "sitecustomize.py").write_text(script)
        monkeypatch.syspath_prepend(tmp_path)
        return ["bench", "--quick", "--threads", "1", "--kernel", "lstsq", "--json"]

    return replace


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("real(*a, **k) * float('nan')", "WRONG ANSWER from lstsq in float64"),
        ("os._exit(9)", "exit status 9"),
    ],
)
def test_a_wrong_answer_or_a_dead_child_fails_the_run(replace_lstsq, capsys, expression, message):
    with pytest.raises(SystemExit, match=message):
        main(replace_lstsq(expression))
    assert capsys.readouterr().out == ""


def test_what_runs_out_of_time_is_left_out(replace_lstsq, monkeypatch, capsys):
    """The child stalls after the peak, and the clock runs out once that has been reported."""
    timers, advance = [], children.Progress.advance

    class Timer(children.threading.Timer):
        def start(self):
            timers.append(self)

    def advance_to_the_deadline(progress):
        advance(progress)
        if progress._n_done == 2:
            monkeypatch.setattr(time, "monotonic", lambda: float("inf"))
            timers[0].function()

    monkeypatch.setattr(children.threading, "Timer", Timer)
    monkeypatch.setattr(children.Progress, "advance", advance_to_the_deadline)
    main(replace_lstsq("time.sleep(600)"))
    results = json.loads(capsys.readouterr().out)
    assert timers[0].interval < 60
    assert [entry["kernel"] for entry in results["entries"]] == ["peak", "peak"]
    assert [key["kernel"] for key in results["skipped"]] == ["lstsq"]


@pytest.mark.parametrize("interrupt", [os.killpg, os.kill], ids=["terminal", "parent alone"])
def test_ctrl_c_ends_it_cleanly(tmp_path, interrupt):
    (old := tmp_path / "old.json").write_text("kept")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*BENCH, "--json", old], **pipes, start_new_session=True) as process:
        while process.stderr.read(1) not in (b".", b""):
            pass
        interrupt(process.pid, signal.SIGINT)
        out, err = process.communicate(timeout=60)
    assert (process.returncode, out, old.read_text()) == (130, b"", "kept")
    assert err.endswith(b"\nrbfnet: interrupted\n") and b"Traceback" not in err
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
