"""The recurrent multilayer perceptron, for identifying dynamic systems."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._data.inputs import (
    Floats,
    as_columns,
    as_integer,
    as_name,
    as_non_negative,
    as_seed,
    as_threads,
    feature_names,
)
from .._estimator.parameters import with_parameters
from .._io.estimator import CoreFit, StorableEstimator
from .._train.options import as_verbose, unless_auto

Signal: TypeAlias = ArrayLike | Sequence[ArrayLike]  # one record, or a list of them

_MOST = 2**31  # of any count, so that products of two cannot overflow


def _is_several(value: Any) -> bool:
    """A list of arrays holds records. Nested lists are the rows of one, unless they cannot be."""
    if not isinstance(value, list | tuple) or not value:
        return False
    first = value[0]
    if not isinstance(first, list | tuple):
        return len(getattr(first, "shape", ())) > 0
    is_ragged = any(isinstance(item, list | tuple) and len(item) != len(first) for item in value)
    return is_ragged or (len(first) > 0 and isinstance(first[0], list | tuple))


class _Records:
    """One argument's records, as arrays with the same columns."""

    def __init__(self, value: Any, name: str, is_several: bool) -> None:
        if is_several and not isinstance(value, list | tuple):
            raise ValueError(f"{name} must be a list of records too, but is a {type(value).__name__}")
        self.name, self.is_several = name, is_several
        self.given = value if is_several else [value]
        self.arrays = [as_columns(item, self.label(r)) for r, item in enumerate(self.given)]

    def label(self, record: int) -> str:
        return f"{self.name}[{record}]" if self.is_several else self.name

    def columns(self) -> tuple[int, list[str] | None]:
        """The first record's number of columns, and the first names that any record has."""
        return math.prod(self.arrays[0].shape[1:]), next(filter(None, map(feature_names, self.given)), None)

    def require_columns(self, count: int, names: list[str] | None) -> None:
        for r, array in enumerate(self.arrays):
            if math.prod(array.shape[1:]) != count:
                raise ValueError(f"{self.label(r)} must have {count} column(s), but has shape {array.shape}")
            if names is not None and (found := feature_names(self.given[r])) not in (None, names):
                raise ValueError(f"{self.label(r)} must have the columns {names}, but has {found}")

    def require_rows(self, least: int, reason: str) -> None:
        for r, array in enumerate(self.arrays):
            if len(array) < least:
                raise ValueError(
                    f"{self.label(r)} must have at least {least} rows, {reason}, but has shape {array.shape}"
                )

    def lengths(self, extra: int = 0) -> list[int]:
        return [len(array) + extra for array in self.arrays]

    def require_lengths(self, lengths: list[int], reason: str) -> None:
        for r, (array, length) in enumerate(zip(self.arrays, lengths, strict=True)):
            if len(array) != length:
                raise ValueError(f"{self.label(r)} must have {length} rows, {reason}, but has {len(array)}")


def _read(u: Any, y: Any, y_name: str, is_several: bool) -> tuple[_Records | None, _Records]:
    outputs = _Records(y, y_name, is_several)
    inputs = None if u is None else _Records(u, "u", is_several)
    if inputs and len(inputs.arrays) != len(outputs.arrays):
        raise ValueError(
            f"{y_name} must have as many records as u, {len(inputs.arrays)}, but has {len(outputs.arrays)}"
        )
    return inputs, outputs


def _input_arrays(inputs: _Records | None, outputs: _Records) -> list[Floats]:
    """To the core, a plain series has inputs with no columns."""
    return inputs.arrays if inputs else [np.empty((n, 0), np.float32) for n in outputs.lengths()]


def _checked_shape(given: dict[str, Any]) -> dict[str, Any]:
    """What fixes the layout of the weights."""
    hidden = given["hidden"]
    widths = hidden if isinstance(hidden, Iterable) and not isinstance(hidden, str) else [hidden]
    least = {"n_inputs": 0, "n_outputs": 1, "input_lags": 1, "output_lags": 0, "input_delay": 0}
    least["input_lags"] = int(given["n_inputs"] != 0)
    return {
        **{name: as_integer(given[name], name, bound, _MOST) for name, bound in least.items()},
        "hidden": [as_integer(width, "each width in hidden", 1, _MOST) for width in widths],
        "activation": as_name(given["activation"], "activation"),
    }


def _history(shape: dict[str, Any]) -> int:
    reach = shape["input_delay"] + shape["input_lags"] - 1 if shape["n_inputs"] else 0
    return int(max(shape["output_lags"], reach))


