from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._data.inputs import Floats, Numbers

version: str
compiler: str
has_openmp: bool
has_fma: bool
isa: str
available_isas: tuple[str, ...]

def default_thread_count() -> int: ...
def cgroup_cpu_quota(root: str, /) -> int: ...
def require_finite(array: Numbers, name: str, n_threads: int, /) -> None: ...
def require_memory(size: float, job: str, way_out: str, /) -> None: ...

class Units:
    def __init__(
        self,
        centers: Floats,
        sigma: Floats,
        inv_cov: Floats | None,
        basis: str,
        norm: str,
        /,
    ) -> None: ...
    centers: Floats
    sigma: Floats
    inv_cov: Floats
    basis: str
    norm: str
    count: int
    has_projection: bool
    def factorize(self) -> tuple[Floats, Floats, str, Floats]: ...
    def without_projection(self) -> Units: ...

class Uncertainty:
    def spread(
        self, model: Model, X: Floats, predictions: Floats, out: Floats, n_threads: int, /
    ) -> None: ...

class Readout:
    def __init__(
        self,
        weights: Floats,
        bias: Floats,
        linear: Floats | None,
        normalize: bool,
        counts: Floats | None,
        link: str,
        ranges: Floats | None,
        /,
    ) -> None: ...
    scales: Floats
    link: str
    weights: Floats
    bias: Floats
    linear: Floats
    normalize: bool
    counts: Floats

class Encoder:
    def __init__(self, n_columns: int, features: list[Any], lookups: list[Any], /) -> None: ...
    n_columns: int
    n_coordinates: int
    is_identity: bool
    features: list[tuple[int, float, tuple[float, float, float] | None]]
    lookups: list[tuple[int, int, Floats, Floats]]
    def encode(self, X: Floats, /) -> Floats: ...
    def decode(self, coordinates: Floats, /) -> Floats: ...

class Model:
    def __init__(self, units: Units, readout: Readout, encoder: Encoder | None, /) -> None: ...
    encoder: Encoder | None
    units: Units
    readout: Readout
    n_features: int
    n_outputs: int
    def predict(self, X: Floats, out: Floats, n_threads: int, /) -> None: ...
    def predict_quickly(self, X: object, has_output_axis: bool, /) -> Floats | None: ...
    def hessian(self, X: Floats, out: Floats, n_threads: int, /) -> None: ...
    def differentiate(self, X: Floats, values: Floats, gradients: Floats, n_threads: int, /) -> None: ...

class Archive:
    @staticmethod
    def read(path: str, /) -> Archive: ...
    def write(self, path: str, /) -> None: ...
    @staticmethod
    def parse(data: bytes, /) -> Archive: ...
    def serialize(self) -> bytes: ...
    def __contains__(self, name: str, /) -> bool: ...
    def put_bytes(self, name: str, data: bytes, /) -> None: ...
    def get_bytes(self, name: str, /) -> bytes: ...
    def put_model(self, model: Model, /) -> None: ...
    def get_model(self) -> Model: ...
    def put_uncertainty(self, uncertainty: Uncertainty, /) -> None: ...
    def get_uncertainty(self, model: Model, /) -> Uncertainty: ...

class Statistics:
    def merged(self, other: Statistics, /) -> Statistics: ...

class Stream:
    def __init__(self, archive: Archive, model: Model, /) -> None: ...
    n_rows: int
    n_classes: int | None
    has_r_factor: bool
    def put(self, archive: Archive, /) -> None: ...
    def with_rows(self, X: Numbers, y: Numbers, weights: Floats | None, n_threads: int, /) -> Stream: ...
    def summarize(self, X: Numbers, y: Numbers, weights: Floats | None, n_threads: int, /) -> Statistics: ...
    def with_statistics(self, sums: Statistics, n_threads: int, /) -> Stream: ...
    def needs_r_factor(self, n_rows: int, n_threads: int, /) -> bool: ...
    def restart(self, with_r_factor: bool, /) -> Stream: ...
    def restart_for_classes(self, n_classes: int, n_threads: int, /) -> Stream: ...
    def solve(
        self, uncertainty: Uncertainty | None, n_rows_before: int, n_threads: int, /
    ) -> tuple[Model, Uncertainty | None, dict[str, Any], Stream]: ...

class Shepard:
    def __init__(self, X: Floats, y: Floats, n_neighbors: int, power: float, n_threads: int) -> None: ...
    @property
    def points(self) -> Floats: ...
    @property
    def values(self) -> Floats: ...
    @property
    def n_neighbors(self) -> int: ...
    @property
    def power(self) -> float: ...
    def predict(self, X: Floats, n_threads: int) -> Floats: ...

class Hopfield:
    @staticmethod
    def from_patterns(patterns: Floats, rule: str, n_threads: int, /) -> Hopfield: ...
    @staticmethod
    def from_dense(matrix: Floats, is_qubo: bool, bias: Floats | None, n_threads: int, /) -> Hopfield: ...
    @staticmethod
    def from_sparse(
        size: int,
        rows: NDArray[np.integer[Any]],
        cols: NDArray[np.integer[Any]],
        values: Floats,
        is_qubo: bool,
        bias: Floats | None,
        n_threads: int,
        /,
    ) -> Hopfield: ...
    size: int
    bias: Floats
    offset: float
    def weights(self, n_threads: int, /) -> Floats | tuple[Floats, NDArray[np.int32], NDArray[np.int64]]: ...
    def recall(
        self, probes: Floats, mode: str, max_sweeps: int, n_threads: int, /
    ) -> tuple[Floats, NDArray[np.int64]]: ...
    def energies(self, states: Floats, n_threads: int, /) -> Floats: ...
    def minimize(self, n_sweeps: int, n_restarts: int, seed: int, n_threads: int, /) -> Floats: ...

