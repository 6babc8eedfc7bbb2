"""How many threads run, and that their number never shows in a result."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import rbfnet
from rbfnet import _core

NO_QUOTA = 2**31 - 1

needs_linux = pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")


@pytest.mark.kernel
@pytest.mark.parametrize("options", [{}, {"basis": "cubic"}, {"normalize": True, "norm": "manhattan"}])
def test_same_bits_on_any_number_of_threads(rng, dtype, options):
    centers = rng.normal(size=(130, 4))
    X = rng.normal(size=(5003, 4)).astype(dtype)
    X[::301] *= 1e3  # these blocks take another precision or form
    model = rbfnet.Model(centers, rng.normal(size=130), **options)
    for function in (model.predict, lambda X, n_threads: rbfnet.activations(X, centers, n_threads=n_threads)):
        serial = function(X, n_threads=1)
        for n_threads in (None, 2, 3, 7):
            np.testing.assert_array_equal(function(X, n_threads=n_threads), serial)


def test_many_python_threads_share_a_model(rng):
    model = rbfnet.Model(rng.normal(size=(200, 4)), rng.normal(size=200))
    batches = [rng.normal(size=(n, 4)) for n in [1, 30, 4000] * 32]
    with ThreadPoolExecutor(16) as pool:
        for X, result in zip(batches, pool.map(model.predict, batches), strict=True):
            np.testing.assert_array_equal(result, model.predict(X))


def test_other_python_threads_run_during_a_call():
    model = rbfnet.Model(np.zeros((2000, 1)), np.ones(2000))
    out, seen_half_written = np.zeros(100_000), False
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(model.predict, np.zeros((len(out), 1)), out, n_threads=1)
        while not (call.done() or seen_half_written):
            seen_half_written = out[0] != 0 and out[-1] == 0
            time.sleep(0.001)
    assert seen_half_written


def test_threadpoolctl_is_read_at_each_call():
    before = rbfnet.info()["n_threads"]
    with threadpool_limits(1, user_api="openmp"):
        assert rbfnet.info()["n_threads"] == 1
    assert rbfnet.info()["n_threads"] == before


@needs_linux
@pytest.mark.skipif("Clang" in rbfnet.info()["compiler"], reason="LLVM's OpenMP reads the affinity once")
def test_affinity_is_read_at_each_call():
    cpus = os.sched_getaffinity(0)
    with threadpool_limits(len(cpus) + 5, user_api="openmp"):
        assert rbfnet.info()["n_threads"] == min(len(cpus), _core.cgroup_cpu_quota("/"))
        os.sched_setaffinity(0, {min(cpus)})
        try:
            assert rbfnet.info()["n_threads"] == 1
        finally:
            os.sched_setaffinity(0, cpus)


def test_the_openmp_thread_limit_counts(run_python):
    assert run_python("import rbfnet; print(rbfnet.info()['n_threads'])", OMP_THREAD_LIMIT="1") == "1"


@needs_linux
def test_threads_started(run_python):
    script = """
        import os, numpy as np, rbfnet
        model = rbfnet.Model(np.zeros((200, 1)), np.ones(200))
        before = len(os.listdir("/proc/self/task"))
        for n_rows, n_threads in [(50_000, None), (3, 4), (50_000, 4)]:
            model.predict(np.zeros((n_rows, 1)), n_threads=n_threads)
            print(len(os.listdir("/proc/self/task")) - before)
    """
    under_the_limit, for_a_small_call, on_request = run_python(script, OMP_NUM_THREADS="1").split()
    assert (under_the_limit, for_a_small_call, on_request) == ("0", "0", "3")


def v1_quota(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": str(quota), f"{folder}/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "1000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, NO_QUOTA),
        ("0::/", {"cpu.max": "nonsense"}, NO_QUOTA),
        ("0::/", {}, NO_QUOTA),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "800000 100000"}, 3),
        ("0::/a/b", {"a/cpu.max": "max 100000", "a/b/cpu.max": "200000 50000"}, 4),
        ("0::/a", {"b/cpu.max": "100000 100000"}, NO_QUOTA),
        ("0::/hidden/by/the/container", {"cpu.max": "200000 100000"}, 2),
        ("5:memory:/\n4:cpu,cpuacct:/job\n0::/", v1_quota("cpu/job", 150000), 2),
        ("4:cpu,cpuacct:/docker/abc", v1_quota("cpu", 400000), 4),
        ("4:cpu:/", v1_quota("cpu", -1), NO_QUOTA),
        ("4:cpuset:/job\n3:cpu:/", v1_quota("cpu/job", 100000), NO_QUOTA),
    ],
)
def test_cgroup_quota(tmp_path, groups, files, expected):
    tree = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in tree.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert _core.cgroup_cpu_quota(str(tmp_path)) == expected


def test_no_cgroups(tmp_path):
    assert _core.cgroup_cpu_quota(str(tmp_path)) == NO_QUOTA
