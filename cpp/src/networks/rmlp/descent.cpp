#include "networks/rmlp/descent.hpp"

#include <cmath>

#include "linalg/cholesky.hpp"
#include "networks/rmlp/loss.hpp"

namespace rbfnet::rmlp {
namespace {

// A pole on the unit circle, as of an integrator or an undamped oscillator, is found only this accurately.
constexpr double kStableRadius = 1 + 1e-6;
constexpr double kExactError = 1e-20;  // of standardised outputs: less is not worth pursuing

class Marquardt {
 public:
  Marquardt(Network& net, const Segments& segments, const Descent& descent, Executor& executor)
      : net_(net), segments_(segments), descent_(descent), executor_(executor), score_(score(net)) {}

  double objective() const { return score_.objective; }
  double error() const { return score_.error; }

  // False if no step helps.
  bool iterate(bool keeps_stable) {
    constexpr int kAttempts = 8;
    equations_ = linearize(net_, segments_, executor_);
    if (!equations_.is_finite()) return false;
    double growth = 2;
    for (int attempt = 0; attempt < kAttempts; ++attempt, damping_ *= growth, growth *= 2) {
      auto trial = propose(false);
      if (trial && keeps_stable && !(spectral_radius(trial->net.feedback(), executor_) <= kStableRadius))
        trial = propose(true);
      if (!trial) continue;
      const Score reached = score(trial->net);
      if (!(reached.objective < score_.objective)) continue;
      // Nielsen's rule: the closer the gain is to the linearisation's prediction, the less damping.
      const double ratio = (score_.objective - reached.objective) / trial->predicted;
      damping_ *= std::clamp(1 - std::pow(2 * ratio - 1, 3), 0.2, 2.0);
      net_ = std::move(trial->net);
      score_ = reached;
      return true;
    }
    return false;
  }

 private:
  // The objective is per measured value.
  struct Score {
    double error, objective;
  };
  struct Trial {
    Network net;
    double predicted;  // fall of the objective
  };

  double n_values() const { return double(segments_.n_rows) * net_.lags.n_outputs; }

  Score score(const Network& net) const {
    const std::vector<double> errors = mean_squared_errors(net, segments_, executor_);
    const double error = std::reduce(errors.begin(), errors.end()) / errors.size() + kExactError;
    double penalty = 0;
    for (Index i = 0; i < net.size(); ++i)
      penalty += descent_.decays[i] * net.parameters[i] * net.parameters[i];
    return {error, std::log(error) + penalty / n_values()};
  }

  std::optional<Trial> propose(bool holds_feedback) const {
    const Index p = net_.size(), k = net_.lags.n_outputs;
    const double squares = score_.error * segments_.n_steps * k, noise = squares / n_values();
    std::vector<double> dampers(p), shifts(p), slope(p);
    for (Index i = 0; i < p; ++i) {
      dampers[i] = damping_ * squares / std::pow(descent_.scales[i], 2) + 1e-14 * equations_.gram(i, i);
      shifts[i] = dampers[i] + noise * descent_.decays[i];
      slope[i] = equations_.moments(i, 0) - noise * descent_.decays[i] * net_.parameters[i];
    }
    if (holds_feedback)
      std::fill_n(&shifts[net_.lags.first_feedback() * k], net_.lags.n_feedback() * k, 1e200);
    const linalg::Cholesky factor(equations_.gram, shifts, executor_);
    if (!factor.succeeded()) return std::nullopt;
    std::vector<double> step = slope;
    factor.solve({step.data(), p, 1}, executor_);

    Trial trial{net_, 0};
    linalg::add_to(trial.net.parameters, step);
    for (Index i = 0; i < p; ++i) trial.predicted += step[i] * (slope[i] + dampers[i] * step[i]) / squares;
    return trial;
  }

  Network& net_;
  const Segments& segments_;
  const Descent& descent_;
  Executor& executor_;
  Score score_;
  lstsq::NormalEquations equations_;
  double damping_ = net_.is_linear() ? 1e-9 : 0.1;
};

Index minimize(Network& net, const Segments& segments, const Descent& descent, bool keeps_stable,
               Executor& executor) {
  constexpr Index kPatience = 3;
  Marquardt solver(net, segments, descent, executor);
  Index n_iter = 0;
  for (Index n_slow = 0; n_iter < descent.max_iter && n_slow < kPatience; executor.checkpoint()) {
    const double before = solver.objective();
    if (!solver.iterate(keeps_stable)) break;
    n_slow = before - solver.objective() < descent.tolerance ? n_slow + 1 : 0;
    ++n_iter;
    if (descent.progress) descent.progress(n_iter, solver.error());
  }
  return n_iter;
}

}  // namespace

// When a step would take a pole outside the unit circle, a network freezes its feedback weights and trains
// the rest. A linear model has nothing else to train, so it may cross, and its poles are scaled back at the
// end.
Index levenberg_marquardt(Network& net, const Segments& segments, const Descent& descent,
                          Executor& executor) {
  const Index n_iter = minimize(net, segments, descent, !net.is_linear(), executor);
  const View<double> feedback = net.feedback();
  const double radius = spectral_radius(feedback, executor);
  if (radius <= kStableRadius) return n_iter;
  for (Index j = 0; j < feedback.rows; ++j)
    for (Index o = 0; o < feedback.cols; ++o) feedback(j, o) /= std::pow(radius, 1 + j / feedback.cols);
  return n_iter + minimize(net, segments, descent, true, executor);
}

}  // namespace rbfnet::rmlp
