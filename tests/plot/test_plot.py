"""`rbfnet.plot`, by what ends up on the axes; and the training record behind the curves."""

from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.figure import Figure

import rbfnet
from rbfnet import GRNN, PNN, KohonenMap, Model, RBFClassifier, RBFNetwork, plot
from tests.plot.axes import artist, bars, new_axes, rendered_texts

matplotlib.use("agg")
NAMES = ["$\\nosuch$", "_under", "cost $ in $"]


def pixel_places(image):
    (left, right, bottom, top), (height, width) = image.get_extent(), image.get_array().shape[:2]
    across = left + (right - left) * (np.arange(width) + 0.5) / width
    up = bottom + (top - bottom) * (np.arange(height) + 0.5) / height
    assert image.origin == "lower"
    return np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)


@pytest.fixture(scope="module")
def table():
    """The middle feature is noise, and the scales are far apart."""
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(400, 3))
    y = np.abs(Z[:, 2]) + 0.3 * np.sin(2 * Z[:, 0]) + 0.1 * rng.normal(size=400)
    return pd.DataFrame(Z * [1e-4, 1, 1e3] + [0, 0, 1e9], columns=NAMES), pd.Series(y, name="$y^$")


@pytest.fixture(scope="module")
def net(table):
    return RBFNetwork(12).fit(*table)


@pytest.fixture(scope="module")
def labels(table):
    return np.array(["_low", "$\\high$"])[(table[1] > 0.8).astype(int)]


@pytest.fixture(scope="module")
def classifier(table, labels):
    return RBFClassifier(12).fit(table[0], labels)


def test_matplotlib_is_optional(run_python):
    script = """
        import sys, rbfnet
        assert "matplotlib" not in sys.modules
        sys.modules["matplotlib"] = None
        try:
            import rbfnet.plot
        except ImportError as error:
            print(error)
    """
    assert "pip install matplotlib" in run_python(script)


def test_each_plot_uses_its_axes_or_makes_some(net, classifier, table, monkeypatch):
    monkeypatch.setattr(pyplot, "show", None)
    for draw, *arguments in [
        (plot.fit, net),
        (plot.decision_regions, classifier),
        (plot.relevance, net, table[0]),
        (plot.training_curve, net),
        (plot.trials, net),
        (plot.u_matrix, KohonenMap((2, 3)).fit(table[0])),
    ]:
        assert draw(*arguments, ax=(ax := new_axes())) is ax and ax.has_data()
        assert pyplot.get_fignums() == []
        assert draw(*arguments).figure is pyplot.gcf()
        pyplot.close()


@settings(max_examples=40)
@given(
    seed=st.integers(0, 1000),
    d=st.integers(1, 4),
    norm=st.sampled_from(["euclidean", "manhattan"]),
    widths=st.sampled_from(["one", "unit", "feature", "both"]),
    matrices=st.sampled_from([None, (), (3,)]),
)
def test_outlines_lie_at_distance_one_under_every_metric(seed, d, norm, widths, matrices):
    rng = np.random.default_rng(seed)
    centers = rng.normal(size=(3, d))
    sigma = rng.uniform(0.3, 2, {"one": (), "unit": (3, 1), "feature": (1, d), "both": (3, d)}[widths])
    root = np.eye(d)
    if matrices is not None:
        root = rng.normal(size=(*matrices, d, d))
        root = root @ root.swapaxes(-1, -2) + 0.3 * np.eye(d)
    model = Model(
        centers, np.ones(3), sigma=sigma, inv_cov=None if matrices is None else root @ root, norm=norm
    )
    features = rng.permutation(d)[: rng.integers(1, 3)]
    ax = plot.fit(model, features=features, ax=new_axes())

    shown, shapes = artist(ax, "centers").get_xydata(), artist(ax, "outlines").get_segments()
    assert len(shown) == len(shapes) == 3
    for center, shape in zip(shown, shapes, strict=True):
        (j,) = np.flatnonzero((centers[:, features] == center[: len(features)]).all(axis=1))
        offsets = np.zeros((len(shape), d))
        offsets[:, features] = (shape - center)[:, : len(features)]
        mapped = offsets / np.broadcast_to(sigma, (3, d))[j] @ np.broadcast_to(root, (3, d, d))[j]
        np.testing.assert_allclose(
            np.linalg.norm(mapped, 1 if norm == "manhattan" else 2, axis=1), 1, rtol=1e-8
        )


