"""Class labels of any type, and the weights of classes."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._estimator import checked_weights, sklearn_class
from ._inputs import Floats, as_dense, as_non_negative


def as_labels(y: ArrayLike) -> NDArray[Any]:
    labels = as_dense(y, "y")
    if (
        labels.dtype.kind in "US"
        and not isinstance(y, np.ndarray)
        and len(set(map(type, np.asarray(y, object).flat))) > 1
    ):
        labels = np.asarray(y, object)  # NumPy would turn 1 and NaN into "1" and "nan"
    if labels.ndim == 2 and labels.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected; it is taken as y.ravel()"
        warnings.warn(message, sklearn_class("DataConversionWarning", UserWarning), stacklevel=3)
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"y must have one label for each row, but has shape {labels.shape}")
    if labels.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must hold class labels")
    if (missing := _missing(labels)).any():
        row = int(np.argmax(missing))
        raise ValueError(
            f"y must have no missing labels, NaN or infinity, but has {labels[row]} in row {row}"
        )
    return labels


def _missing(labels: NDArray[Any]) -> NDArray[np.bool_]:
    if labels.dtype.kind == "O":  # pandas' NA is not equal to itself, but only says so with another NA
        return np.array([item is None or str(item == item) != "True" for item in labels], bool)
    return ~np.isfinite(labels) if labels.dtype.kind in "fmM" else np.zeros(0, bool)


def weighted_classes(
    labels: NDArray[Any], n_rows: int, sample_weight: ArrayLike | None, class_weight: object = None
) -> tuple[NDArray[Any], Floats, Floats | None]:
    """The sorted classes that have any weight, each row's position among them, and each row's weight."""
    if len(labels) != n_rows:
        raise ValueError(f"y must have a label for each of the {n_rows} rows of X, but has {len(labels)}")
    classes, codes = _encode(labels)
    weights = None
    if sample_weight is not None or class_weight is not None:
        weights = checked_weights(sample_weight, n_rows)
        if class_weight is not None:
            weights = weights * _class_weights(class_weight, classes, codes, weights)[codes]
        present = np.unique(codes[weights > 0])
        classes, codes = classes[present], np.minimum(np.searchsorted(present, codes), len(present) - 1)
    return classes, codes.astype(np.float64), weights


def _encode(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, and each label's position among them."""
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError:
        kinds = ", ".join(sorted({type(label).__name__ for label in labels}))
        raise TypeError(
            f"Unknown label type: y must hold labels that can be sorted, but mixes {kinds}"
        ) from None
    # A measured quantity passed by mistake shows as fractions, most of which occur once.
    if classes.dtype.kind == "f" and (classes % 1).any() and 2 * len(classes) > len(labels):
        raise ValueError(
            f"Unknown label type: y looks continuous, with {len(classes)} values in {len(labels)} rows; "
            "RBFNetwork fits such targets"
        )
    return classes, codes


def _class_weights(
    class_weight: object, classes: NDArray[Any], codes: NDArray[np.intp], weights: Floats
) -> Floats:
    """The factor on each class's rows."""
    totals = np.bincount(codes, weights, len(classes)).astype(np.float64)
    if isinstance(class_weight, str) and class_weight == "balanced":
        mean = float(totals[totals > 0].mean())
        return mean / np.where(totals > 0, totals, mean)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, but is {class_weight!r}")
    unknown = class_weight.keys() - set(classes)
    if unknown and not class_weight.keys() >= set(classes):
        raise ValueError(
            f"class_weight names {sorted(unknown, key=str)}, but the classes are {classes.tolist()}"
        )
    factors = np.array(
        [as_non_negative(class_weight.get(label, 1), f"class_weight[{label}]") for label in classes]
    )
    if not factors[totals > 0].any():
        raise ValueError(f"class_weight must leave some class a positive weight, but is {class_weight}")
    return factors
