"""A fitted network."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._data.inputs import Floats, as_columns, as_name, as_numbers, as_output, as_shaped, as_table, as_threads
from .._io.storage import Storable
from .encoder import Encoder
from .units import for_each_block, make_units, new_result

Normalize = bool | Literal["counts"]


class Model(Storable, stored_as="Model"):
    """A radial-basis-function network with known parameters: immutable, and safe to share between threads.

    It computes `bias + x @ linear + Σ weights[j] φ(ρⱼ)`, where ρⱼ is the length of `(x − centers[j]) / sigma`
    under `inv_cov`. A normalised network divides the sum by `Σ φ(ρⱼ)`.

    Parameters
    ----------
    centers : (m, d)
    weights : (m,), or (m, k) for k outputs
    bias : a number, or (k,)
    linear : None, (d,) or (d, k)
    basis : "gaussian", "multiquadric", "inverse_multiquadric", "thin_plate", "cauchy", "hypersphere",
        "linear", "cubic", "quintic", "exponential", "matern32", "matern52" or "wendland_c2"
    sigma : a number, (m,) per centre, (1, d) per feature, or (m, d)
    inv_cov : None, (d, d) or (m, d, d); symmetric and positive semi-definite
    norm : "euclidean" or "manhattan"
    normalize : False, True, or "counts", which insists on `counts`
    counts : None, or (m,) cluster sizes that weight each φ of a normalised network
    encoder : None, or an `Encoder` that maps each row to the x above. The other arguments are then in its
        coordinates, and NaN is a missing cell.
    link : "identity", or "log" for outputs that are the exponential of the above
    """

    __slots__ = ("_core", "_output_shape")

    def __init__(
        self,
        centers: ArrayLike,
        weights: ArrayLike,
        bias: ArrayLike = 0.0,
        linear: ArrayLike | None = None,
        basis: str = "gaussian",
        sigma: ArrayLike = 1.0,
        inv_cov: ArrayLike | None = None,
        norm: str = "euclidean",
        normalize: Normalize = False,
        counts: ArrayLike | None = None,
        encoder: Encoder | None = None,
        link: str = "identity",
    ) -> None:
        centers, weights = as_table(centers, "centers"), as_columns(weights, "weights")
        (m, d), outputs = centers.shape, weights.shape[1:]
        if as_normalize(normalize) == "counts" and counts is None:
            raise ValueError("normalize='counts' needs counts, but counts is None")
        readout = _core.Readout(
            weights,
            np.broadcast_to(as_shaped(bias, "bias", (), outputs or (1,)), outputs or (1,)),
            None if linear is None else as_shaped(linear, "linear", (d, *outputs)),
            bool(normalize),
            None if counts is None else as_shaped(counts, "counts", (m,)),
            as_name(link, "link"),
            None,
        )
        if not isinstance(encoder, Encoder | None):
            raise TypeError(f"encoder must be an Encoder or None, but is a {type(encoder).__name__}")
        units = make_units(centers, basis, sigma, inv_cov, norm)
        self._core = _core.Model(units, readout, encoder._core if encoder else None)
        self._output_shape: tuple[int, ...] = outputs

    @classmethod
    def _wrap(cls, core: _core.Model, output_shape: tuple[int, ...]) -> Self:
        model = cls.__new__(cls)
        model._core, model._output_shape = core, output_shape
        return model

    def predict(self, X: ArrayLike, out: Floats | None = None, n_threads: int | None = None) -> Floats:
        """The outputs at each row of `X`: (n,) for (m,) weights, else (n, k); float32 if `X` is."""
        if type(X) is np.ndarray and out is None and n_threads is None:
            result = self._core.predict_quickly(X, self._output_shape != ())
            if result is not None:
                return result
        rows, threads = as_table(X, "X", as_numbers), as_threads(n_threads)
        shape = (len(rows), *self._output_shape)
        outputs = new_result(shape, rows) if out is None else as_output(out, shape, rows)
        if rows.dtype == outputs.dtype and rows.flags.aligned:
            self._core.predict(rows, outputs, threads)
        else:
            for_each_block(
                rows, rows.shape[1], lambda floats, at: self._core.predict(floats, outputs[at], threads)
            )
        return outputs

    def gradient(self, X: ArrayLike, n_threads: int | None = None) -> Floats:
        """The derivatives of `predict` by the features: (n, d), or (n, k, d). They are 0 at a kink."""
        return self.value_and_gradient(X, n_threads)[1]

    def value_and_gradient(self, X: ArrayLike, n_threads: int | None = None) -> tuple[Floats, Floats]:
        """`predict` and `gradient` in one pass."""
        rows = as_table(X, "X")
        shape = (len(rows), *self._output_shape)
        values, gradients = new_result(shape, rows), new_result((*shape, rows.shape[1]), rows)
        self._core.differentiate(rows, values, gradients, as_threads(n_threads))
        return values, gradients

    def hessian(self, X: ArrayLike, n_threads: int | None = None) -> Floats:
        """The second derivatives of `predict`: (n, d, d), or (n, k, d, d).

        A unit adds nothing where it has none: on its centre under the linear, exponential and thin-plate
        bases. Across a hypersphere's edge or a crease of the Manhattan norm, the jump is not counted.
        """
        rows = as_table(X, "X")
        (n, d), k = rows.shape, self._core.n_outputs
        hessians = new_result((n, k * d * d), rows)
        self._core.hessian(rows, hessians, as_threads(n_threads))
        return hessians.reshape(n, *self._output_shape, d, d)

    # The parameters, in the shapes that the constructor takes. Each access returns a copy.

    @property
    def centers(self) -> Floats:
        return self._core.units.centers

    @property
    def weights(self) -> Floats:
        return self._core.readout.weights.reshape(-1, *self._output_shape)

    @property
    def bias(self) -> float | Floats:
        bias = self._core.readout.bias
        return bias if self._output_shape else float(bias[0])

    @property
    def linear(self) -> Floats | None:
        linear = self._core.readout.linear
        return linear.reshape(-1, *self._output_shape) if linear.size else None

    @property
    def basis(self) -> str:
        return self._core.units.basis

    @property
    def sigma(self) -> float | Floats:
        units = self._core.units
        sigma = np.ones((1, 1)) if units.has_projection else units.sigma
        return float(sigma[0, 0]) if sigma.size == 1 else sigma[:, 0] if sigma.shape[1] == 1 else sigma

    @property
    def inv_cov(self) -> Floats | None:
        stack = self._core.units.without_projection().inv_cov
        rows, d = stack.shape
        return None if rows == 0 else stack if rows == d else stack.reshape(-1, d, d)

    @property
    def norm(self) -> str:
        return self._core.units.norm

    @property
    def normalize(self) -> bool:
        return self._core.readout.normalize

    @property
    def counts(self) -> Floats | None:
        counts = self._core.readout.counts
        return counts if counts.size else None

    @property
    def encoder(self) -> Encoder | None:
        core = self._core.encoder
        return Encoder._wrap(core) if core else None

    @property
    def link(self) -> str:
        return self._core.readout.link

    def __repr__(self) -> str:
        m, d = self._core.units.count, self._core.n_features
        return f"<rbfnet.Model: {m} {self.basis} units, {d} features, {self._core.n_outputs} outputs>"

    def _store(self, archive: _core.Archive) -> dict[str, Any]:
        archive.put_model(self._core)
        return {"has_output_axis": self._output_shape != ()}

    @classmethod
    def _restore(cls, archive: _core.Archive, state: dict[str, Any]) -> Self:
        core = archive.get_model()
        return cls._wrap(
            core, (core.n_outputs,) if core.n_outputs > 1 or state.get("has_output_axis") else ()
        )

    def __reduce__(self) -> tuple[Any, ...]:
        archive = _core.Archive()
        state = self._store(archive)
        return self._unpickle, (archive.serialize(), state)

    @classmethod
    def _unpickle(cls, data: bytes, state: dict[str, Any]) -> Self:
        return cls._restore(_core.Archive.parse(data), state)


def as_normalize(value: object) -> Normalize:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, str) and value == "counts":
        return "counts"
    raise ValueError(f"normalize must be False, True or 'counts', but is {value!r}")
