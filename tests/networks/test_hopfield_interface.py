"""The inputs, errors, copies and threads of Hopfield networks."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone

import rbfnet
from rbfnet import Hopfield
from tests.networks.hopfield import (
    PAIR,
    noisy,
    spins,
    symmetric,
    whole_weights,
)


def test_seeds_and_threads(rng):
    patterns, probes = spins(rng, 60, 500), spins(rng, 300, 500)
    W = symmetric(rng.normal(size=(500, 500)))

    def results(n_threads):
        nets = [Hopfield(rule, n_threads=n_threads).fit(patterns) for rule in ("hebb", "projection")]
        nets += [Hopfield.from_weights(M, n_threads=n_threads) for M in (W, sparse.csr_array(W * (W > 2)))]
        return [(net.recall(probes), net.energy(probes), net.minimize(3, 100)) for net in nets]

    np.testing.assert_equal(results(3), results(1))
    net = Hopfield.from_weights(W, random_state=5)
    assert_array_equal(net.minimize(3), net.minimize(3, random_state=5))
    assert (net.minimize(3) != net.minimize(3, random_state=6)).any()
    assert net.energy(net.minimize(3, 200)) < net.energy(net.minimize(3, 1))


def test_refits_while_other_threads_recall(rng):
    patterns = spins(rng, 5, 300)
    net, probes = Hopfield().fit(patterns), noisy(rng, patterns, 0.1)
    with ThreadPoolExecutor(16) as pool:
        for states in pool.map(lambda i: (net if i % 4 else net.fit(patterns)).recall(probes), range(100)):
            assert_array_equal(states, patterns)


def test_booleans_are_spins_and_zeros_are_never_guessed_at(rng):
    patterns = spins(rng, 4, 100)
    net, probes = Hopfield().fit(patterns > 0), noisy(rng, patterns, 0.1)
    assert_array_equal(net.weights_, Hopfield().fit(patterns).weights_)
    assert_array_equal(net.recall(probes > 0), patterns > 0, strict=True)
    assert_array_equal(net.energy(probes > 0), net.energy(probes), strict=True)
    assert_array_equal(net.recall(patterns * (np.arange(100) % 2)), patterns)
    with pytest.raises(ValueError, match=r"patterns must hold -1 and 1, but has 0 in row 0.*as booleans"):
        Hopfield().fit(1 * (patterns > 0))
    with pytest.raises(ValueError, match="probes must be boolean or signed"):
        net.recall(1 * (probes > 0))
    with pytest.raises(ValueError, match="states must be boolean or signed"):
        Hopfield.from_qubo(PAIR).energy([0, 1])


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "hold",
    [
        np.asfortranarray,
        unaligned,
        pd.DataFrame,
        np.ndarray.tolist,
        lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
        *(lambda a, kind=kind: a.astype(kind) for kind in (">f8", "f4", "f2", "i1")),
    ],
)
def test_any_layout_gives_the_same_result(rng, hold):
    patterns, probes, W = (
        spins(rng, 5, 50),
        rng.integers(-1, 2, (20, 50)) * 1.0,
        whole_weights(rng, 50)[0] * 1.0,
    )
    for make, data in [
        (Hopfield().fit, patterns),
        (Hopfield("projection").fit, patterns),
        (Hopfield.from_qubo, W),
    ]:
        expected = make(data).recall(probes), make(data).energy(probes)
        net, dtype = make(hold(data)), "f4" if np.asarray(hold(data)).dtype == "f4" else "f8"
        assert_array_equal(net.recall(hold(probes)), expected[0].astype(dtype), strict=True)
        assert_array_equal(net.energy(hold(probes)), expected[1].astype(dtype), strict=True)
        assert (net.recall(probes[:0]).shape, net.energy(probes[:0]).shape) == ((0, 50), (0,))


@pytest.mark.parametrize("form", ["coo", "csr", "csc", "lil", "dok", "dia", "bsr"])
def test_sparse_formats_with_repeated_entries_and_zeros(form):
    W = sparse.coo_array(([1, 2, 3, 0, 0, -4, -4], ([0, 0, 1, 2, 0, 2, 1], [1, 1, 0, 2, 2, 1, 2])))
    weights = Hopfield.from_weights(W.asformat(form)).weights_
    assert weights.nnz == 4
    assert_array_equal(weights.toarray(), W.toarray())


def test_large_networks_never_form_their_matrix(rng, tmp_path):
    n = 300_000
    chain = sparse.eye_array(n, k=1)
    Hopfield.from_weights(chain + chain.T).save(tmp_path / "chain.rbf")
    net = rbfnet.load(tmp_path / "chain.rbf")
    assert net.energy(net.recall(np.r_[1, np.zeros(n - 1)])) == 1 - n
    assert net.energy(net.minimize(5, 1)) < -0.7 * n
    patterns = spins(rng, 3, n)
    net = Hopfield().fit(patterns)
    assert_array_equal(net.recall(noisy(rng, patterns, 0.3)), patterns)
    for job in (net.minimize, lambda: net.weights_, lambda: Hopfield.from_qubo(np.broadcast_to(0.0, (n, n)))):
        with pytest.raises(MemoryError, match=r"needs (720|1440)\.0 GB"):
            job()
    with pytest.raises(MemoryError, match="fewer probes"):
        net.recall(np.broadcast_to(1.0, (n, n)))
    with pytest.raises(MemoryError, match="storing the patterns"):
        net.fit(np.broadcast_to(1.0, (n, n)))


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda _: Hopfield().recall([1]), "not fitted"),
        (lambda _: Hopfield("oja").fit([1, -1]), "rule must be one of 'hebb', 'projection', but is 'oja'"),
        (lambda net: net.fit([[1, 1], [1, np.nan]]), "patterns .* has NaN in row 1, column 1"),
        (lambda net: net.fit([[1, 1 + 1e-12]]), r"patterns .* has 1\.000000000001"),
        (lambda net: net.fit(np.ones((0, 3))), "patterns must not be empty"),
        (lambda net: net.fit(np.ones((2, 3, 3))), "patterns must have shape .* flatten images"),
        (lambda net: net.fit(sparse.eye_array(2)), "patterns must be dense"),
        (lambda net: net.recall([1, 0.5]), r"probes must hold -1 and 1, and 0 for unknown, but has 0\.5"),
        (lambda net: net.recall([1, 1, 1]), "probes must have a value for each of the 2 units, but has 3"),
        (lambda net: net.recall([1, 1], "both"), "mode must be one of 'async', 'sync'"),
        (lambda net: net.recall([1, 1], max_iter=0), "max_iter must be at least 1"),
        (lambda net: net.recall(np.ma.masked_equal([1, 0], 0)), "probes must have no masked"),
        (lambda net: net.energy([1, np.inf]), "states .* has inf in row 0"),
        (lambda net: net.minimize(0), "n_sweeps must be at least 1"),
        (lambda net: net.minimize(n_restarts=1.5), "n_restarts must be an integer"),
        (lambda _: Hopfield.from_weights(PAIR, [1]), r"bias must have shape \(2,\)"),
        (lambda _: Hopfield.from_weights(PAIR, [1, np.nan]), "bias must be finite, but has NaN in row 1"),
        (lambda _: Hopfield.from_qubo([1, 2]), r"Q must be square, but has shape \(2,\)"),
    ],
)
def test_bad_arguments_leave_the_network_as_it_was(job, message):
    net = Hopfield.from_weights(PAIR)
    with pytest.raises((ValueError, TypeError), match=message):
        job(net)
    assert_array_equal(net.weights_, PAIR)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("W", "message"),
    [
        ([[0, 1e-30], [0, 0]], r"W must be symmetric, but W\[0, 1\] and W\[1, 0\] differ by 1e-30"),
        ([[0, 1], [1, 2]], r"W must have a zero diagonal, but W\[1, 1\] is 2"),
        ([[0, 1], [np.inf, 0]], "W must be finite, but has infinity in row 1, column 0"),
        ([[0, 1j], [1j, 0]], "W must be real"),
        ([[0, 1e308], [1e308, 0]], "overflow"),
        (np.zeros((2, 3)), "W must be square"),
        (np.zeros((0, 0)), "W must have between 1 and"),
    ],
)
def test_bad_weights(layout, W, message):
    with pytest.raises(ValueError, match=message):
        Hopfield.from_weights(layout(np.array(W)))


def test_weights_that_are_symmetric_up_to_rounding(rng):
    patterns = spins(rng, 20, 60).astype(np.float32)
    W = np.linalg.pinv(patterns) @ patterns * (1 - np.eye(60))
    assert (W != W.T).any()
    assert_array_equal(Hopfield.from_weights(W).weights_, (W + W.T) / 2)


@pytest.mark.parametrize("form", ["hebb", "projection", "dense", "sparse"])
def test_copies_give_the_same_bits(rng, tmp_path, form):
    frame, Q = pd.DataFrame(spins(rng, 6, 30)).add_prefix("u"), rng.normal(size=(30, 30))
    matrix = {"dense": pd.DataFrame(Q, columns=frame.columns), "sparse": sparse.csr_array(Q * (Q > 1))}.get(
        form
    )
    net = Hopfield(form).fit(frame) if matrix is None else Hopfield.from_qubo(matrix)
    net.set_params(rule="hebb", random_state=3).save(tmp_path / "net.rbf")
    for twin in (rbfnet.load(tmp_path / "net.rbf"), pickle.loads(pickle.dumps(net)), copy.deepcopy(net)):
        assert twin.get_params() == clone(net).get_params()
        for job in (lambda h: h.recall(-frame), lambda h: h.energy(frame), lambda h: h.minimize(2, 2)):
            assert_array_equal(job(twin), job(net), strict=True)
        if form != "sparse":
            with pytest.raises(ValueError, match="same order"):
                twin.recall(frame.iloc[:, ::-1])


@pytest.mark.parametrize(
    "change",
    [
        {"W": (np.ones(2), np.array([1, 7]), np.array([0, 1, 2]))},
        {"W": (np.ones(2), np.array([1]), np.array([0, 1, 2]))},
        {"W": (np.ones(2), np.array([1, 0]), np.array([0, 1, 1]))},
        {"W": np.eye(2)},
        {"bias": np.ones(3)},
        {"offset": np.nan},
        {"patterns": np.ones((2, 2), bool), "rule": 3},
    ],
)
def test_an_inconsistent_file_is_refused(tmp_path, change):
    class Faulty(Hopfield):
        def _store(self, archive):
            state = super()._store(archive)
            return state | {"network": state["network"] | change}

    Faulty.from_weights(sparse.csr_array(PAIR)).save(tmp_path / "net.rbf")
    with pytest.raises(ValueError, match="cannot load"):
        rbfnet.load(tmp_path / "net.rbf")


def test_ctrl_c_and_fork(run_python):
    script = """
        import os, signal, numpy as np, rbfnet
        from scipy import sparse
        rng, chain = np.random.default_rng(0), sparse.eye_array(10**6, k=1)
        patterns = np.tile(rng.random((3000, 4000)) < 0.5, (2, 1))
        net = rbfnet.Hopfield("projection", n_threads=2).fit(patterns[:50, :400])
        before = net.minimize(20)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        slow = rbfnet.Hopfield.from_weights(chain + chain.T)
        for job in (
            lambda: net.minimize(10**12),
            lambda: net.energy(np.broadcast_to(-1.0, (10**8, 400))),
            lambda: net.fit(patterns),
            lambda: slow.recall(np.r_[np.zeros(10**6 - 1), 1]),
        ):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            try:
                job()
            except KeyboardInterrupt:
                print((net.minimize(20) == before).all())
        if (child := os.fork()) == 0:
            os._exit(0 if (net.minimize(20) == before).all() else 1)
        print(os.waitpid(child, 0)[1] == 0)
    """
    assert run_python(script).split() == ["True"] * 5
