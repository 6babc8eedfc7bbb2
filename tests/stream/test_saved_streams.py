"""The sums in a model file: released ones go on, and malformed ones are refused."""

import json
from contextlib import suppress

import numpy as np
import pytest

import rbfnet
from tests.io.test_storage import FILES, pack, unpack


def released(kind):
    """The file, and the rows that it was fitted on and that follow, as X, y, X, y."""
    file = FILES / f"v1-stream-{kind}.rbf"
    rows = json.loads(file.with_suffix(".json").read_text())["rows"]
    return file, *(np.array(rows[name]) for name in ("X_seen", "y_seen", "X_next", "y_next"))


def test_a_released_regression_goes_on_exactly():
    file, X_seen, y_seen, X_next, y_next = released("regression")
    net, X, y = rbfnet.load(file), np.r_[X_seen, X_next], np.r_[y_seen, y_next]
    A = np.c_[net.transform(X), np.ones(len(X)), X]
    penalty = np.diag(net.ridge_ * (np.arange(A.shape[1]) < len(net.centers_)))
    expected = A @ np.linalg.solve(A.T @ A + penalty, A.T @ y)
    np.testing.assert_allclose(net.partial_fit(X_next, y_next).predict(X), expected, atol=1e-9)


def test_a_released_classifier_learns_a_new_class_and_remembers_the_old():
    file, X_seen, y_seen, X_next, y_next = released("classifier")
    net = rbfnet.load(file)
    assert net.score(X_next, y_next) < 0.1
    net.partial_fit(X_next, y_next)
    assert min(net.score(X_seen, y_seen), net.score(X_next, y_next)) > 0.85


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("sums/gram", -1),
        ("sums/gram", np.inf),
        ("sums/moments", 1e300),
        ("sums/target_squares", -1),
        ("sums/total_weight", 0),
        ("sums/n_rows", 0.5),
        ("sums/n_unpenalized", 0),
        ("sums/least", np.nan),
        ("stream/target_origin", np.nan),
        ("stream/degree", 0),
        ("stream/ridge", -1),
        ("stream/n_classes", 2),
        ("stream/weight_unit", 0),
    ],
)
def test_impossible_sums_are_refused_on_loading(tmp_path, name, value):
    entries = unpack(released("regression")[0].read_bytes())
    (tmp_path / "bad").write_bytes(pack(entries | {name: np.full_like(entries[name], value)}))
    with pytest.raises(ValueError, match="malformed"):
        rbfnet.load(tmp_path / "bad")


@pytest.mark.parametrize("kind", ["regression", "classifier"])
def test_altered_sums_raise_value_error_or_give_numbers(tmp_path, kind):
    file, _, _, X, y = released(kind)
    entries, n_finished = unpack(file.read_bytes()), 0
    for name in [name for name in entries if name.startswith(("sums/", "stream/"))]:
        filled = [np.full_like(entries[name], value) for value in (0, -1, np.nan, 1e-300, 2**53, 1e300)]
        for value in [*filled, entries[name].T, np.zeros((0, 0)), np.ones((2, 3)), b"text"]:
            (tmp_path / "bad").write_bytes(pack(entries | {name: value}))
            with suppress(ValueError):
                assert np.isfinite(rbfnet.load(tmp_path / "bad").partial_fit(X, y).model_.predict(X)).all()
                n_finished += 1
    assert n_finished > 10
