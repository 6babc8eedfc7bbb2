// The uncertainty of a fitted regression, measured on some of its rows.
#pragma once

#include "model/model.hpp"
#include "model/uncertainty.hpp"
#include "train/stream.hpp"

namespace rbfnet {

// `held_out` are residuals of rows that the fit had not seen. If there are none, the model's own are used,
// times `optimism`; where that is not finite, the fit says nothing about the noise.
Uncertainty measure_uncertainty(const Model& model, const Samples& samples, const Matrix<double>& held_out,
                                double optimism, Random& random, Executor& executor);

// The same once a stream has grown from `n_rows_before`. `errors` are its expected squared errors, if known.
Uncertainty revise_uncertainty(Uncertainty before, Index n_rows_before, const Tally& total,
                               std::span<const double> errors);

}  // namespace rbfnet
