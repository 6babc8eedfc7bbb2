"""A global interpolant in closed form, for its second derivatives, the C API and the exporters."""

from typing import TYPE_CHECKING

import numpy as np

from .. import _core

if TYPE_CHECKING:
    from .interpolator import RBFInterpolator, _Part


def obstacle(f: "RBFInterpolator") -> str | None:
    """Why `f` as a whole has no formula, if it has none."""
    if not f._parts[0].core.is_global:
        return "it has `neighbors`, and so no weights but those that each query solves for"
    if f._missing is not None:
        return "a NaN in `d` spoils one of its outputs"
    first, *others = (part.layout.save()["places"] for part in f._parts)
    if not all(np.array_equal(first, places) for places in others):
        return "its outputs merge duplicate points in different ways"
    return None


def formula_of(f: "RBFInterpolator", part: "_Part | None" = None) -> _core.Formula:
    """Of all real columns, which needs no `obstacle`, or of one part's."""
    saved = [each.core.save() for each in ([part] if part else f._parts)]
    join = (lambda pieces: pieces[0]) if len(saved) == 1 else f._join
    weights, polynomial = (join([each[name] for each in saved]) for name in ("weights", "polynomial"))
    values = f.d[:, part.columns] if part else f.d
    ranges = np.nan_to_num(np.ptp(values, axis=0))
    return (part or f._parts[0]).layout.formula(f._options(1), weights, polynomial, ranges, f._threads)
