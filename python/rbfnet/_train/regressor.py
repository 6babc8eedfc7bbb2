"""The RBF network for regression."""

import math
from dataclasses import KW_ONLY
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from .._data.inputs import Floats, Numbers, as_columns, as_numbers, as_sample_weights, as_threads, of_column
from .._estimator.mixins import Regressor, named_targets, require_same_targets
from .._estimator.parameters import with_parameters
from .._stream.block import Block
from .._stream.stream import DeferredSums, Stream
from .held_out import EvalSet, HeldOut
from .network import Network


@with_parameters
class RBFNetwork(Network, Regressor, stored_as="RBFNetwork"):
    """A radial-basis-function network for regression. `RBFNetwork().fit(X, y)` needs no scaling or tuning.

    Numbers and arrays that you give are kept. "auto" and the named strategies are starting points, which
    training refines unless `refine=False`. Everything is in the units of `X` and `y`.

    `X` is an array, or a pandas, polars or Arrow table. It may hold text, categories, Booleans, dates and
    missing cells.

    Parameters
    ----------
    n_centers : "auto" (the smallest network within noise of the best), or an int
    centers : "kmeans", "online_kmeans", "random", "greedy", "all" (kept), or an (m, d) array
    basis, norm : as for `Model`
    covariance : the form of the metric to estimate: "auto", "spherical" (plain distance in raw units),
        "diagonal", "full", or for each centre "local_diagonal" or "local_full"
    sigma : "auto", "max_distance", "neighbors", a number, (m,) per centre, (1, d) per feature, or (m, d)
    n_neighbors : the centres that `sigma="neighbors"` measures to
    inv_cov : None, (d, d) or (m, d, d). It, or a numeric `sigma` alone, fixes the whole metric.
    ridge : "auto", or λ in Σ sample_weight · ‖error‖² + λ‖weights‖²
    degree : of the unpenalised polynomial tail: "auto", -1 (none), 0 (a bias) or 1
    normalize : False, True, or "counts" (each unit weighted by the size of its cluster)
    refine : True, False, or "all" (given numbers too are only a start)
    warp : "auto" lets an otherwise automatic fit warp each feature and take a Matérn basis. With False, the
        attributes always rebuild a fit of numbers.
    categorical : "auto" for the columns of text, Booleans and categories; or a list of further columns to
        take as categories, by name or position
    loss : "squared"; "huber", which outliers in `y` barely move; or "poisson", for counts
    solver : "cholesky", or "gradient" for output weights by descent
    target_error : None, or a training RMSE to reach by adding centres, up to `n_centers`
    max_iter : None, or the most passes over the rows that any one optimisation may take
    random_state : the seed. One seed gives the same bits on any number of threads.
    n_threads : None for the cores that this process may use, or an int
    verbose : whether to show a progress bar

    Attributes
    ----------
    model_ : the fitted `Model`
    centers_, weights_, bias_, linear_, sigma_, inv_cov_, counts_ : its parts. `sigma_` and `inv_cov_` raise
        AttributeError where these would not rebuild it.
    categories_ : a dict from each categorical column to its levels
    report_ : a dict of what was chosen, the validation error, any repairs, and the seconds of each stage
    ridge_, n_iter_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    loss: Literal["squared", "huber", "poisson"] = "squared"

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        eval_set: EvalSet | None = None,
    ) -> Self:
        """Fit to `y`, (n,) or (n, k). Sample weights multiply the loss, and rows of weight 0 are dropped.

        Rows with equal `groups`, such as one subject's, never validate each other. `eval_set`, a pair (X, y)
        such as the latest rows of a series, replaces the held-out rows and is not trained on.
        """
        self._require_targets(y)
        rows, columns = self._first_rows(X)
        block = _as_block(rows, y, sample_weight)

        def later_rows(other: ArrayLike, targets: ArrayLike) -> Block:
            require_same_targets(targets, named_targets(y))
            return _as_block(self._queries(other, columns, as_numbers), targets, None)

        held_out = HeldOut.of(groups, eval_set, len(block.rows), later_rows)
        fitted = self._train(block, columns, None, block.targets.shape[1:], held_out)
        self._commit_fit(block, **columns, **fitted, **named_targets(y))
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Add rows to the fit. A hidden layer that was learned is renewed if later rows outgrow it.

        The weights are solved when next needed. A block that raises changes nothing.
        """
        self._require_streamable("partial_fit")
        if "n_features_in_" in vars(self) or not self._start(X, y, sample_weight):
            self._extend(X, y, sample_weight)
        return self

    def _start(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> bool:
        self._require_targets(y)
        rows, columns = self._first_rows(X)
        block = _as_block(rows, y, sample_weight)
        return self._commit_first_block(block, **columns, **named_targets(y))

    def _begin(self, block: Block, state: dict[str, Any]) -> Stream:
        shape = (
            state["_stream"].last["model_"]._output_shape if "_stream" in state else block.targets.shape[1:]
        )
        stream: Stream = self._train(block, state, None, shape)["_stream"]
        n_threads = as_threads(self.n_threads)
        if (
            isinstance(stream.sums, DeferredSums)
            or stream.core.has_r_factor
            or not stream.core.needs_r_factor(len(block.rows), n_threads)
        ):
            return stream
        return stream.with_core(stream.core.restart(True)).with_block(block, n_threads)

    def _block(
        self, rows: Numbers, y: ArrayLike, sample_weight: ArrayLike | None, state: dict[str, Any]
    ) -> Block:
        block = _as_block(rows, y, sample_weight)
        require_same_targets(y, state)
        shape = state["_stream"].last["model_"]._output_shape
        if math.prod(block.targets.shape[1:]) != math.prod(shape):
            raise ValueError(
                f"y must have shape {(len(block.rows), *shape)} as in the first fit, "
                f"but has shape {block.targets.shape}"
            )
        return block

    @overload
    def predict(
        self, X: ArrayLike, return_std: Literal[False] = False, *, out: Floats | None = None
    ) -> Floats: ...
    @overload
    def predict(
        self, X: ArrayLike, return_std: Literal[True], *, out: Floats | None = None
    ) -> tuple[Floats, Floats]: ...

    def predict(
        self, X: ArrayLike, return_std: bool = False, *, out: Floats | None = None
    ) -> Floats | tuple[Floats, Floats]:
        """The predictions, in the shape of `y`; float32 if `X` is.

        With `return_std`, also the spread of a new observation about each, noise included: ±1.96 of it covers
        about 95% of them. It follows the noise, and grows between and beyond the rows.
        """
        state = self._fitted()
        if not return_std:
            return self._outputs(X, state, out)
        rows = self._queries(X, state)
        mean = state["model_"].predict(rows, out, self.n_threads)
        return mean, state["_uncertainty"].spread(rows, mean, self.n_threads)


def _as_block(rows: Numbers, y: ArrayLike, sample_weight: ArrayLike | None) -> Block:
    targets = as_columns(y, "y", as_numbers)
    if not isinstance(y, np.ndarray) and (is_missing := np.isnan(targets)).any():  # the core has no names
        row, column = np.argwhere(is_missing.reshape(len(targets), -1))[0]
        raise ValueError(
            f"y must be finite, but has NaN in row {row}{of_column(y, column)}; drop the rows that are empty "
            "or have no target"
        )
    return Block(rows, targets, as_sample_weights(sample_weight, len(rows)))
