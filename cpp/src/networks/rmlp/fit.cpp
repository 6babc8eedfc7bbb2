#include "networks/rmlp/fit.hpp"

#include <cmath>

#include "networks/rmlp/descent.hpp"
#include "networks/rmlp/folds.hpp"
#include "networks/rmlp/loss.hpp"
#include "networks/rmlp/signals.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"
#include "runtime/random.hpp"

namespace rbfnet::rmlp {
namespace {

// Both lists of decays begin with the simplest model.
constexpr double kMeanDecay = 1e12, kLinearDecays[] = {30, 1, 1e-3};
constexpr double kNetworkDecays[] = {30, 10, 3, 0.3, 0.03};

constexpr Index kSeriesHorizon = 8;  // without an input, a long free run only decays to the mean
constexpr Index kSearchHorizon = 128, kLongestHorizon = 1024;
constexpr Index kShortestWarmUp = 32, kLongestWarmUp = 512;
constexpr Index kSearchIterations = 30, kAmpleRowsPerWeight = 5;
constexpr double kSearchTolerance = 2e-3, kFinalTolerance = 2e-4;

struct Fold {
  Segments open, closed, held_out;
};

// A network that computes what `linear` does.
Network extend(const Network& linear, std::span<const Index> hidden) {
  Network net(linear.lags, hidden);
  const Index k = net.lags.n_outputs;
  std::copy_n(linear.parameters.begin(), linear.size() - k, net.parameters.begin());
  std::copy_n(linear.parameters.end() - k, k, net.parameters.end() - k);
  return net;
}

// The biases put each unit's nonlinear range within the data.
void randomize_hidden_layers(Network& net, Random& random) {
  for (Index l = 0; l + 1 < net.n_layers(); ++l) {
    const View<double> weights = net.weights(l);
    for (double& weight : std::span(weights.data, weights.rows * weights.cols))
      weight = random.normal() / std::sqrt(weights.rows);
    for (double& bias : net.biases(l)) bias = 0.7 * random.normal();
  }
}

// Four time constants of the slowest pole, or none if the start is never forgotten.
Index warm_up_for(double radius) {
  const double rate = -std::log(radius);
  return rate * kLongestWarmUp < 1 ? 0 : Index(std::clamp<double>(4 / rate, kShortestWarmUp, kLongestWarmUp));
}

class Search {
 public:
  Search(std::span<const Record> records, const Options& options, Executor& executor)
      : options_(options), executor_(executor), signals_(records, options.lags, executor) {
    make_folds();
  }

  Fit run() {
    const Candidate linear = choose_linear();
    return finish(options_.hidden.empty() ? linear : choose_network(linear), linear);
  }

 private:
  Index n_rows() const { return count_rows(signals_.spans); }

  Index horizon(Index if_driven) const {
    return options_.horizon.value_or(options_.lags.n_inputs > 0 ? if_driven : kSeriesHorizon);
  }
  Segments cut(std::span<const Range> spans, Shooting shooting) const {
    executor_.checkpoint();
    return {signals_.values, signals_.spans, spans, options_.lags, shooting};
  }
  double error(const Network& net, const Segments& segments) const {
    return mean_of(mean_squared_errors(net, segments, executor_));
  }

  template <class... Parts>
  void announce(double mean_square, const Parts&... parts) const {
    if (options_.progress)
      options_.progress(concat(parts..., " error ", std::sqrt(mean_square), " of y's deviation"));
  }

  void make_folds() {
    constexpr double kRowsPerWeight = 40, kLeastLimit = 4096;  // more would not change the choice
    const double n_weights = Network::count_parameters(options_.lags, options_.hidden);
    const Index limit = std::max(kRowsPerWeight * n_weights / options_.lags.n_outputs, kLeastLimit);
    const Index steps = horizon(std::clamp<Index>(n_rows() / kMaxFolds, 2, kSearchHorizon));
    const RowBlocks blocks(signals_.spans, kSearchHorizon);
    if (options_.lags.n_inputs > 0 && !options_.horizon) {
      linear_start_ = first_linear_model(blocks.all(limit), steps);
      warm_up_ = warm_up_for(spectral_radius(linear_start_.feedback(), executor_));
    }
    for (Index f = 0; f < std::min(blocks.n_folds(), options_.n_restarts); ++f) {
      const std::vector<Range> kept = blocks.training(f, limit);
      Segments open = cut(kept, {}), closed = cut(kept, {steps, warm_up_});
      Segments held_out = cut(blocks.held_out(f, 4 * limit), {steps, warm_up_});
      folds_.push_back({std::move(open), std::move(closed), std::move(held_out)});
    }
  }