@pytest.mark.parametrize("norm", ["euclidean", "manhattan"])
def test_a_unit_that_ignores_a_feature_is_a_band(ax, norm):
    plot.fit(Model([[0, 0]], [1], inv_cov=[[4, 0], [0, 0]], norm=norm), limits=[(-1, 1), (-1, 1)], ax=ax)
    (shape,) = artist(ax, "outlines").get_segments()
    assert np.abs(shape[:, 0]).max() == pytest.approx(0.5) and np.abs(shape[:, 1]).max() > 100
    assert ax.get_xlim() == ax.get_ylim() == (-1, 1)


def test_a_map_shows_the_slice_of_the_relevant_features(ax, net, table):
    X, y = table
    plot.fit(net, X, y, at={"_under": 0.25}, ax=ax)
    rows = np.insert(pixel_places(ax.images[0]), 1, 0.25, axis=1)
    np.testing.assert_allclose(ax.images[0].get_array().ravel(), net.predict(rows), atol=1e-6)
    dots = artist(ax, "rows")
    drawn = np.column_stack([dots.get_offsets(), dots.get_array()])
    assert set(map(tuple, drawn)) == set(zip(X[NAMES[0]], X[NAMES[2]], y, strict=True))
    assert (ax.get_xlabel(), ax.get_ylabel()) == (NAMES[0], NAMES[2])
    assert {NAMES[0], NAMES[2], y.name, "slice at _under = 0.25"} <= set(rendered_texts(ax))


def test_a_curve_shows_one_output_with_the_others_at_their_medians(ax, rng):
    X = rng.normal(size=(50, 2))
    Y = pd.DataFrame({"sum": X.sum(axis=1), "product": X.prod(axis=1)})
    network = GRNN().fit(X, Y)
    plot.fit(network, X, Y, features=1, output=1, limits=(-1, 2), ax=ax)
    places, values = artist(ax, "fit").get_data()
    rows = np.column_stack([np.full_like(places, np.median(X[:, 0])), places])
    np.testing.assert_allclose(values, network.predict(rows)[:, 1])
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_xlim()) == ("x1", "product", (-1, 2))
    assert "unit width (20 of 50)" in rendered_texts(ax)


def test_degenerate_subjects_can_be_drawn():
    X = np.column_stack([np.arange(8), np.full(8, 1e9)])
    for ax in [
        plot.fit(Model([[1.0]], [1]), ax=new_axes()),
        plot.fit(RBFNetwork().fit(X, np.ones(8)), X, np.ones(8), outlines=0, ax=new_axes()),
        plot.decision_regions(RBFClassifier().fit(X, ["only"] * 8), X, ["only"] * 8, ax=new_axes()),
        plot.relevance(Model([[0, 0]], [0]), X[:1], ax=new_axes()),
        plot.u_matrix(KohonenMap((1, 1)).fit(X), X, ax=new_axes()),
    ]:
        assert np.isfinite(ax.axis()).all() and ax.get_xlabel() in rendered_texts(ax)


@pytest.mark.parametrize("n_classes", [2, 12, 30])
def test_regions_have_the_colour_of_the_predicted_class(ax, rng, n_classes):
    X, y = rng.normal(size=(60, 2)), np.arange(60) % n_classes
    classifier = PNN(sigma=0.3).fit(X, y)
    plot.decision_regions(classifier, X, y, ax=ax)
    colors = np.array([patch.get_facecolor()[:3] for patch in ax.get_legend().legend_handles])
    expected = 1 - colors[classifier.predict(pixel_places(ax.images[0]))]
    shown = 1 - ax.images[0].get_array().reshape(-1, 3)
    np.testing.assert_allclose(shown / shown.sum(1)[:, None], expected / expected.sum(1)[:, None], atol=1e-9)
    dots = artist(ax, "rows")
    own = [y[X[:, 0] == across][0] for across in dots.get_offsets()[:, 0]]
    np.testing.assert_allclose(dots.get_facecolors()[:, :3], colors[own])


def test_one_feature_shows_probabilities(ax, classifier, table, labels):
    plot.decision_regions(classifier, table[0], labels, features=NAMES[2], at=[0, 0, 0], outlines=3, ax=ax)
    places = ax.lines[0].get_xdata()
    expected = classifier.predict_proba(np.column_stack([0 * places, 0 * places, places]))
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines[:2]], expected.T)
    assert {*labels, NAMES[2]} <= set(rendered_texts(ax))


