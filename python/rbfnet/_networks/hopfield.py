"""Hopfield networks: associative memory, and optimisation by annealing."""

import importlib
import warnings
from dataclasses import KW_ONLY
from types import EllipsisType
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._data.inputs import (
    Floats,
    as_dense,
    as_flag,
    as_floats,
    as_integer,
    as_name,
    as_seed,
    as_shaped,
    as_threads,
    feature_names,
)
from .._estimator.parameters import with_parameters
from .._io.estimator import CoreFit, StorableEstimator

States = NDArray[Any]


def _as_spins(value: ArrayLike, name: str) -> tuple[Floats, bool]:
    """One state or several, with booleans as ±1, and whether they came as booleans."""
    array = value if type(value) is np.ndarray else as_dense(value, name)
    if array.ndim not in (1, 2):
        raise ValueError(
            f"{name} must have shape (n_units,) or (n, n_units), but has shape {array.shape}; "
            "flatten images with reshape(n, -1)"
        )
    if array.dtype.kind == "b":
        return np.subtract(array, ~array, dtype=np.float32), True
    return as_floats(array, name), False


def _looks_binary(spins: Floats) -> bool:
    """Zeros but no -1, which the first row nearly always rules out."""
    return bool(spins.size and spins[:1].min() >= 0 and spins.min() == 0)


def _from_matrix(matrix: Any, is_qubo: bool, bias: ArrayLike | None, n_threads: int | None) -> _core.Hopfield:
    name, is_sparse = "Q" if is_qubo else "W", hasattr(type(matrix), "tocoo")
    matrix = matrix if is_sparse else as_floats(matrix, name)
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{name} must be square, but has shape {matrix.shape}")
    size = matrix.shape[0]
    biases = None if bias is None else np.broadcast_to(as_shaped(bias, "bias", (size,), ()), size)
    if not is_sparse:
        return _core.Hopfield.from_dense(matrix, is_qubo, biases, as_threads(n_threads))
    entries = matrix.tocoo()
    values = as_floats(entries.data, name)
    return _core.Hopfield.from_sparse(
        size, entries.row, entries.col, values, is_qubo, biases, as_threads(n_threads)
    )


class _Network(CoreFit):
    key = "network"

    def __init__(
        self,
        core: _core.Hopfield,
        is_binary: bool,
        patterns: NDArray[np.bool_] | None = None,
        rule: str | None = None,
    ) -> None:
        self.core, self.patterns, self.rule, self.n_features = core, patterns, rule, core.size
        self.is_binary = is_binary  # made from booleans or a QUBO, so its user thinks in zeros and ones

    def state(self) -> dict[str, Any]:
        if self.patterns is not None:
            return {"is_binary": self.is_binary, "patterns": self.patterns, "rule": self.rule}
        core = self.core
        return {"is_binary": self.is_binary, "W": core.weights(1), "bias": core.bias, "offset": core.offset}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        is_binary = as_flag(state["is_binary"], "is_binary")
        if "patterns" in state:
            spins = np.atleast_2d(_as_spins(state["patterns"], "patterns")[0])
            return cls(
                _core.Hopfield.from_patterns(spins, state["rule"], 0), is_binary, spins > 0, state["rule"]
            )
        if isinstance(state["W"], tuple):
            values, cols, starts = state["W"]
            rows = np.searchsorted(starts, np.arange(len(values)), side="right") - 1
            core = _core.Hopfield.from_sparse(len(starts) - 1, rows, cols, values, False, state["bias"], 0)
        else:
            core = _from_matrix(state["W"], False, state["bias"], None)
        core.offset = state["offset"]
        if not np.isfinite(core.offset):
            raise ValueError(f"offset must be finite, but is {core.offset}")
        return cls(core, is_binary)