  // Noise can bias a slow system's ARX fit so far that the closed loop never recovers. Smoothing all channels
  // alike removes noise and keeps a linear relation, so it gives other starts.
  Network first_linear_model(std::span<const Range> spans, Index steps) const {
    const Segments closed = cut(spans, {steps, kLongestWarmUp});
    Network best = linear_start_;
    for (const double smoothing : {0, 2, 8, 32}) {
      if (32 * smoothing > n_rows()) break;
      Network net = linear_start_;
      const Segments open(signals_.smoothed(smoothing), signals_.spans, spans, options_.lags, {});
      for (const Segments* stage : {&open, &closed})
        levenberg_marquardt(net, *stage, search_descent(net, 1), executor_);
      if (error(net, closed) < error(best, closed)) best = std::move(net);
    }
    return best;
  }

  // A network's weights into the outputs are measured against what the linear model leaves unexplained.
  Descent search_descent(const Network& net, double decay) const {
    const Index k = net.lags.n_outputs, first_onward = net.layers.back().first_weight;
    Descent descent{std::vector(net.size(), decay), std::vector(net.size(), 1.0),
                    std::min(options_.max_iter, kSearchIterations), kSearchTolerance};
    if (!net.is_linear()) {
      for (Index i = 0; i < net.lags.n_regressors() * k; ++i) {
        descent.scales[i] = residuals_[i % k];
        descent.decays[i] = bypass_decay_;
      }
      for (Index i = first_onward; i < net.size(); ++i) {
        descent.scales[i] = residuals_[(i - first_onward) % k];
        descent.decays[i] /= std::pow(descent.scales[i], 2);
      }
    }
    std::fill(descent.decays.end() - k, descent.decays.end(), 0.0);
    return descent;
  }

  // Noise in the fed-back outputs biases open-loop training, so it is undone if it raises the closed-loop
  // error.
  void train(Network& net, const Segments& open, const Segments& closed, const Descent& descent) const {
    const Network start = net;
    levenberg_marquardt(net, open, descent, executor_);
    if (!closed.is_closed_loop) return;
    if (!(error(net, closed) < error(start, closed))) net = start;
    levenberg_marquardt(net, closed, descent, executor_);
  }

  Candidate evaluate(double decay, std::vector<Network> nets) const {
    const Index n = std::ssize(nets);
    const Descent descent = search_descent(nets[0], decay);
    const double work = 10.0 * n * folds_[0].closed.n_steps * std::pow(nets[0].size() + 30, 2);
    Matrix<double> errors(n, options_.lags.n_outputs);
    executor_.for_each(n, work, [&](Index r) {
      const Fold& fold = folds_[r % folds_.size()];
      train(nets[r], fold.open, fold.closed, descent);
      std::ranges::copy(mean_squared_errors(nets[r], fold.held_out, executor_), &errors(r, 0));
    });
    announce(mean_of(errors.values()), nets[0].is_linear() ? "linear model" : "network",
             " with weight decay ", decay, ": validation");
    return {decay, std::move(nets), std::move(errors)};
  }

  // The best linear model must still beat the mean clearly.
  Candidate choose_linear() const {
    const std::vector starts(options_.n_restarts, linear_start_);
    Candidate mean = evaluate(kMeanDecay, starts);
    std::optional<Candidate> best;
    for (const double decay : kLinearDecays) {
      Candidate next = evaluate(decay, starts);
      if (!best || mean_of(next.errors.values()) < mean_of(best->errors.values())) best = std::move(next);
    }
    return judge(*best, mean, n_rows()) == Verdict::better ? *best : mean;
  }

