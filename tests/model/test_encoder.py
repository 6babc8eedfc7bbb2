"""A Model's encoder and link, against NumPy."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rbfnet
from rbfnet import Encoder, Model

pytestmark = pytest.mark.kernel


def make_encoder(rng):
    """Columns: a warped number, a category of five levels, a plain number with a curve, and one unread."""
    features = [(0, 0.5, (0.1, 0.7, 0.3)), (2, -0.2, None)]
    levels = (1, 2, [], rng.normal(size=(7, 2)))
    curve = (2, 3, [-1, 0, 0.5, 2], rng.normal(size=(5, 2)))
    return Encoder(4, features, [levels, curve])


def make_rows(rng, n):
    X = np.c_[rng.standard_cauchy(n), rng.integers(-1, 7, n), rng.normal(size=(n, 2))]
    X[rng.random(X.shape) < 0.1] = np.nan
    return X


def coordinates(encoder, X):
    Z = np.zeros((len(X), encoder.n_coordinates))
    for f, (column, fill, warp) in enumerate(encoder.features):
        x = np.where(np.isnan(X[:, column]), fill, X[:, column])
        Z[:, f] = np.arcsinh((x - warp.center) / warp.scale) - warp.offset if warp else x
    for column, first, knots, values in encoder.lookups:
        x = X[:, column]
        if len(knots):
            rows = np.column_stack([np.interp(x, knots, each[:-1]) for each in values.T])
        else:
            rows = values[np.where((x >= 0) & (x < len(values) - 2), x, -2).astype(int)]
        Z[:, first : first + values.shape[1]] += np.where(np.isnan(x)[:, None], values[-1], rows)
    return Z


def make_models(rng, encoder, m=20, **options):
    """The same network with the encoder and without."""
    d = encoder.n_coordinates
    arguments = (
        rng.normal(size=(m, d)),
        rng.normal(size=(m, 2)) / m**0.5,
        [1, 2],
        rng.normal(size=(d, 2)) / 9,
    )
    return Model(*arguments, sigma=1.5, encoder=encoder, **options), Model(*arguments, sigma=1.5)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from([0, 1, 7, 100, 5000]))
def test_a_model_is_its_units_on_the_coordinates(seed, n):
    rng = np.random.default_rng(seed)
    encoder, X = make_encoder(rng), make_rows(rng, n)
    model, plain = make_models(rng, encoder)
    np.testing.assert_allclose(encoder.encode(X), coordinates(encoder, X), atol=1e-14)
    np.testing.assert_allclose(model.predict(X), plain.predict(coordinates(encoder, X)), atol=1e-12)
    narrow = X.astype(np.float32)
    np.testing.assert_allclose(model.predict(narrow), model.predict(narrow.astype(float)), atol=1e-4)


def test_the_warp_holds_over_the_whole_range():
    x = np.r_[0, 10.0 ** np.arange(-30, 140), -(10.0 ** np.arange(-30, 140))]
    z = Encoder(1, [(0, 0, (0, 1, 0))]).encode(x[:, None])[:, 0]
    np.testing.assert_allclose(z, np.arcsinh(x), rtol=9e-16, atol=9e-16)


@pytest.mark.parametrize("link", ["identity", "log"])
def test_gradients_are_by_the_raw_columns(link):
    rng = np.random.default_rng(0)
    encoder, X = make_encoder(rng), make_rows(rng, 300)
    model, plain = make_models(rng, encoder, link=link)
    values, gradients = model.value_and_gradient(X)
    sums = plain.predict(coordinates(encoder, X))
    np.testing.assert_allclose(values, np.exp(sums) if link == "log" else sums, atol=1e-11)
    np.testing.assert_allclose(model.predict(X), values, atol=1e-11)
    for column in (0, 2):
        step = 1e-6 * np.eye(4)[column]
        slopes = (model.predict(X + step) - model.predict(X - step)) / 2e-6
        np.testing.assert_allclose(gradients[:, :, column], slopes, atol=1e-6)
    assert not gradients[:, :, [1, 3]].any()


def test_an_identity_encoder_fills_missing_cells_and_changes_nothing_else():
    rng = np.random.default_rng(0)
    model, plain = make_models(rng, Encoder(2, [(0, 3.0, None), (1, -1.0, None)]))
    X = rng.normal(size=(5000, 2))
    assert (model.predict(X) == plain.predict(X)).all()
    X[4000, 1] = np.nan
    np.testing.assert_allclose(model.predict(X), plain.predict(np.nan_to_num(X, nan=-1)), atol=1e-13)
    assert not model.gradient(X)[4000, :, 1].any()
    with pytest.raises(ValueError, match="NaN in row 4000, column 1"):
        plain.predict(X)


def test_narrow_units_are_left_out_in_coordinates():
    rng = np.random.default_rng(0)
    encoder = Encoder(2, [(0, 0, (0, 1, 0)), (1, 0, (1, 2, 0))])
    arguments, X = (rng.uniform(-2, 2, (2000, 2)), rng.normal(size=2000)), 3 * rng.normal(size=(70_000, 2))
    expected = Model(*arguments, sigma=0.02).predict(coordinates(encoder, X))
    np.testing.assert_allclose(
        Model(*arguments, sigma=0.02, encoder=encoder).predict(X), expected, atol=1e-11
    )


def test_it_is_saved_and_pickled(tmp_path):
    rng = np.random.default_rng(0)
    model, X = make_models(rng, make_encoder(rng), link="log")[0], make_rows(rng, 50)
    model.save(tmp_path / "model.rbf")
    for copy in (rbfnet.load(tmp_path / "model.rbf"), pickle.loads(pickle.dumps(model))):
        assert (copy.predict(X) == model.predict(X)).all()
    assert (pickle.loads(pickle.dumps(model.encoder)).encode(X) == model.encoder.encode(X)).all()


def test_decode_inverts_numbers_and_finds_levels():
    rng = np.random.default_rng(0)
    encoder = Encoder(2, [(0, 0, (0.1, 0.7, 0.3))], [(1, 1, [], rng.normal(size=(7, 2)))])
    X = np.c_[rng.standard_cauchy(7), [0, 1, 2, 3, 4, -1, np.nan]]
    np.testing.assert_allclose(encoder.decode(encoder.encode(X)), X, rtol=1e-12)


@pytest.mark.parametrize(
    ("cell", "column", "message"),
    [
        (np.inf, 0, "infinity in row 900, column 0"),
        (1.5, 1, "its position, but has 1.5 in row 900, column 1"),
    ],
)
def test_a_bad_cell_is_named(cell, column, message):
    rng = np.random.default_rng(0)
    model, X = make_models(rng, make_encoder(rng))[0], make_rows(rng, 1000)
    X[900, column] = cell
    with pytest.raises(ValueError, match=message):
        model.predict(X)


@pytest.mark.parametrize(
    ("features", "lookups", "message"),
    [
        ([(2, 0, None)], [], "no column 2"),
        ([(0, 0, (0, -1, 0))], [], "positive scale"),
        ([], [(0, 0, [1, 1], np.zeros((3, 1)))], "rising knots"),
        ([], [(0, 0, [0, 1], np.zeros((2, 1)))], "a row for each"),
        ([(0, 0, None)], [(1, 0, [], np.zeros((2, 1)))], "must follow the features"),
        ([], [], "must have a coordinate"),
    ],
)
def test_parts_that_do_not_fit_are_refused(features, lookups, message):
    with pytest.raises(ValueError, match=message):
        Encoder(2, features, lookups)