class _Network(CoreFit):
    key = "network"

    def __init__(
        self,
        shape: dict[str, Any],
        parameters: Floats,
        offsets: Floats,
        is_flat: bool,
        input_names: list[str] | None,
        output_names: list[str] | None,
    ) -> None:
        self.shape, self.is_flat = _checked_shape(shape), is_flat
        self.parameters, self.offsets = (np.array(values, float).ravel() for values in (parameters, offsets))
        self.parameters.flags.writeable = self.offsets.flags.writeable = False
        self.input_names, self.output_names, self.n_features = (
            input_names,
            output_names,
            self.shape["n_inputs"],
        )
        self.core = _core.Rmlp(self.shape, self.parameters, self.offsets)

    def state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("core", "n_features")}

    def attributes(self) -> dict[str, Any]:
        """The public, read-only views of the weights."""
        n_inputs, k, hidden = (self.shape[name] for name in ("n_inputs", "n_outputs", "hidden"))
        d = n_inputs * self.shape["input_lags"] + k * self.shape["output_lags"]
        weights, biases, rest = [], [], self.parameters[d * k :]
        for n_from, n_to in zip([d, *hidden] if hidden else [0], [*hidden, k], strict=True):
            layer, rest = np.split(rest, [(n_from + 1) * n_to])
            weights.append(layer[:-n_to].reshape(n_from, n_to))
            biases.append(layer[-n_to:])
        names = {} if self.input_names is None else {"feature_names_in_": np.array(self.input_names, object)}
        return {
            **names,
            "linear_": self.parameters[: d * k].reshape(d, k),
            "hidden_weights_": weights[:-1],
            "hidden_biases_": biases[:-1],
            "weights_": weights[-1],
            "bias_": biases[-1],
            "input_offset_": self.offsets[:n_inputs],
            "output_offset_": self.offsets[n_inputs:],
            "history_": _history(self.shape),
        }

    def read(self, u: Any, y: Any, y_name: str, is_several: bool) -> tuple[_Records | None, _Records]:
        """The records of a query, once their columns are known to be those of the fit."""
        if (u is None) != (self.shape["n_inputs"] == 0):
            raise ValueError(
                "u must be given, since this RMLP was fitted with inputs, but is None"
                if u is None
                else "u must be None, since this RMLP was fitted to a series without inputs"
            )
        inputs, outputs = _read(u, y, y_name, is_several)
        outputs.require_columns(self.shape["n_outputs"], self.output_names)
        if inputs:
            inputs.require_columns(self.shape["n_inputs"], self.input_names)
        return inputs, outputs

    def allocate(self, lengths: list[int], signals: list[Floats]) -> list[Floats]:
        dtype = np.float32 if all(signal.itemsize == 4 for signal in signals) else np.float64
        return [np.empty(n if self.is_flat else (n, self.shape["n_outputs"]), dtype) for n in lengths]

    def run(
        self, inputs: _Records | None, starts: _Records, lengths: list[int], n_threads: int
    ) -> list[Floats]:
        starts.require_rows(_history(self.shape), "as far as the lags reach")
        u = _input_arrays(inputs, starts)
        outs = self.allocate(lengths, u + starts.arrays)
        self.core.simulate(u, starts.arrays, outs, starts.name, n_threads)
        return outs