@with_parameters
class Hopfield(StorableEstimator, stored_as="Hopfield"):
    """Units of ±1 that take the sign of their fields `W @ y + b`, and so descend `-y @ W @ y / 2 - b @ y`.

    `fit` stores patterns for `recall`. `from_weights` and `from_qubo` pose a problem for `minimize`.
    Booleans stand for ±1 everywhere. In a numeric probe or state, 0 means unknown.

    Parameters
    ----------
    rule : "hebb" holds about 0.138 random patterns a unit, and "projection" holds correlated ones too
    random_state : the seed of `minimize`. One seed gives the same bits on any number of threads.
    n_threads : None for the cores that this process may use, or an int

    Attributes
    ----------
    weights_, bias_, offset_, n_features_in_ (the number of units), feature_names_in_
    """

    rule: str = "hebb"
    _: KW_ONLY
    random_state: int | None = 0
    n_threads: int | None = None

    _fit_type = _Network

    def fit(self, patterns: ArrayLike, y: None = None) -> Self:
        """Store the rows of `patterns`, which are ±1 or boolean and may depend on each other."""
        spins, is_binary = _as_spins(patterns, "patterns")
        rows, rule = np.atleast_2d(spins), as_name(self.rule, "rule")
        core = _core.Hopfield.from_patterns(rows, rule, as_threads(self.n_threads))
        return self._adopt(patterns, _Network(core, is_binary, rows > 0, rule))

    @classmethod
    def from_weights(cls, W: Any, bias: ArrayLike | None = None, **parameters: Any) -> Self:
        """The network of a symmetric `W` with a zero diagonal, dense or SciPy sparse."""
        network = cls(**parameters)
        return network._adopt(W, _Network(_from_matrix(W, False, bias, network.n_threads), False))

    @classmethod
    def from_qubo(cls, Q: Any, **parameters: Any) -> Self:
        """The network whose `energy(state)` is `x @ Q @ x` for `x = state > 0`.

        `Q` is any square matrix, dense or SciPy sparse: it may be triangular and have a diagonal.
        """
        network = cls(**parameters)
        return network._adopt(Q, _Network(_from_matrix(Q, True, None, network.n_threads), True))

    @overload
    def recall(
        self,
        probes: ArrayLike,
        mode: str = ...,
        *,
        max_iter: int | None = ...,
        return_period: Literal[False] = ...,
    ) -> States: ...
    @overload
    def recall(
        self, probes: ArrayLike, mode: str = ..., *, max_iter: int | None = ..., return_period: Literal[True]
    ) -> tuple[States, NDArray[np.int64]]: ...
    def recall(
        self,
        probes: ArrayLike,
        mode: str = "async",
        *,
        max_iter: int | None = None,
        return_period: bool = False,
    ) -> States | tuple[States, NDArray[np.int64]]:
        """Update each probe until it repeats itself. A unit whose field is 0 stays as it is, even unknown.

        Args:
            probes: (n_units,) or (n, n_units). The result has their shape, and is boolean if they are.
            mode: "async" updates one unit at a time, in order, and always comes to rest. "sync" updates all
                at once, and may end in a cycle of two states.
            max_iter: The most passes over the units, or None for no limit.
            return_period: Also return each probe's period: 1 at rest, 2 in a cycle, and 0 if `max_iter` came
                first. Without it, a cycle gives a warning.
        """
        core, spins, is_boolean = self._checked(probes, "probes")
        limit = 2**62 if max_iter is None else as_integer(max_iter, "max_iter")
        return_period, mode = as_flag(return_period, "return_period"), as_name(mode, "mode")
        states, periods = core.recall(
            spins if spins.ndim == 2 else spins[None], mode, limit, as_threads(self.n_threads)
        )
        result = (states > 0 if is_boolean else states).reshape(spins.shape)
        if return_period:
            return result, periods.reshape(spins.shape[:-1])[()]
        if mode == "sync" and (n_cycles := np.count_nonzero(periods == 2)):
            warnings.warn(
                f"{n_cycles} of {len(periods)} probes ended in a cycle of two states; return_period=True "
                "tells which, and mode='async' never cycles",
                RuntimeWarning,
                stacklevel=2,
            )
        return result

    def energy(self, states: ArrayLike) -> Floats:
        """`-y @ W @ y / 2 - b @ y + offset_` for one state, or for each row."""
        core, spins, is_boolean = self._checked(states, "states")
        energies = core.energies(spins if spins.ndim == 2 else spins[None], as_threads(self.n_threads))
        result = energies if is_boolean else energies.astype(spins.dtype, copy=False)
        return result if spins.ndim == 2 else result[0]

    def minimize(
        self, n_sweeps: int = 2000, n_restarts: int = 48, random_state: int | EllipsisType | None = ...
    ) -> Floats:
        """The ±1 state of least energy that annealing finds. No single flip improves it.

        Args:
            n_sweeps: The passes over the units in which each restart cools. The temperatures follow from the
                weights.
            n_restarts: The number of independent runs.
            random_state: A seed in place of the network's own.
        """
        return self._fitted_core().minimize(
            as_integer(n_sweeps, "n_sweeps"),
            as_integer(n_restarts, "n_restarts"),
            as_seed(self.random_state if random_state is ... else random_state),
            as_threads(self.n_threads),
        )

    @property
    def weights_(self) -> Any:
        """A new copy of W: a SciPy CSR array if it came sparse, else dense."""
        core = self._fitted_core()
        weights = core.weights(as_threads(self.n_threads))
        if isinstance(weights, tuple):
            return importlib.import_module("scipy.sparse").csr_array(weights, shape=(core.size, core.size))
        return weights

    @property
    def bias_(self) -> Floats:
        return self._fitted_core().bias

    @property
    def offset_(self) -> float:
        """The constant in the energy, which is 0 unless the network came from a QUBO."""
        return self._fitted_core().offset

    def _fitted_core(self) -> _core.Hopfield:
        network: _Network = self._fitted()["_network_"]
        return network.core

    def _checked(self, value: ArrayLike, name: str) -> tuple[_core.Hopfield, Floats, bool]:
        """The core of one fit, and `_as_spins` of states that suit it."""
        state = self._fitted()
        if "feature_names_in_" in state and feature_names(value) is not None:
            self._queries(value, state)
        spins, is_boolean = _as_spins(value, name)
        if state["_network_"].is_binary and not is_boolean and _looks_binary(spins):
            raise ValueError(
                f"{name} must be boolean or signed for a network made from booleans or a QUBO, but has zeros "
                "and no -1, and a 0 would mean unknown; pass x > 0"
            )
        return state["_network_"].core, spins, is_boolean