@pytest.mark.parametrize(
    ("by", "expected", "tolerance"),
    [("slope", [1, 4, 2], 1e-9), ("shuffle", [1, 4, 2], 0.01), ("metric", [1, 0.25, 0.5], 1e-9)],
)
def test_relevance_is_on_a_true_scale(ax, rng, by, expected, tolerance):
    """Over all pairs of 60 rows, shuffling gives the deviation with one degree of freedom less."""
    X = rng.choice([-1.0, 1.0], (60, 3))
    X = X / X.std(axis=0) * [1, 100, 0.01]
    model = Model(np.zeros((1, 3)), [0], linear=[1, -0.04, 200], sigma=[[1, 400, 0.02]])
    shown = bars(plot.relevance(model, X, by=by, ax=ax))
    assert [shown[f"x{k}"] for k in range(3)] == pytest.approx(expected, rel=tolerance)
    assert list(bars(plot.relevance(model, X, by=by, top=1, ax=new_axes()))) == [f"x{np.argmax(expected)}"]


@pytest.mark.parametrize("by", ["shuffle", "slope", "metric"])
def test_a_fit_finds_noise_irrelevant(ax, net, table, by):
    assert list(bars(plot.relevance(net, table[0], by=by, ax=ax))) == [NAMES[2], NAMES[0], NAMES[1]]
    assert set(NAMES) <= set(rendered_texts(ax))


@pytest.mark.parametrize(("lattice", "n_sides"), [("rectangular", 4), ("hexagonal", 6)])
def test_u_matrix_tiles_the_lattice(ax, rng, lattice, n_sides):
    X = rng.normal(size=(200, 2))
    som = KohonenMap((3, 5), lattice=lattice).fit(X)
    y = np.where(np.arange(200) % 50 == 0, "rare", [f"${unit}^$" for unit in som.predict(X)])
    plot.u_matrix(som, X, y, ax=ax)
    cells = np.array([path.vertices[:-1] for path in ax.collections[0].get_paths()])
    places = som.positions_.reshape(-1, 2)[:, ::-1]
    np.testing.assert_array_equal(ax.collections[0].get_array(), som.u_matrix().ravel())
    np.testing.assert_allclose(cells.mean(axis=1), places, atol=1e-12)
    shared = (np.linalg.norm(cells[7][:, None, None] - cells, axis=-1) < 1e-9).sum(axis=(0, 2))
    assert (shared == 2).sum() == n_sides  # an inner cell has a neighbour on every side
    written = {text.get_text(): text.get_position() for text in ax.texts}
    assert written == {f"${unit}^$": tuple(places[unit]) for unit in som.predict(X)}
    assert set(written) <= set(rendered_texts(ax))


def test_u_matrix_counts_hits(ax, rng):
    X = rng.normal(size=(100, 2))
    som = KohonenMap((2, 3)).fit(X)
    areas = plot.u_matrix(som, X, ax=ax).collections[1].get_sizes()
    np.testing.assert_allclose(100 * areas / areas.sum(), np.bincount(som.predict(X)))


@pytest.mark.parametrize(("kind", "expected"), [(RBFNetwork, 1), (RBFClassifier, np.log(2))])
def test_the_record_starts_at_the_error_of_knowing_nothing(rng, kind, expected):
    """Every row has that error, and 70 rows leave a block part empty."""
    network = kind(4, max_iter=1).fit(rng.normal(size=(70, 2)), np.arange(70) % 2)
    first = network.report_["history"]["stages"][0]
    assert (first["steps"][0], first["errors"][0]) == pytest.approx((1, expected), rel=1e-5)


def test_the_record_ends_near_the_training_error(rng):
    X = rng.normal(size=(400, 4))
    Y = (np.abs(X[:, :1]) + 0.2 * rng.normal(size=(400, 3))) * [1, 10, 100]
    network = RBFNetwork(4, covariance="local_diagonal").fit(X, Y)
    history = network.report_["history"]
    error = np.sqrt(np.mean(((network.predict(X) - Y) / Y.std(axis=0)) ** 2))
    assert history["stages"][-1]["name"] == "final"
    assert history["stages"][-1]["errors"][-1] == pytest.approx(error, rel=0.1)
    assert history["stages"][0]["errors"][0] > 1.5 * error


def test_the_record_has_the_reported_validation_error(net, table):
    history = net.report_["history"]
    chosen = history["trials"][history["chosen"]]
    assert chosen["n_centers"] == 12
    assert chosen["error"] * np.std(table[1]) == pytest.approx(net.report_["validation_error"])