@with_parameters
class RMLP(StorableEstimator, stored_as="RMLP"):
    """A perceptron that predicts a system's next output from its recent inputs and outputs.

    It is trained on the measured outputs and then on its own, so that it can run free. Signals are (n,) or
    (n, channels), in raw units and time order. A list of arrays is several records, and gives a list back.

    Parameters
    ----------
    input_lags, input_delay : the network sees u(k − delay), …, u(k − delay − input_lags + 1)
    output_lags : and y(k − 1), …, y(k − output_lags)
    hidden : the width of each hidden layer; () gives a linear model
    activation : "tanh" or "logistic"
    weight_decay : "auto", which also keeps a linear model if that validates as well, or a number
    horizon : "auto", or the steps that a training run takes on its own outputs; 1 trains for `predict` alone
    n_restarts : random starts for each weight decay, each validated on a quarter of the rows
    max_iter : the most Levenberg-Marquardt iterations in one stage
    random_state, n_threads, verbose

    Attributes
    ----------
    history_ : how many rows a prediction needs before it
    linear_, hidden_weights_, hidden_biases_, weights_, bias_, input_offset_, output_offset_ : the network
    report_ : what was chosen, and free-run errors beside those of a linear model
    n_features_in_, feature_names_in_ : of `u`
    """

    input_lags: int = 3
    output_lags: int = 3
    input_delay: int = 0
    hidden: Sequence[int] | int = (16,)
    activation: str = "tanh"
    _: KW_ONLY
    weight_decay: float | Literal["auto"] = "auto"
    horizon: int | Literal["auto"] = "auto"
    n_restarts: int = 4
    max_iter: int = 100
    random_state: "int | np.random.Generator | np.random.RandomState | None" = 0
    n_threads: int | None = None
    verbose: bool = False

    def fit(self, u: Signal | None, y: Signal) -> Self:
        """Identify the system that turned `u` into `y`. `u` is None for a plain series."""
        inputs, outputs = _read(u, y, "y", _is_several(u) or _is_several(y))
        n_inputs, input_names = inputs.columns() if inputs else (0, None)
        n_outputs, output_names = outputs.columns()
        outputs.require_columns(n_outputs, output_names)
        if inputs:
            inputs.require_columns(n_inputs, input_names)
            inputs.require_lengths(outputs.lengths(), "as y has")
        shape = _checked_shape(self.get_params() | {"n_inputs": n_inputs, "n_outputs": n_outputs})
        to_spare = 1 if len(outputs.arrays) > 1 else 2
        outputs.require_rows(_history(shape) + to_spare, f"{to_spare} more than the lags reach")

        parameters, offsets, report = _core.fit_rmlp(
            _input_arrays(inputs, outputs),
            outputs.arrays,
            shape | self._options(),
            as_threads(self.n_threads),
        )
        is_flat = outputs.arrays[0].ndim == 1
        if is_flat:
            report |= {name: errors[0] for name, errors in report.items() if name.endswith("_error")}
        return self._adopt(
            None, _Network(shape, parameters, offsets, is_flat, input_names, output_names), report_=report
        )

    def predict(self, u: Signal | None, y: Signal) -> Any:
        """Each row of `y` from the measured rows before it. The first `history_` rows are copied."""
        network: _Network = self._fitted()["_network_"]
        inputs, outputs = network.read(u, y, "y", _is_several(u) or _is_several(y))
        if inputs:
            inputs.require_lengths(outputs.lengths(), "as y has")
        signals = _input_arrays(inputs, outputs)
        outs = network.allocate(outputs.lengths(), signals + outputs.arrays)
        network.core.predict(signals, outputs.arrays, outs, as_threads(self.n_threads))
        return outs if outputs.is_several else outs[0]

    def simulate(self, u: Signal, y_init: Signal) -> Any:
        """The free run under `u`: as long as `u`, and starting with `y_init`, of `history_` rows or more."""
        network: _Network = self._fitted()["_network_"]
        inputs, starts = network.read(u, y_init, "y_init", _is_several(u))
        if inputs is None:
            raise ValueError("simulate needs inputs, but u is None; use forecast to continue a plain series")
        for r, (n_given, n_rows) in enumerate(zip(starts.lengths(), inputs.lengths(), strict=True)):
            if n_given > n_rows:
                raise ValueError(f"{starts.label(r)} must have at most u's {n_rows} rows, but has {n_given}")
        outs = network.run(inputs, starts, inputs.lengths(), as_threads(self.n_threads))
        return outs if starts.is_several else outs[0]

    def forecast(self, y: Signal, steps: int, u: Signal | None = None) -> Any:
        """The `steps` rows after `y`. A system with inputs needs `u` for the rows of `y` and those steps."""
        network: _Network = self._fitted()["_network_"]
        inputs, past = network.read(u, y, "y", _is_several(u) or _is_several(y))
        lengths = past.lengths(as_integer(steps, "steps", 0, 2**48))
        if inputs:
            inputs.require_lengths(lengths, "those of y and one for each step")
        outs = network.run(inputs, past, lengths, as_threads(self.n_threads))
        futures = [out[len(out) - steps :].copy() for out in outs]
        return futures if past.is_several else futures[0]

    def _options(self) -> dict[str, Any]:
        params = self.get_params()
        return {
            "weight_decay": unless_auto(params, "weight_decay", as_non_negative),
            "horizon": unless_auto(params, "horizon", lambda value, name: as_integer(value, name, 1, _MOST)),
            "n_restarts": as_integer(self.n_restarts, "n_restarts", 1, _MOST),
            "max_iter": as_integer(self.max_iter, "max_iter"),
            "seed": as_seed(self.random_state),
            "verbose": as_verbose(self.verbose),
        }

    def _store_fit(self, archive: _core.Archive, fitted: dict[str, Any]) -> dict[str, Any]:
        return {"network": fitted["_network_"].state(), "report": fitted["report_"]}

    def _restore_fit(self, archive: _core.Archive, state: dict[str, Any]) -> None:
        self._adopt(None, _Network.from_state(state["network"]), report_=state["report"])
