"""The plots of mixed tables, pipelines, error bars, and fits that are no trained network."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import dates
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from rbfnet import Encoder, Model, RBFClassifier, RBFNetwork, plot
from tests.plot.axes import artist, bars, new_axes, rendered_texts

TOWNS, EFFECTS = np.array(["$a$", "b", "c"]), np.array([0.0, 6.0, 2.0])


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    town, size = rng.integers(3, size=120), rng.normal(size=120)
    X = pd.DataFrame({"size": size, "town": TOWNS[town], "day": pd.date_range("2024-01-01", periods=120)})
    return X.set_axis(range(500, 380, -1)), EFFECTS[town] + size + 0.1 * rng.normal(size=120)


@pytest.fixture(scope="module")
def net(table):
    return RBFNetwork().fit(*table)


def band(ax):
    """The lower and upper edge at each place."""
    corners = pd.DataFrame(artist(ax, "band").get_paths()[0].vertices).groupby(0)[1]
    return np.array([corners.min(), corners.max()])


def test_a_curve_over_dates_has_the_band_of_return_std(ax, net, table):
    plot.fit(
        net, *table, features="day", at={"town": "c", "size": 1}, limits=("2024-02-01", "2024-06-01"), ax=ax
    )
    places, values = artist(ax, "fit").get_data()
    days = pd.to_datetime(dates.num2date(places)).tz_localize(None)
    mean, spread = net.predict(pd.DataFrame({"size": 1, "town": "c", "day": days}), return_std=True)
    assert (days[0], days[-1]) == (pd.Timestamp("2024-02-01"), pd.Timestamp("2024-06-01"))
    np.testing.assert_allclose(values, mean, rtol=1e-6)
    np.testing.assert_allclose(band(ax), [mean - 1.96 * spread, mean + 1.96 * spread], rtol=1e-5)
    assert {"slice at size = 1, town = c", "Mar", "95% band"} <= set(rendered_texts(ax))


def test_levels_lie_along_an_axis(net, table):
    X, y = table
    line = plot.fit(net, X, y, features="town", at=X[:1], ax=new_axes())
    np.testing.assert_allclose(
        artist(line, "fit").get_ydata(), net.predict(X.iloc[[0] * 3].assign(town=TOWNS))
    )
    dots = artist(line, "rows").get_offsets()
    assert set(zip(TOWNS[dots[:, 0].round().astype(int)], dots[:, 1], strict=True)) == set(
        zip(X.town, y, strict=True)
    )
    plane = plot.fit(net, X, y, ax=new_axes())
    assert plane.images[0].get_array().shape == (3, 300) and plane.get_ylim() == (-0.5, 2.5)
    assert set(TOWNS) <= set(rendered_texts(line)) & set(rendered_texts(plane))
    with pytest.raises(ValueError, match="has 'nowhere' for 'town'"):
        plot.fit(net, X, at={"town": "nowhere"})


def one_hot(last):
    return make_pipeline(make_column_transformer((OneHotEncoder(), [1]), (StandardScaler(), [0])), last)


@pytest.mark.parametrize("holder", [None, pd.DataFrame, pl.from_pandas, pd.DataFrame.to_numpy])
def test_relevance_has_one_bar_for_each_column(ax, net, table, holder):
    X, y = table
    network = one_hot(RBFNetwork()).fit(holder(X), y) if holder else net
    town, size, day = bars(plot.relevance(network, holder(X) if holder else X, ax=ax)).values()
    assert [town, size, day] == pytest.approx([np.std(y - X["size"]), X["size"].std(), 0], abs=0.1)


def test_a_pipeline_is_drawn_over_its_own_columns(table):
    X, y = table
    pipeline = one_hot(RBFNetwork(4, max_iter=5)).fit(X, y)
    ax = plot.fit(pipeline, X, y, features="size", at={"town": "b"}, ax=new_axes())
    places, values = artist(ax, "fit").get_data()
    mean, spread = pipeline.predict(X.iloc[[0] * len(places)].assign(size=places, town="b"), return_std=True)
    np.testing.assert_allclose([values, band(ax)[1]], [mean, mean + 1.96 * spread])
    assert plot.training_curve(pipeline, ax=new_axes()).lines and plot.trials(pipeline, ax=new_axes()).lines

    classifier = one_hot(RBFClassifier(4, max_iter=5)).fit(X, y > 3)
    ax = plot.decision_regions(classifier, X, y > 3, features="town", at={"size": 0.5}, ax=new_axes())
    expected = classifier.predict_proba(X[:3].assign(size=0.5, town=TOWNS))
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines], expected.T)
    with pytest.raises(ValueError, match="pipeline is drawn over the columns of X"):
        plot.fit(pipeline)


def test_predicted_against_actual_counts_the_coverage(ax, net, table):
    X, y = table[0], table[1] + np.arange(120) % 4 // 3
    mean, spread = net.predict(X, return_std=True)
    is_inside = np.abs(y - mean) <= 1.96 * spread
    plot.predicted_vs_actual(net, X, y, ax=ax)
    assert set(artist(ax, "outside").get_offsets()[:, 1]) == set(y[~is_inside])
    np.testing.assert_allclose(np.sort(artist(ax, "inside").get_offsets()[:, 0]), np.sort(mean[is_inside]))
    assert f"{is_inside.mean():.1%} inside" in ax.get_title()
    assert ax.get_title().endswith(f"{is_inside[np.argsort(mean)[-24:]].mean():.0%}")


def test_outlines_follow_a_warp(ax):
    encoder = Encoder(2, [(0, 0.0, (0.0, 2.0, 0.0)), (1, 0.0, None)])
    plot.fit(Model([[1.0, 0.0]], [1], sigma=0.5, encoder=encoder), [[0, np.nan], [9, 1]], ax=ax)
    (shape,) = artist(ax, "outlines").get_segments()
    np.testing.assert_allclose(artist(ax, "centers").get_xydata(), [[2 * np.sinh(1), 0]])
    np.testing.assert_allclose(np.hypot(np.arcsinh(shape[:, 0] / 2) - 1, shape[:, 1]), 0.5)


def test_a_plane_has_no_units_and_no_training_curve(rng):
    X = rng.normal(size=(30, 2))
    net = RBFNetwork().fit(X, X @ [1, 2])
    assert net.report_["model"] == "linear"
    assert "centres" not in " ".join(rendered_texts(plot.fit(net, X, features=0, ax=new_axes())))
    assert {"the mean", "ridge regression"} <= set(rendered_texts(plot.trials(net, ax=new_axes())))
    for call, message in [
        (lambda: plot.training_curve(net), "chose 'ridge regression'"),
        (lambda: plot.relevance(net, X, by="metric"), "needs units"),
        (lambda: plot.fit(net), "X is needed"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_legends_cover_neither_the_data_nor_the_title(table):
    X, y = table[0][["size", "day"]], table[1]
    net = RBFNetwork(4, max_iter=5).fit(X, y)
    for ax in [
        plot.fit(net, X, y, features=0, ax=new_axes()),
        plot.predicted_vs_actual(net, X, y, ax=new_axes()),
        plot.training_curve(net, ax=new_axes()),
    ]:
        ax.figure.draw_without_rendering()
        legend = ax.get_legend().get_window_extent()
        assert ax.get_window_extent().y1 - 1 <= legend.y0 < legend.y1 <= ax.title.get_window_extent().y0 + 1
