"""Tables of mixed columns: one matrix from every library and spelling, or an error that names the column."""

import datetime
import decimal
import io
import pickle
import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rbfnet
import rbfnet.dask
from rbfnet import RBFClassifier, RBFNetwork
from rbfnet._data.schema import Schema, open_table

COLORS, EFFECTS = np.array(["blue", "green", "red"]), np.array([0.0, 3.0, 1.0])


def learned(X, categorical="auto"):
    table = open_table(X)
    return Schema.before(table, categorical, takes_categories=True).extended(table)


def shop(n=60, seed=0):
    """A frame, the matrix that it stands for, and a target."""
    rng = np.random.default_rng(seed)
    color, is_new, days = rng.integers(3, size=n), rng.random(n) < 0.5, rng.integers(19000, 20000, n)
    price, count = rng.integers(10**5, 10**6, n) / 100, rng.integers(9, size=n)
    frame = pd.DataFrame(
        {
            "price": price,
            "count": pd.array(count, "Int64"),
            "color": COLORS[color],
            "is_new": pd.array(is_new, "boolean"),
            "sold": (days * 86400 + 3600).astype("datetime64[s]"),
        }
    )
    matrix = np.column_stack([price, count, color, is_new, days * 86400 + 3600])
    for column in range(5):
        frame.iloc[column + 2, column], matrix[column + 2, column] = None, np.nan
    return frame, matrix, EFFECTS[color] + price / 5000


def reordered(frame):
    return frame.astype({"color": pd.CategoricalDtype(["red", "unused", "blue", "green"])})


HOLDERS = {
    "pandas": lambda frame: frame,
    "objects": lambda frame: frame.astype(object),
    "array": lambda frame: frame.to_numpy(),
    "lists": lambda frame: frame.to_numpy().tolist(),
    "strings": lambda frame: frame.astype(object).fillna("").map(str).to_numpy().astype("U"),
    "arrow_backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "category": reordered,
    "nanoseconds": lambda frame: frame.astype({"sold": "datetime64[ns]"}),
    "odd_index": lambda frame: frame.set_axis(["a"] * len(frame)),
    "polars": pl.from_pandas,
    "polars_category": lambda frame: pl.from_pandas(reordered(frame)),
    "polars_enum": lambda frame: pl.from_pandas(frame).cast({"color": pl.Enum(COLORS[::-1])}),
    "polars_decimal": lambda frame: pl.from_pandas(frame).cast({"price": pl.Decimal(9, 2)}),
    "arrow": pa.table,
    "arrow_chunks": lambda frame: pa.concat_tables(
        map(pa.table, [reordered(frame)[:1], reordered(frame)[1:]])
    ),
    "arrow_batch": pa.RecordBatch.from_pandas,
    "arrow_views": lambda frame: pa.table(pl.from_pandas(frame)),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_holder_gives_the_same_matrix(holder):
    frame, expected, _ = shop()
    schema, matrix = learned(HOLDERS[holder](frame), [3] if holder == "strings" else "auto")
    np.testing.assert_array_equal(matrix, expected, strict=True)
    assert schema.n_levels() == [None, None, 3, 2, None]
    for rows in (slice(None), *(slice(first, first + 1) for first in range(8))):
        held = HOLDERS[holder](frame[rows])
        np.testing.assert_array_equal(learned(frame)[0].read(open_table(held)), expected[rows], strict=True)


@settings(max_examples=25)
@given(st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=12))
def test_times_are_seconds_in_any_unit(milliseconds):
    expected = [[value / 1000] * 2 for value in milliseconds]
    first = None
    for unit in ("ms", "us", "ns"):
        spans = np.array(milliseconds, "m8[ms]").astype(f"m8[{unit}]")
        frame = pd.DataFrame({"span": spans, "date": pd.Series(np.datetime64(0, unit) + spans)})
        frame["date"] = frame["date"].dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata")
        for held in (frame, frame.astype(object), pl.from_pandas(frame), pa.table(frame)):
            schema, matrix = learned(held)
            first = matrix if first is None else first
            np.testing.assert_array_equal(matrix, first)
            np.testing.assert_array_equal(schema.read(open_table(held)), first)
    np.testing.assert_allclose(first, expected, rtol=1e-15, atol=1e-15)


