"""Jobs too large for a memory cap are refused with their size, before they allocate."""

import pytest

# The script continues this, at the same indentation. `tall`, `long` and `wide` take no memory themselves.
JOBS = """
        import resource, numpy as np
        from rbfnet import *
        rng = np.random.default_rng(0)
        X, few = rng.random((30_000, 2)), rng.random((50, 2))
        y, flat = X[:, 0], rng.random((12, 20_000))
        tall, long = np.broadcast_to(0.5, (10**8, 2)), np.broadcast_to(1.0, 10**8)
        many_outputs = np.broadcast_to(y[:, None], (30_000, 20_000))
        net = RBFNetwork(4, refine=False).fit(few, few)
        jobs = dict(
            centers=lambda: RBFNetwork(20_000).fit(X, y),
            all_centers=lambda: RBFNetwork(centers="all", sigma=1).partial_fit(X, y),
            classifier=lambda: RBFClassifier(20_000).fit(X, y > 0.5),
            covariance=lambda: RBFNetwork(covariance="full").fit(flat, flat[:, 0]),
            local_covariance=lambda: RBFNetwork(covariance="local_full").fit(flat[:, :5000], flat[:, 0]),
            trained_covariance=lambda: RBFNetwork(covariance="local_full").fit(flat.reshape(80, -1), y[:80]),
            linear_tail=lambda: RBFNetwork(degree=1).fit(flat, flat[:, 0]),
            predict=lambda: net.predict(tall),
            spread=lambda: net.predict(tall, return_std=True),
            gradient=lambda: net.gradient(tall),
            transform=lambda: net.transform(tall),
            grnn=lambda: GRNN().fit(X, many_outputs[:, :2000]),
            distances=lambda: distances(X, X),
            activations=lambda: activations(X, X),
            pnn=lambda: PNN().fit(X, np.arange(30_000) // 2),
            shepard=lambda: Shepard().fit(tall, long),
            shepard_queries=lambda: Shepard().fit(few, few).predict(tall),
            interpolator=lambda: RBFInterpolator(X, y, solver="dense"),
            smoothed=lambda: RBFInterpolator(X, y, smoothing="auto", solver="dense"),
            local=lambda: RBFInterpolator(X, y, neighbors=20_000),
            interpolated=lambda: RBFInterpolator(few, few)(tall),
            kmeans=lambda: kmeans(tall, 2),
            lstsq=lambda: lstsq(many_outputs, y),
            hopfield=lambda: Hopfield().fit(flat > 0.5).weights_,
            kohonen=lambda: KohonenMap((10_000, 10_000)).fit(X),
            kohonen_rows=lambda: KohonenMap().fit(tall),
            ftf=lambda: FTFNetwork().fit(tall, long),
            ftf_queries=lambda: FTFNetwork().fit(few, few).predict(tall),
            rmlp=lambda: RMLP(hidden=(200, 200)).fit(X, y),
        )
"""


@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
@pytest.mark.unsanitized("caps memory")
def test_oversized_jobs_are_refused_before_allocating(run_python, limit):
    script = f"""
        resource.setrlimit(resource.{limit}, (10**9, 10**9))
        for name, job in jobs.items():
            try:
                job()
                print(name, "ran")
            except MemoryError as error:
                if " GB left; " not in str(error):
                    print(name, error)
        # Not ru_maxrss, which starts from the parent's.
        print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) < 400_000)
    """
    assert run_python(JOBS + script, OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1") == "True"


@pytest.mark.unsanitized("caps memory")
def test_any_single_array_is_checked(run_python):
    script = """
        resource.setrlimit(resource.RLIMIT_DATA, (5 * 10**8, 5 * 10**8))
        try:
            Model(np.ones((15_000_000, 2)), long[:15_000_000])
        except MemoryError as error:
            print(error)
    """
    assert " GB left; " in run_python(JOBS + script, OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")


@pytest.mark.unsanitized("measures memory")
def test_many_outputs_take_a_few_times_their_own_memory(run_python):
    script = """
        Y = np.sin(X[:200] @ rng.normal(size=(2, 3000))) + rng.normal(size=(200, 3000))
        peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        before = peak()
        RBFNetwork(8, max_iter=1, n_threads=1).fit(X[:200], Y)
        print(1024 * (peak() - before) / Y.nbytes)
    """
    assert float(run_python(JOBS + script)) < 25