def test_the_record_is_the_same_on_any_threads_and_after_saving(net, table, tmp_path):
    RBFNetwork(12, n_threads=1).fit(*table).save(tmp_path / "net.rbf")
    assert rbfnet.load(tmp_path / "net.rbf").report_["history"] == net.report_["history"]


@pytest.mark.parametrize("name", ["net", "classifier"])
def test_curves_show_the_record(request, name):
    network = request.getfixturevalue(name)
    history = network.report_["history"]
    *curves, held_out = plot.training_curve(network, ax=new_axes()).lines
    assert [list(line.get_ydata()) for line in curves] == [stage["errors"] for stage in history["stages"]]
    assert (np.diff(np.concatenate([line.get_xdata() for line in curves])) > 0).all()
    assert curves[-2].get_xdata()[-1] <= held_out.get_xdata()[0] < curves[-1].get_xdata()[0]
    tried, chosen = plot.trials(network, ax=new_axes()).lines
    assert list(tried.get_xdata()) == [trial["error"] for trial in history["trials"]]
    assert chosen.get_ydata() == [history["chosen"]]


def test_a_curve_says_when_its_network_lost(ax, rng):
    X = rng.uniform(size=(100, 1))
    network = RBFNetwork(10, max_iter=1).fit(X, np.sin(5 * X[:, 0]) + 0.01 * rng.normal(size=100))
    history = network.report_["history"]
    assert history["trials"][history["chosen"]]["network"].startswith("self-organised")
    assert history["trials"][history["traced"]]["error"] == min(t["error"] for t in history["trials"][1:])
    assert "not chosen" in plot.training_curve(network, ax=ax).get_title()


@pytest.mark.parametrize("draw", [plot.training_curve, plot.trials])
def test_a_network_without_a_record_is_refused(draw, table):
    with pytest.raises(ValueError, match="was not trained"):
        draw(RBFNetwork(5, refine=False).fit(*table))
    with pytest.raises(ValueError, match="saved without a record"):
        draw(rbfnet.load(Path(__file__).parents[1] / "files" / "v1-network.rbf"))
    with pytest.raises(ValueError, match="not fitted"):
        draw(RBFNetwork())
    with pytest.raises(TypeError, match="but is a GRNN"):
        draw(GRNN())


def test_bad_arguments_are_named_and_leave_no_figure(net, classifier, table, labels):
    X, y = table
    som = KohonenMap((2, 2)).fit(X)
    for call, message in [
        (lambda: plot.fit("net"), "network must be"),
        (lambda: plot.fit(classifier), "use decision_regions"),
        (lambda: plot.fit(net, ax=Figure()), "ax must be"),
        (lambda: plot.fit(net, X[NAMES[::-1]]), "same order"),
        (lambda: plot.fit(net, X * np.inf), "X .*infinity"),
        (lambda: plot.fit(net, X[:0]), "X must have at least one row"),
        (lambda: plot.fit(net.model_, X.values[:, :2]), "network's 3 features"),
        (lambda: plot.fit(net, y=y), "y needs the rows X"),
        (lambda: plot.fit(net, X, y[:5]), "y must have 400 rows"),
        (lambda: plot.fit(net, features=["nosuch"]), "features must name"),
        (lambda: plot.fit(net, features=[0, NAMES[0]]), "two different"),
        (lambda: plot.fit(net, features=[0, 1, 2]), "two different"),
        (lambda: plot.fit(net, features=3), "features must be at most 2"),
        (lambda: plot.fit(net, at=[0, 1]), "at must have shape"),
        (lambda: plot.fit(net, at={1: np.inf}), "at must be finite"),
        (lambda: plot.fit(net, limits=(0, 1)), "limits must be"),
        (lambda: plot.fit(net, features=0, limits=(1, 0)), "limits must be"),
        (lambda: plot.fit(net, output=1), "output must be at most 0"),
        (lambda: plot.fit(net, outlines=-1), "outlines must be at least 0"),
        (lambda: plot.decision_regions(net), "classifier must be"),
        (lambda: plot.decision_regions(classifier, X, ["new"] * 400), "'new'"),
        (lambda: plot.relevance(net, X, by="size"), "by must be"),
        (lambda: plot.u_matrix(net), "som must be"),
        (lambda: plot.u_matrix(som, X, labels[:5]), "one label for each of the 400 rows"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()
    assert pyplot.get_fignums() == []
