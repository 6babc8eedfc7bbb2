"""The library as a guest in someone else's process: forks, signals, floating-point modes, imports."""

import ctypes.util
import platform
import sys

import pytest

import rbfnet

needs_x86_glibc = pytest.mark.skipif(
    (platform.machine(), platform.libc_ver()[0]) != ("x86_64", "glibc"), reason="reads glibc's fenv_t"
)

# The scripts below continue these two, at the same indentation.
JOB = """
        import os, signal, numpy as np
        rng = np.random.default_rng(0)
        X, centers = rng.normal(size=(20_000, 3)), rng.normal(size=(200, 3))

        def predict(n_threads):
            import rbfnet
            return rbfnet.Model(centers, centers[:, 0]).predict(X, n_threads=n_threads)

        def succeeds_in_child(check):
            if (child := os.fork()) == 0:
                signal.alarm(30)
                os._exit(0 if check() else 1)
            return os.waitpid(child, 0)[1] == 0
"""
OPENMP = """
        import ctypes
        def on_openmp_threads(function):
            callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: function())
            ctypes.CDLL("libgomp.so.1").GOMP_parallel(callback, None, 2, 0)
"""
needs_libgomp = pytest.mark.skipif(not ctypes.util.find_library("gomp"), reason="needs libgomp")


def test_forked_child_predicts(run_python):
    script = """
        expected = predict(2)
        print(succeeds_in_child(lambda: (predict(2) == expected).all() and (predict(None) == expected).all()))
        print((predict(2) == expected).all())
    """
    assert run_python(JOB + script).split() == ["True", "True"]


@needs_libgomp
def test_child_imports_after_the_parent_used_openmp(run_python):
    script = """
        on_openmp_threads(lambda: None)
        print(succeeds_in_child(lambda: (predict(2) == predict(1)).all()))
    """
    assert run_python(JOB + OPENMP + script) == "True"


@pytest.mark.unsanitized("expects a first result within 0.2 s")
def test_ctrl_c_stops_a_call_that_would_take_hours(run_python):
    script = """
        import signal, numpy as np, rbfnet
        model = rbfnet.Model(np.zeros((100_000, 1)), np.ones(100_000))
        X = np.broadcast_to(0.0, (10**8, 1))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for n_threads in (1, 2):
            out = np.zeros(len(X))
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            try:
                model.predict(X, out, n_threads)
            except KeyboardInterrupt:
                print(out[0], out[100_000], model.predict(X[:500], n_threads=n_threads)[-1])
    """
    assert run_python(script).splitlines() == ["100000.0 0.0 100000.0"] * 2


@needs_x86_glibc
@needs_libgomp
def test_floating_point_mode_is_neither_obeyed_nor_changed(run_python):
    script = """
        libm = ctypes.CDLL("libm.so.6")
        def modes():
            found = []
            def read():
                state = (ctypes.c_uint32 * 8)()
                libm.fegetenv(state)
                found.append(state[7] & ~0x3F)  # MXCSR without its sticky flags
            on_openmp_threads(read)
            return found

        before = modes()
        import rbfnet
        model = rbfnet.Model(centers, centers[:, 0])
        expected = model.predict(X, n_threads=2)
        assert modes() == before

        on_openmp_threads(lambda: libm.fesetround(0x800))  # upward
        upward = modes()
        assert upward != before
        assert (model.predict(X, n_threads=2) == expected).all()
        assert (predict(2) == expected).all(), "the model was built under the host's rounding"
        print(modes() == upward)
    """
    assert run_python(JOB + OPENMP + script) == "True"


@needs_x86_glibc
@needs_libgomp
def test_threads_born_in_a_call_have_the_hosts_mode(run_python):
    script = """
        libm, found = ctypes.CDLL("libm.so.6"), []
        libm.fesetround(0x800)
        predict(2)
        on_openmp_threads(lambda: found.append((libm.fegetround(), float("1e-300") * 1e-10 > 0)))
        print(found == [(0x800, True)] * 2)
    """
    assert run_python(JOB + OPENMP + script) == "True"