def test_days_times_of_day_and_decimals():
    cells = {
        "day": [datetime.date(1970, 1, 3), None],
        "time": [datetime.time(1, 0, 30), None],
        "amount": [decimal.Decimal("0.30"), None],
        "nothing": [None, None],
    }
    for library in (pd.DataFrame, pl.DataFrame, pa.table):
        np.testing.assert_array_equal(learned(library(cells))[1], [[172800, 3630, 0.3, np.nan], [np.nan] * 4])


@pytest.mark.parametrize(
    ("other", "expected"), [("float32", np.float32), ("Float32", np.float32), ("int8", np.float64)]
)
def test_only_a_table_of_float32_is_float32(other, expected):
    frame = pd.DataFrame({"a": np.float32([0.1, np.nan]), "b": pd.array([1, 2], other)})
    for held in (frame, frame[:1], pl.from_pandas(frame), pa.table(frame)):
        schema, matrix = learned(held)
        assert matrix.dtype == schema.read(open_table(held)).dtype == expected


def csv_text(frame, **options):
    return frame.to_csv(index=False, **options)


def padded(frame):
    return frame.astype(object).map(lambda cell: f" {cell} ", na_action="ignore")


CLEAN_FILES = {
    "plain": csv_text,
    "padded": lambda frame: csv_text(padded(frame)),
    "case": lambda frame: csv_text(
        frame.assign(color=frame.color.mask(frame.price > 5000, frame.color.str.upper()))
    ),
    "na": lambda frame: csv_text(frame, na_rep="NA"),
    "null": lambda frame: csv_text(frame, na_rep="NULL"),
    "iso_t": lambda frame: csv_text(frame, date_format="%Y-%m-%dT%H:%M"),
}
UNCLEAR_FILES = {
    "decimal_comma": (lambda frame: csv_text(frame, decimal=","), r"'price'.*numbers as text.*decimal=','"),
    "thousands": (lambda frame: csv_text(frame, float_format="{:,.2f}".format), "'price'.*numbers as text"),
    "currency": (
        lambda frame: csv_text(frame, float_format="%.2f €"),
        "'price'.*numbers as text.*€' in row 0",
    ),
    "unit": (lambda frame: csv_text(frame, float_format="%.2f kg"), "'price'.*numbers as text"),
    "footer": (lambda frame: csv_text(frame) + "Total,,,,\n", "'price'.*'Total' in row 60"),
    "semicolons": (lambda frame: csv_text(frame, sep=";"), "several columns in one.*separator ';'"),
    **{
        spelling: (
            lambda frame, how=spelling: csv_text(frame, date_format=how),
            "'sold'.*dates or times as text",
        )
        for spelling in ("%d/%m/%Y", "%m/%d/%y %I:%M %p", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%y", "%B %d, %Y")
    },
}
READERS = pytest.mark.parametrize("read_csv", [pd.read_csv, pl.read_csv], ids=["pandas", "polars"])


@READERS
@pytest.mark.parametrize("form", CLEAN_FILES)
def test_files_as_people_save_them(read_csv, form):
    frame, expected, _ = shop()
    schema, matrix = learned(read_csv(io.StringIO(CLEAN_FILES[form](frame))))
    np.testing.assert_array_equal(matrix, expected)
    assert schema.n_levels() == [None, None, 3, 2, None]


@READERS
@pytest.mark.parametrize("form", UNCLEAR_FILES)
def test_unclear_files_are_explained(read_csv, form):
    (frame, _, y), (write, message) = shop(), UNCLEAR_FILES[form]
    X = read_csv(
        io.StringIO(write(frame)), **({"infer_schema_length": None} if read_csv is pl.read_csv else {})
    )
    with pytest.raises(ValueError, match=message):
        RBFNetwork().fit(X, np.resize(y, len(X)))


@READERS
@pytest.mark.parametrize("estimator", [RBFNetwork, RBFClassifier])
def test_an_empty_row_is_explained(read_csv, estimator):
    table = read_csv(io.StringIO("a,b,target\n1,x,1\n,,\n2,y,2\n"))
    with pytest.raises(ValueError, match=r"in row 1, column 'target'; drop the rows that are empty"):
        estimator().fit(table[["a", "b"]], table["target"])


@pytest.mark.parametrize(
    "values",
    [
        ["2", "3", "4", "5more"],
        ["1Fam", "2fmCon", "1.5Fin"],
        ["EU", "NA", "SA"],
        ["None", "Tile"],
        ["None", "?"],
        ["<30", ">30"],
        ["1st", "2nd"],
    ],
)
def test_words_that_resemble_numbers_or_gaps_are_levels(values):
    assert learned(pd.DataFrame({"a": values * 3}))[0].columns[0].values == sorted(values)


@pytest.mark.parametrize(
    ("values", "message"),
    [(["02134", "10001"], "whole numbers as text"), (["AA", "Aa", "aa"], "differ only in letter case")],
)
def test_doubtful_text_is_refused_until_it_is_declared(values, message):
    frame = pd.DataFrame({"a": values * 3})
    with pytest.raises(ValueError, match=f"column 'a' of X.*{message}.*categorical"):
        learned(frame)
    for schema, matrix in (learned(frame, ["a"]), learned(frame.astype("category"))):
        assert [schema.columns[0].values[int(code)] for code in matrix[:, 0]] == values * 3


def test_codes_match_as_numbers_or_text_and_stay_apart():
    codes = [2**62 + 1, 2**62, 2134]
    schema, matrix = learned(pl.DataFrame({"id": codes}), [0])
    assert matrix[:, 0].tolist() == [2, 1, 0]
    later = pd.DataFrame({"id": ["02134", str(2**62), "5", None]})
    np.testing.assert_array_equal(schema.read(open_table(later))[:, 0], [0, 1, -1, np.nan])


def test_labels_in_two_spellings_are_refused():
    X = np.arange(8.0)[:, None]
    for other in ("Yes", "yes "):
        with pytest.raises(ValueError, match="differ only in letter case or in spaces"):
            RBFClassifier().fit(X, ["yes", other, "no", "no"] * 2)
    assert RBFClassifier().fit(X, ["a", "A"] * 4).classes_.tolist() == ["A", "a"]


@pytest.fixture(scope="module")
def fitted():
    frame, _, y = shop()
    return RBFNetwork().fit(frame, y)


def test_every_method_reads_the_table_once(fitted):
    frame, matrix, y = shop(seed=1)
    frame.loc[0, "color"], matrix[0, 2] = "mauve", -1
    expected = fitted.model_.predict(matrix)
    np.testing.assert_array_equal(fitted.predict(frame), expected)
    np.testing.assert_array_equal(fitted.predict(frame, return_std=True)[0], expected)
    np.testing.assert_array_equal(fitted.gradient(frame), fitted.model_.gradient(matrix))
    assert fitted.transform(frame).shape == (60, len(fitted.centers_))
    assert fitted.score(frame, y) == pytest.approx(1 - np.mean((expected - y) ** 2) / y.var())
    assert fitted.predict(frame[:0]).shape == (0,)
    assert {name: levels.tolist() for name, levels in fitted.categories_.items()} == {
        "color": ["blue", "green", "red"],
        "is_new": [False, True],
    }


def test_files_and_pickles_keep_the_columns(fitted, tmp_path):
    frame = shop(seed=1)[0]
    fitted.save(tmp_path / "net.rbf")
    for twin in (rbfnet.load(tmp_path / "net.rbf"), pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_array_equal(twin.predict(pl.from_pandas(frame)), fitted.predict(frame))
        np.testing.assert_equal(twin.categories_, fitted.categories_)


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize("estimator", [RBFNetwork, RBFClassifier])
def test_integer_codes_in_an_array(rng, estimator, dtype):
    positions = rng.integers(3, size=(90, 2))
    X, y = (positions * [1, 10] + [0, 10]).astype(dtype), (positions[:, 1] == 1).astype(int)
    net = estimator(categorical=[-1]).fit(X[:70], y[:70], eval_set=(X[70:], y[70:]))
    assert net.categories_[1].tolist() == [10, 20, 30]
    outputs = net.predict if estimator is RBFNetwork else net.decision_function
    np.testing.assert_array_equal(outputs(X), net.model_.predict(positions.astype(dtype)), strict=True)
    assert net.score(X, y) > 0.95


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.assign(price=X.price.mask(X.index == 1, np.inf)), "infinity in row 1, column 'price'"),
        (
            lambda X: X.assign(price="cheap"),
            "column 'price' of X must hold numbers, but has 'cheap' in row 0",
        ),
        (lambda X: X.assign(sold=1.5), "column 'sold' of X must hold dates, but holds numbers"),
        (lambda X: X.assign(sold=X.sold.dt.tz_localize("UTC")), "'sold'.*holds dates with a time zone"),
        (lambda X: X.assign(color=1), "column 'color' of X held text such as 'blue' in the fit"),
        (lambda X: X.assign(color=[[1]] * len(X)), "column 'color' of X cannot be read"),
        (lambda X: X.iloc[:, ::-1], "same order"),
    ],
)
def test_bad_columns_are_named(fitted, library, change, message):
    for n in (2, 20):
        with pytest.raises((TypeError, ValueError), match=message):
            fitted.predict(library(change(shop()[0][:n])))


