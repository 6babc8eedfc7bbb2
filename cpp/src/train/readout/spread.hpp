// The uncertainty of a fitted regression, measured on some of its rows.
#pragma once

#include "data/scaling.hpp"
#include "lstsq/gram.hpp"
#include "model/model.hpp"
#include "model/uncertainty.hpp"

namespace rbfnet::train {

// `held_out` are residuals of rows that the fit had not seen. If there are none, the model's own are used,
// times `optimism`; where that is not finite, the fit says nothing about the noise.
model::Uncertainty measure_uncertainty(const model::Model& model, const data::Samples& samples,
                                       const Matrix<double>& held_out, double optimism, Random& random,
                                       Executor& executor);

// The same once a stream has grown from `n_rows_before`. `errors` are its expected squared errors, if known.
model::Uncertainty revise_uncertainty(model::Uncertainty before, Index n_rows_before,
                                      const lstsq::NormalEquations& equations, std::span<const double> ranges,
                                      std::span<const double> errors);

}  // namespace rbfnet::train