@needs_x86_glibc
def test_host_that_traps_floating_point_exceptions(run_python):
    script = """
        import ctypes, rbfnet
        X = np.vstack([centers[:5], X[:2000], [[1e5, 0, 0]]])
        batches = [X, X[:1], X.astype(np.float32)]
        ctypes.CDLL("libm.so.6").feenableexcept(0x01 | 0x04 | 0x08)  # invalid, division by zero, overflow
        for basis in ("gaussian", "thin_plate", "exponential", "hypersphere", "quintic"):
            for normalize in (False, basis != "thin_plate"):
                model = rbfnet.Model(centers, centers[:, 0], basis=basis, normalize=normalize)
                for batch in batches:
                    model.predict(batch, n_threads=2)
                    rbfnet.activations(batch, centers, basis)
        print("done")
    """
    assert run_python(JOB + script) == "done"


def test_the_interpreter_exits_while_daemon_threads_predict(run_python):
    script = """
        import threading, time, rbfnet
        def serve(rows):
            while True:
                rbfnet.Model(centers, centers[:, 0]).predict(rows, n_threads=2)
        for rows in (X, np.broadcast_to(0.0, (10**7, 3))):
            threading.Thread(target=serve, args=(rows,), daemon=True).start()

        class SlowToGo:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        kept = SlowToGo()
        time.sleep(0.1)
    """
    assert run_python(JOB + script) == ""


@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
@pytest.mark.unsanitized("caps memory")
def test_more_threads_than_the_system_allows(run_python, limit):
    script = f"""
        import resource
        expected = predict(1)
        resource.setrlimit(resource.{limit}, (10**9, 10**9))
        print(all((predict(n_threads) == expected).all() for n_threads in (1000, 2, 1000)))
    """
    assert run_python(JOB + script, OPENBLAS_NUM_THREADS="1") == "True"


@pytest.mark.parametrize("size", ["64M", " 65536 ", "1000000g", "32k"])
@pytest.mark.unsanitized("caps memory")
def test_stacks_too_large_for_all_threads_or_too_small_for_any(run_python, size):
    script = """
        import resource
        expected = predict(1)
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
        print((predict(40) == expected).all())
    """
    assert run_python(JOB + script, OPENBLAS_NUM_THREADS="1", OMP_STACKSIZE=size) == "True"


@pytest.mark.skipif(sys.platform != "linux", reason="reads the affinity")
@pytest.mark.skipif("Clang" in rbfnet.info()["compiler"], reason="LLVM's OpenMP pins the calling thread")
@pytest.mark.parametrize("first", ["numpy", "sklearn.cluster"])
@pytest.mark.parametrize("setting", [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "threads"}], ids=str)
def test_binding_threads_leaves_every_core_to_us_and_to_children(run_python, first, setting):
    script = f"""
        import {first}, rbfnet, subprocess, sys
        predict(None)
        print(rbfnet.info()["n_threads"], flush=True)
        subprocess.run([sys.executable, "-c", "import rbfnet; print(rbfnet.info()['n_threads'])"])
    """
    assert run_python(JOB + script, **setting).split() == [str(rbfnet.info()["n_threads"])] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells it from files")
def test_shared_memory_is_not_counted_as_free(run_python):
    script = """
        import mmap, re, numpy as np, rbfnet
        def gigabytes_left():
            try:
                rbfnet.distances(*[np.broadcast_to(0.0, (10**6, 1))] * 2)
            except MemoryError as error:
                return float(re.search(r"has ([0-9.]+) GB left", str(error))[1])
        before, shared = gigabytes_left(), np.frombuffer(mmap.mmap(-1, 400_000_000), np.uint8)
        shared[::4096] = 1
        print(before - gigabytes_left())
    """
    assert 0.25 < float(run_python(script)) < 0.55


@pytest.mark.parametrize("first", ["rbfnet", "sklearn.cluster"])
def test_beside_another_user_of_openmp_and_blas(run_python, first):
    script = f"""
        import {first}
        from sklearn.cluster import KMeans
        expected = predict(1)
        for _ in range(3):
            KMeans(5, max_iter=2).fit(X), X @ centers.T
            print((predict(2) == expected).all())
    """
    assert run_python(JOB + script).split() == ["True"] * 3


def test_import_needs_only_numpy_and_prints_nothing(run_python):
    script = """
        import sys, numpy
        before = set(sys.modules)
        import rbfnet
        print(*{name.split(".")[0] for name in set(sys.modules) - before})
    """
    assert set(run_python(script).split()) - sys.stdlib_module_names - {"numpy"} == {"rbfnet"}