class Rmlp:
    def __init__(self, shape: dict[str, Any], parameters: Floats, offsets: Floats, /) -> None: ...
    def predict(self, u: list[Floats], y: list[Floats], outs: list[Floats], n_threads: int, /) -> None: ...
    def simulate(
        self, u: list[Floats], y: list[Floats], outs: list[Floats], y_name: str, n_threads: int, /
    ) -> None: ...
    def linearize(self, signals: Floats, horizon: int, warm_up: int, /) -> tuple[float, Floats, Floats]: ...

class Formula:
    def parts(self) -> dict[str, Any]: ...
    def put(self, archive: Archive, /) -> None: ...
    def hessian(self, x: Floats, n_threads: int, /) -> Floats: ...

class Layout:
    def formula(
        self, options: dict[str, Any], weights: Floats, polynomial: Floats, ranges: Floats, n_threads: int, /
    ) -> Formula: ...
    def __init__(
        self,
        y: Floats,
        smoothing: Floats | None,
        periods: list[float],
        is_spherical: bool,
        inv_cov: Floats | None,
        saved: dict[str, Any] | None,
        n_threads: int,
        /,
    ) -> None: ...
    n_merged: int
    def save(self) -> dict[str, Any]: ...
    def choose(
        self, y: Floats, d: Floats, options: dict[str, Any], wishes: dict[str, bool], n_threads: int, /
    ) -> dict[str, Any]: ...

class Interpolator:
    is_global: bool
    def __init__(
        self,
        layout: Layout,
        d: Floats,
        options: dict[str, Any],
        saved: dict[str, Any] | None,
        n_threads: int,
        /,
    ) -> None: ...
    n_outputs: int
    def save(self) -> dict[str, Any]: ...
    def with_values(self, d: Floats, n_threads: int, /) -> Interpolator: ...
    def evaluate(
        self,
        x: Floats,
        max_distance: float,
        values: Floats,
        gradients: Floats,
        spread: Floats,
        n_threads: int,
        /,
    ) -> None: ...
    def loo_residuals(self, d: Floats, n_threads: int, /) -> Floats: ...

def spline_kernel(name: str, /) -> tuple[int, bool]: ...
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
    n_init: int,
    n_threads: int,
) -> tuple[Floats, NDArray[np.int32], Floats, float, int]: ...
def multiply_adds(in_float32: bool, n_tasks: int, n_threads: int) -> int: ...
def lstsq(A: Floats, b: Floats, ridge: float | None, n_threads: int) -> Floats: ...
def fit(
    X: Floats,
    y: Floats,
    sample_weight: Floats | None,
    n_classes: int | None,
    options: dict[str, Any],
    n_threads: int,
    /,
) -> tuple[Model, Uncertainty | None, dict[str, Any], Stream | None, list[str]]: ...
def start_after_process(
    model: Model, nugget: float, X: Numbers, y: Numbers, weights: Floats | None, n_classes: int | None, /
) -> Stream: ...
def fit_parzen(
    X: Floats,
    y: Floats,
    sample_weight: Floats | None,
    n_classes: int | None,
    sigma: Floats | None,
    n_centers: int | None,
    warp: bool,
    seed: int,
    n_threads: int,
    /,
) -> Model: ...

class KohonenMap:
    def __init__(
        self,
        shape: tuple[int, int],
        lattice: str,
        weights: Floats,
        means: Floats,
        counts: Floats,
        n_trained: float,
        /,
    ) -> None: ...
    shape: tuple[int, int]
    lattice: str
    positions: Floats
    weights: Floats
    means: Floats
    counts: Floats
    n_trained: float
    def predict(self, X: Floats, n_threads: int, /) -> NDArray[np.int64]: ...
    def quantization_error(self, X: Floats, n_threads: int, /) -> float: ...
    def topographic_error(self, X: Floats, n_threads: int, /) -> float: ...
    def u_matrix(self, n_threads: int, /) -> Floats: ...

def train_kohonen(
    X: Floats,
    earlier: KohonenMap | None,
    shape: tuple[int, int],
    lattice: str,
    schedule: str,
    n_epochs: int,
    initial_radius: float,
    final_radius: float,
    learning_rate: float,
    method: str,
    start: str,
    init: Floats | None,
    seed: int,
    n_threads: int,
) -> KohonenMap: ...

class FtfNetwork:
    def __init__(
        self,
        centers: Floats,
        scales: Floats,
        probes: Floats,
        directions: Floats,
        curves: list[Floats],
        errors: Floats,
        /,
    ) -> None: ...
    n_terms: int
    n_inputs: int
    errors: Floats
    def parts(self) -> dict[str, Any]: ...
    def predict(self, X: Floats, n_threads: int, /) -> Floats: ...
    def is_foreign(self, X: Floats, n_threads: int, /) -> NDArray[np.bool_]: ...

def train_ftf(X: Floats, y: Floats, variant: str, degree: int, n_threads: int) -> FtfNetwork: ...
def fit_rmlp(
    u: list[Floats], y: list[Floats], options: dict[str, Any], n_threads: int, /
) -> tuple[Floats, Floats, dict[str, Any]]: ...
