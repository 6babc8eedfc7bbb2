#include "networks/rmlp/loss.hpp"

#include "lstsq/row_sum.hpp"

namespace rbfnet::rmlp {
namespace {

// Bundles are grouped into tasks of about this many steps, which hides the cost of merging their sums.
constexpr Index kTaskSteps = 128;

std::vector<std::span<const Bundle>> group(std::span<const Bundle> bundles) {
  std::vector<std::span<const Bundle>> groups;
  for (std::size_t count = 0; !bundles.empty(); bundles = bundles.subspan(count), count = 0) {
    for (Index n_steps = 0; n_steps < kTaskSteps && count < bundles.size(); ++count)
      n_steps += bundles[count].mask.rows();
    groups.push_back(bundles.first(count));
  }
  return groups;
}

Index count_steps(std::span<const Bundle> bundles) {
  Index count = 0;
  for (const Bundle& bundle : bundles) count += bundle.n_counted();
  return count;
}

// Steps a network through some bundles, one after another.
class Run {
 public:
  Run(const Network& net, std::span<const Bundle> bundles, bool is_closed_loop, Executor& executor)
      : net_(net),
        executor_(executor),
        bundle_(bundles.data()),
        is_closed_loop_(is_closed_loop),
        taps_(net.lags.taps(net.lags.n_channels() * lanes_, lanes_)),
        values_(net.n_values(), lanes_),
        errors_(net.lags.n_outputs, lanes_) {}

  void advance() {
    if (++step_ == bundle_->mask.rows()) ++bundle_, step_ = 0;
    if (step_ == 0) signals_ = bundle_->signals;
    if (step_ % 16 == 15) executor_.checkpoint();
    double* now = &signals_(net_.lags.history() + step_, 0);
    respond_(net_.view(), now, taps_.data(), values_.data());
    for (Index o = 0; o < errors_.rows(); ++o) {
      double* __restrict measured = now + (net_.lags.n_inputs + o) * lanes_;
      double* __restrict errors = &errors_(o, 0);
      const double *predicted = &values_(net_.first_output() + o, 0), *is_live = mask();
      for (Index lane = 0; lane < lanes_; ++lane)
        errors[lane] = (measured[lane] - predicted[lane]) * is_live[lane];
      if (is_closed_loop_)
        for (Index lane = 0; lane < lanes_; ++lane) measured[lane] -= errors[lane];
    }
  }

  bool is_warming_up() const { return step_ < bundle_->warm_up; }
  // How many of the latest outputs that this step saw were the network's own.
  Index n_fed_back() const { return is_closed_loop_ ? std::min(step_, net_.lags.output_lags) : 0; }
  const double* mask() const { return &bundle_->mask(step_, 0); }
  const Matrix<double>& values() const { return values_; }
  const Matrix<double>& errors() const { return errors_; }

 private:
  const Network& net_;
  Executor& executor_;
  const Bundle* bundle_;
  bool is_closed_loop_;
  decltype(RmlpKernels::respond) respond_ = rmlp_kernels().respond;
  Index lanes_ = kernels<double>().lanes, step_ = -1;
  std::vector<Index> taps_;
  Matrix<double> signals_, values_, errors_;
};

// The rows of [J | e], a panel for each step and output in turn. J(k) is the derivative with the regressors
// held, plus Σⱼ ∂ŷ(k)/∂y(k − j) · J(k − j), so only the last few panels are kept.
class Sensitivities {
 public:
  Sensitivities(const Network& net, std::span<const Bundle> bundles, bool is_closed_loop, Executor& executor)
      : net_(net),
        run_(net, bundles, is_closed_loop, executor),
        by_values_(net.n_values(), lanes_),
        recent_(net.lags.n_feedback() + net.lags.n_outputs, (net.size() + 1) * lanes_),
        earlier_(net.lags.n_feedback()) {}

  View<const double> next() {
    const double* panel = advance();
    while (run_.is_warming_up()) panel = advance();
    return View<const double>{panel, net_.size() + 1, lanes_}.transposed();
  }