  Candidate choose_network(const Candidate& linear) {
    bypass_decay_ = linear.decay;
    Network arx = linear_start_;
    levenberg_marquardt(arx, folds_[0].open, search_descent(arx, linear.decay), executor_);
    for (const double error : mean_squared_errors(arx, folds_[0].open, executor_))
      residuals_.push_back(std::max(std::sqrt(error), 1e-6));

    Random random(options_.seed);
    const auto try_network = [&](double decay) {
      std::vector<Network> starts;
      for (const Network& net : linear.nets)
        randomize_hidden_layers(starts.emplace_back(extend(net, options_.hidden)), random);
      return evaluate(decay, std::move(starts));
    };
    if (options_.weight_decay) return try_network(*options_.weight_decay);
    Candidate best = linear;
    for (const double decay : kNetworkDecays) {
      Candidate next = try_network(decay);
      const Verdict verdict = judge(next, best, n_rows());
      if (verdict == Verdict::worse) break;
      if (verdict == Verdict::better) best = std::move(next);
    }
    return best;
  }

  // The restart that runs best over all the rows goes on training on them.
  Fit finish(const Candidate& chosen, const Candidate& linear) const {
    const Index steps = horizon(std::max(std::clamp<Index>(n_rows() / 2, 2, kSearchHorizon),
                                         std::min(n_rows() / 96, kLongestHorizon)));
    const Segments all = cut(signals_.spans, {steps, warm_up_});
    std::vector<double> errors;
    for (const Network& net : chosen.nets) errors.push_back(error(net, all));
    Network net = chosen.nets[std::ranges::min_element(errors) - errors.begin()];

    Descent descent = search_descent(net, chosen.decay);
    // With few rows, stopping early is part of the regularisation that was validated.
    if (n_rows() * net.lags.n_outputs > kAmpleRowsPerWeight * net.size()) {
      descent.max_iter = options_.max_iter;
      descent.tolerance = kFinalTolerance;
    }
    descent.progress = [&](Index iteration, double error) {
      if (iteration % 10 == 0) announce(error, "all rows, iteration ", iteration, ": training");
    };
    Report report;
    report.n_iter = levenberg_marquardt(net, all, descent, executor_);
    if (!net.is_linear()) report.weight_decay = chosen.decay;
    report.horizon = steps;
    report.warm_up = warm_up_;
    report.training_error = signals_.to_errors(mean_squared_errors(net, all, executor_));
    report.validation_error = signals_.to_errors(chosen.pooled_errors());
    report.linear_validation_error = signals_.to_errors(linear.pooled_errors());
    report.spectral_radius = spectral_radius(net.feedback(), executor_);
    if (net.is_linear()) net = extend(net, options_.hidden);
    return {signals_.to_model(std::move(net), options_.is_logistic), std::move(report)};
  }

  const Options& options_;
  Executor& executor_;
  Signals signals_;
  Network linear_start_{options_.lags, {}};
  Index warm_up_ = 0;
  std::vector<Fold> folds_;
  double bypass_decay_ = 0;
  std::vector<double> residuals_;  // the linear model's one-step error in each output
};

}  // namespace

Fit fit(std::span<const Record> records, const Options& options, Executor& executor) {
  const Lags& lags = options.lags;
  const double p = Network::count_parameters(lags, options.hidden), n_restarts = options.n_restarts;
  double n_rows = 0;
  for (const Record& record : records) n_rows += record.y.rows();
  require_memory(8 * n_rows * (2 * lags.n_channels() + 2), "training on these records", "use fewer rows");
  // Each busy thread holds a few p × p matrices and the recent rows of its Jacobian.
  const double n_busy = std::min<double>(default_thread_count(), std::max(n_restarts, n_rows / 1000));
  const double n_recent = (lags.output_lags + 1.0) * lags.n_outputs * kMaxLanes;
  require_memory(8 * p * (n_busy * (4 * p + n_recent) + 4 * n_restarts),
                 concat("training an RMLP of ", p, " weights"),
                 "use fewer hidden units, lags, restarts or threads");

  require_finite(records, "y", executor);
  return Search(records, options, executor).run();
}

}  // namespace rbfnet::rmlp
