from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._inputs import Floats

version: str
compiler: str
isa: str
available_isas: tuple[str, ...]

def default_thread_count() -> int: ...
def cgroup_cpu_quota(root: str, /) -> int: ...
def require_memory(size: float, job: str, way_out: str, /) -> None: ...

class Units:
    def __init__(
        self,
        centers: Floats,
        sigma: Floats,
        inv_cov: Floats | None,
        basis: str,
        norm: str,
        projection: Floats | None,
        /,
    ) -> None: ...
    centers: Floats
    sigma: Floats
    inv_cov: Floats
    basis: str
    norm: str
    projection: Floats
    def without_projection(self) -> Units: ...

class Uncertainty:
    def spread(self, X: Floats, n_threads: int, /) -> Floats: ...

class Readout:
    def __init__(
        self,
        weights: Floats,
        bias: Floats,
        linear: Floats | None,
        normalize: bool,
        counts: Floats | None,
        ranges: Floats | None,
        /,
    ) -> None: ...
    weights: Floats
    bias: Floats
    linear: Floats
    normalize: bool
    counts: Floats
    ranges: Floats

class Model:
    def __init__(self, units: Units, readout: Readout, /) -> None: ...
    units: Units
    readout: Readout
    n_features: int
    n_outputs: int
    def predict(self, X: Floats, out: Floats, n_threads: int, /) -> None: ...
    def predict_quickly(self, X: object, has_output_axis: bool, /) -> Floats | None: ...
    def differentiate(self, X: Floats, values: Floats, gradients: Floats, n_threads: int, /) -> None: ...

def activations(units: Units, X: Floats, out: Floats, squared_distances: bool, n_threads: int, /) -> None: ...
def kmeans(
    X: Floats,
    n_clusters: int,
    init: Floats | None,
    max_iter: int,
    tol: float,
    sample_weight: Floats | None,
    seed: int,
    online: bool,
    n_threads: int,
) -> tuple[Floats, NDArray[np.int32], Floats, float, int]: ...
def lstsq(A: Floats, b: Floats, ridge: float | None, n_threads: int) -> Floats: ...
def fit(
    X: Floats,
    y: Floats,
    sample_weight: Floats | None,
    n_classes: int,
    options: dict[str, Any],
    n_threads: int,
    /,
) -> tuple[Model, Uncertainty | None, dict[str, Any], list[str]]: ...