def test_bad_parameters_are_explained():
    frame, _, y = shop()
    for net, message in [
        (RBFNetwork(categorical=["colour"]), "categorical must name columns of X, but has 'colour'"),
        (RBFNetwork(categorical="color"), "categorical must be 'auto' or a list"),
        (RBFNetwork(sigma=1.0), "column 'color' of X has.*cannot go with numbers given for centers, sigma"),
        (rbfnet.GRNN(), "column 'color' of X must hold numbers"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            net.fit(frame, y)
    with pytest.raises(TypeError, match="polars LazyFrame; collect"):
        RBFNetwork().fit(pl.from_pandas(frame).lazy(), y)


def test_booleans_are_numbers_beside_given_widths(rng):
    frame = pd.DataFrame({"a": rng.random(30), "b": rng.random(30) < 0.5})
    first, second = (RBFNetwork(5, sigma=1.0).fit(X, frame.a) for X in (frame, frame.to_numpy(float)))
    np.testing.assert_array_equal(first.predict(frame), second.predict(frame))


def test_a_file_holds_no_identifiers(tmp_path):
    frame, _, y = shop()
    frame["email"] = [f"person{i}@example.org" for i in range(60)]
    net = RBFNetwork().fit(frame[:55], y[:55])
    for row in range(55, 60):
        net.partial_fit(
            frame[row : row + 1].assign(color="mauve" if row > 57 else f"once{row}"), y[row : row + 1]
        )
    assert net.categories_["color"].tolist() == [*COLORS, "mauve"]
    net.save(tmp_path / "net.rbf")
    assert b"example.org" not in (tmp_path / "net.rbf").read_bytes() + pickle.dumps(net)


def test_memory_does_not_grow_with_the_levels(rng):
    frame = pd.DataFrame({"shop": pd.Categorical.from_codes(rng.integers(2000, size=200_000), range(2000))})
    tracemalloc.start()
    schema, matrix = learned(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert schema.n_levels() == [2000] and peak < 6 * matrix.nbytes


def test_a_stream_learns_levels_that_come_late():
    frame, _, y = shop(600)
    frame, order = frame[["price", "color"]], np.argsort(frame.color.to_numpy() != "red", kind="stable")
    net = RBFNetwork().partial_fit(frame.iloc[order[:100]], y[order[:100]])
    assert net.categories_["color"].tolist() == ["red"]
    net.partial_fit(pl.from_pandas(frame.iloc[order[100:]]), y[order[100:]])
    assert net.categories_["color"].tolist() == ["red", "blue", "green"]
    assert net.score(frame, y) > 0.95


@pytest.mark.parametrize("sample_size", [400, 200])
def test_dask_frames(sample_size):
    frame, _, y = shop(400)
    lazy = dd.from_pandas(reordered(frame).assign(y=y), 4)
    net = rbfnet.dask.fit(RBFNetwork(), lazy.drop(columns="y"), lazy.y, sample_size=sample_size)
    assert net.score(frame, y) > 0.9
    predicted = rbfnet.dask.predict(net, lazy.drop(columns="y")).compute()
    np.testing.assert_allclose(predicted, net.predict(frame), rtol=1e-12)
    if sample_size == 400:
        np.testing.assert_array_equal(net.predict(frame), RBFNetwork().fit(frame, y).predict(frame))
