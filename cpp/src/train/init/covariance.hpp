// Metrics estimated from the rows alone.
//
// While a fit runs, sigma carries the features' scales and inv_cov only their correlations, so that neither
// is ill-conditioned by the user's units. `express` finally puts the metric the way the user asked for it.
#pragma once

#include "train/study.hpp"

namespace rbfnet::train {

// `rank` orthonormal rows along which standardised rows vary about the most.
Matrix<double> leading_axes(const Matrix<double>& standardized, Index rank, Executor& executor);

// Units without centres, under the given metric or the estimate of it that all centres can share.
// Where the user gave a metric for each centre, it is a stand-in by which to place them.
model::Units shared_metric(const Study& study, Covariance form);

// `shared` with centres, and with each centre's own metric where one was given or is to be estimated.
model::Units with_centers(model::Units shared, Matrix<double> centers, const Study& study, Covariance form);

// The same units with a given sigma restored, and with an estimated `covariance` wholly in inv_cov.
model::Units express(model::Units units, const FitOptions& options);

}  // namespace rbfnet::train
