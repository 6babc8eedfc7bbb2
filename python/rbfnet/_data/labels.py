"""Class labels of any type, and the weights of classes."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._estimator.base import checked_weights, sklearn_class
from .inputs import Floats, Numbers, as_dense, as_non_negative, of_column, row_blocks
from .levels import case_may_matter


def as_labels(y: ArrayLike, name: str = "y") -> NDArray[Any]:
    labels = as_dense(y, name)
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
        raise ValueError(f"{name} must have one label for each row, but has shape {labels.shape}")
    if labels.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold class labels")
    if (missing := _missing(labels)).any():
        row = int(np.argmax(missing))
        raise ValueError(
            f"{name} must have no missing labels, NaN or infinity, but has {labels[row]} in row {row}"
            f"{of_column(y)}; drop the rows that are empty or have no label"
        )
    return labels


def _missing(labels: NDArray[Any]) -> NDArray[np.bool_]:
    if hasattr(labels.dtype, "na_object"):
        labels = labels.astype(object)
    if labels.dtype.kind == "O":  # pandas' NA is not equal to itself, but only says so with another NA
        return np.array([item is None or str(item == item) != "True" for item in labels], bool)
    return ~np.isfinite(labels) if labels.dtype.kind in "fmM" else np.zeros(0, bool)


def weighted_classes(
    labels: NDArray[Any], n_rows: int, sample_weight: ArrayLike | None, class_weight: object = None
) -> tuple[NDArray[Any], Numbers, Floats | None]:
    """The sorted classes, each row's position among them, and each row's weight."""
    classes = sorted_classes(labels)
    # A measured quantity passed by mistake shows as fractions, most of which occur once.
    if classes.dtype.kind == "f" and (classes % 1).any() and 2 * len(classes) > len(labels):
        raise ValueError(
            f"Unknown label type: y looks continuous, with {len(classes)} values in {len(labels)} rows; "
            "RBFNetwork fits such targets"
        )
    _refuse_misspelled(classes)
    codes = encode(labels, classes, n_rows)
    if sample_weight is None and class_weight is None:
        return classes, codes, None
    weights = checked_weights(sample_weight, n_rows)
    totals: NDArray[Any] = np.bincount(codes, weights, len(classes))
    if class_weight is not None:
        is_balanced = isinstance(class_weight, str) and class_weight == "balanced"
        factors = balancing_factors(totals) if is_balanced else class_factors(class_weight, classes)
        weights, totals = weights * factors[codes], totals * factors
        if not totals.any():
            raise ValueError(f"class_weight must leave some class a positive weight, but is {class_weight}")
    return classes, codes, weights


def _refuse_misspelled(classes: NDArray[Any]) -> None:
    """Labels are returned as they came, so two spellings of one cannot be merged as levels of X are."""
    first: dict[str, str] = {}
    for label in classes.tolist() if classes.dtype.kind in "OUT" else ():
        other = first.setdefault(label.strip().casefold(), label) if isinstance(label, str) else label
        if other != label and not case_may_matter({other.strip(), label.strip()}):
            raise ValueError(
                f"y has the labels {other!r} and {label!r}, which differ only in letter case or in spaces. "
                "Spell them alike, or if they are two classes, give them different names"
            )


def present_classes(
    codes: Numbers, weights: Floats | None, n_classes: int
) -> tuple[NDArray[np.bool_], Numbers]:
    """Whether each class has any weight, and each row's position among those that have."""
    is_present = np.zeros(n_classes, bool)
    if weights is not None:
        weights = checked_weights(weights, len(codes))
    for block in row_blocks(len(codes), 1):
        is_present[codes[block] if weights is None else codes[block][weights[block] > 0]] = True
    if is_present.all():
        return is_present, codes
    return is_present, np.maximum(np.cumsum(is_present) - 1, 0).astype(codes.dtype)[codes]


def weighted_codes(
    labels: NDArray[Any], classes: NDArray[Any], n_rows: int, weights: Floats | None, class_weight: object
) -> tuple[Numbers, Floats | None]:
    """Each row's position among known `classes`, and its weight. A row of no weight may have any label."""
    if isinstance(class_weight, Mapping):
        dropped = [label for label, factor in class_weight.items() if factor == 0]
        class_weight = {label: factor for label, factor in class_weight.items() if factor != 0}
        for label in dropped if len(labels) == n_rows else ():
            weights = (labels != label) * (1.0 if weights is None else weights)
    codes = encode(labels, classes, n_rows, weights)
    if class_weight is not None:
        weights = class_factors(class_weight, classes)[codes] * (1 if weights is None else weights)
    return codes, weights


def sorted_classes(labels: NDArray[Any]) -> NDArray[Any]:
    try:
        return np.unique(np.concatenate([np.unique(labels[block]) for block in row_blocks(len(labels), 1)]))
    except TypeError:
        kinds = ", ".join(sorted({type(label).__name__ for label in labels}))
        raise TypeError(
            f"Unknown label type: y must hold labels that can be sorted, but mixes {kinds}"
        ) from None


def encode(
    labels: NDArray[Any], classes: NDArray[Any], n_rows: int, weights: Floats | None = None
) -> Numbers:
    """Each label's position among the sorted `classes`, in as few bytes as will do."""
    if len(labels) != n_rows:
        raise ValueError(f"y must have a label for each of the {n_rows} rows of X, but has {len(labels)}")
    if "T" in (labels.dtype.kind, classes.dtype.kind):  # NumPy 2.4's search misreads long StringDType values
        labels, classes = labels.astype(object), classes.astype(object)
    codes = np.zeros(n_rows, np.min_scalar_type(len(classes)))
    for block in row_blocks(n_rows, 1):
        with suppress(TypeError):  # labels that cannot be compared with the classes are unknown ones
            codes[block] = np.searchsorted(classes[:-1], labels[block])
        is_unknown = classes[codes[block]] != labels[block]
        if weights is not None:
            is_unknown &= weights[block] != 0
        if is_unknown.any():
            row = block.start + int(np.argmax(is_unknown))
            raise ValueError(
                f"y must hold labels among the classes {classes.tolist()}, "
                f"but has {labels.item(row)!r} in row {row}"
            )
    return codes


def balancing_factors(totals: NDArray[Any]) -> Floats:
    """The factors that give classes of these total weights the same."""
    mean = float(totals[totals > 0].mean())
    return mean / np.where(totals > 0, totals, mean)


def class_factors(class_weight: object, classes: NDArray[Any]) -> Floats:
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, but is {class_weight!r}")
    unknown = class_weight.keys() - set(classes)
    if unknown and not class_weight.keys() >= set(classes):
        raise ValueError(
            f"class_weight names {sorted(unknown, key=str)}, but the classes are {classes.tolist()}"
        )
    return np.array(
        [as_non_negative(class_weight.get(label, 1), f"class_weight[{label}]") for label in classes]
    )