 private:
  const double* advance() {
    const Index k = net_.lags.n_outputs, output = count_ % k;
    if (output == 0) run_.advance();
    const Index n_earlier = run_.n_fed_back() * k;
    double* panel = &recent_(count_ % recent_.rows(), 0);
    simd_.differentiate(net_.view(), run_.values().data(), output, run_.mask(), by_values_.data(), panel);
    for (Index j = 0; j < n_earlier; ++j)
      earlier_[j] = &recent_((count_ - output - (j / k + 1) * k + j % k) % recent_.rows(), 0);
    if (n_earlier > 0)
      simd_.chain(&by_values_(net_.lags.first_feedback(), 0), earlier_.data(), n_earlier, net_.size(), panel);
    std::ranges::copy(run_.errors().row(output), panel + net_.size() * lanes_);
    ++count_;
    return panel;
  }

  const Network& net_;
  const RmlpKernels& simd_ = rmlp_kernels();
  Index lanes_ = kernels<double>().lanes, count_ = 0;
  Run run_;
  Matrix<double> by_values_, recent_;
  std::vector<const double*> earlier_;
};

// The rows depend on those before them, so one thread must ask for them, in order.
lstsq::NormalEquations sum_in_order(const lstsq::Design& design, Executor& executor) {
  thread_local Executor* outer;
  outer = &executor;
  Executor serial(1, [] {
    Executor* const mine = outer;
    mine->checkpoint();
    outer = mine;  // a signal handler may have fitted another network
  });
  return lstsq::normal_equations(design, serial);
}

struct TaskSums {
  lstsq::NormalEquations sums;
  lstsq::NormalEquations& total;

  void flush() {
    if (total.gram.empty()) {
      total = std::move(sums);
    } else {
      total += sums;
    }
  }
};

}  // namespace

std::vector<double> mean_squared_errors(const Network& net, const Segments& segments, Executor& executor) {
  const auto groups = group(segments.bundles);
  const Index k = net.lags.n_outputs;
  Matrix<double> sums(std::ssize(groups), k);
  executor.for_each(sums.rows(), segments.n_steps * net.work_per_row(), [&](Index task) {
    Run run(net, groups[task], segments.is_closed_loop, executor);
    std::vector<double> squares(k);
    const auto dot_rows = kernels<double>().dot;
    for (Index left = count_steps(groups[task]); left > 0; --left) {
      do run.advance();
      while (run.is_warming_up());
      for (Index o = 0; o < k; ++o) squares[o] += dot_rows(&run.errors()(o, 0), &run.errors()(o, 0), 1);
    }
    std::ranges::copy(squares, &sums(task, 0));
  });
  std::vector<double> means(k);
  for (Index task = 0; task < sums.rows(); ++task) linalg::add_to(means, sums.row(task));
  for (double& mean : means) mean /= segments.n_steps;
  return means;
}

lstsq::NormalEquations linearize(const Network& net, const Segments& segments, Executor& executor) {
  constexpr Index kParkedValues = 1 << 21;
  const auto groups = group(segments.bundles);
  const Index lanes = kernels<double>().lanes, p = net.size(), k = net.lags.n_outputs;
  lstsq::NormalEquations total;
  lstsq::OrderedFlush<TaskSums> task_sums(kParkedValues / (p * p));
  executor.for_each(std::ssize(groups), double(segments.n_steps) * k * p * (p + 100), [&](Index task) {
    Sensitivities rows(net, groups[task], segments.is_closed_loop, executor);
    const auto fill = [&](Index, Index count, lstsq::DesignBlock& block) {
      for (Index row = 0; row < count; row += lanes) block.put(row, 0, rows.next());
    };
    const lstsq::Design design{count_steps(groups[task]) * k * lanes, p, 1, fill};
    task_sums.submit(task, std::make_unique<TaskSums>(TaskSums{sum_in_order(design, executor), total}),
                     executor);
  });
  return total;
}

}  // namespace rbfnet::rmlp
