#include "stream/stream.hpp"

#include <cmath>

#include "runtime/errors.hpp"
#include "stream/class_update.hpp"

namespace rbfnet::stream {
namespace {

template <class T>
std::shared_ptr<const T> share(T value) {
  return std::make_shared<const T>(std::move(value));
}

void require_squarable(bool is_squarable) {
  require(is_squarable, "the activations or the targets are too large to square; rescale X, sigma or y");
}

std::vector<double> weights_of(const data::Samples& samples) {
  std::vector<double> weights(samples.size());
  for (Index i = 0; i < samples.size(); ++i) weights[i] = samples.weight(i);
  return weights;
}

// Until every class has come, certainty is cheap, and rows have to hold their ground against later ones.
double least_curvature(const data::TargetBounds& bounds) {
  const bool has_every_class = std::ranges::min(bounds.ranges()) > 0;
  return (has_every_class ? 0.01 : 0.08) * std::min<Index>(bounds.most.size(), 2);
}

Tally empty_tally(const train::Regressors& regressors, bool with_root, double ridge) {
  const Index k = std::ssize(regressors.target_origin());
  return {lstsq::empty_summary(regressors.n_columns(), k, regressors.n_tail(), with_root, ridge),
          data::TargetBounds(k)};
}

double growth_until(Index n_rows, const lstsq::RowSummary& summary) {
  return std::max(1.0, double(n_rows) / summary.equations.n_rows);
}

void forget_step(lstsq::NormalEquations& equations) {
  std::ranges::fill(equations.moments.values(), 0);
  std::ranges::fill(equations.target_squares, 0);
}

}  // namespace

void Tally::merge(const Tally& other, Executor& executor) {
  summary.merge(other.summary, executor);
  bounds.include(other.bounds.least, other.bounds.most);
  require_squarable(summary.equations.is_finite());
}

Stream::Stream(const model::Model& model, const StreamSettings& settings, train::Regressors regressors,
               Tally tally)
    : layer_(share(HiddenLayer{model.units(), std::move(regressors)})),
      settings_(settings),
      total_(share(std::move(tally))),
      center_(share(is_regression() ? Matrix<double>() : layer_->regressors.coefficients(model.readout()))) {}

Stream::Stream(const model::Model& model, const StreamSettings& settings, std::vector<double> target_origin,
               Tally tally, Executor& executor)
    : Stream(model, settings,
             train::Regressors(model.units(), model.readout().normalize, model.readout().counts,
                               settings.degree, std::move(target_origin), executor),
             std::move(tally)) {}

Stream Stream::blank(const model::Model& model, const StreamSettings& settings, data::TargetBounds bounds,
                     Executor& executor) {
  const Index k = model.n_outputs(), n_tail = train::tail_size(settings.degree, model.n_features());
  Tally tally{lstsq::empty_summary(model.units().count() + n_tail, k, n_tail, false, 0), std::move(bounds)};
  return {model, settings, std::vector<double>(k), std::move(tally), executor};
}

Stream Stream::of_classifier(const model::Model& model, const StreamSettings& settings,
                             const data::Samples& sample, double total_weight, Executor& executor) {
  const Stream start = blank(model, settings, data::TargetBounds(sample), executor);
  Tally tally = start.tally(sample, executor);
  lstsq::NormalEquations& equations = tally.summary.equations;
  forget_step(equations);
  const double factor = total_weight / sample.total_weight();
  for (double& sum : equations.gram.values()) sum *= factor;
  equations.total_weight *= factor;
  return start.with_tally(std::move(tally), executor);
}

Index Stream::chunk_size() const {
  constexpr Index kMostRows = 8192, kMostCells = 1 << 22;
  const Index width = layer_->regressors.n_columns() + std::ssize(target_origin());
  return std::clamp(kMostCells / width, linalg::kBlockSide, kMostRows);
}

// Interleaved, so that each is a fair sample of rows that come sorted.
std::vector<Index> Stream::chunk(Index index, Index n_rows) const {
  std::vector<Index> positions;
  for (Index i = index; i < n_rows; i += ceil_div(n_rows, chunk_size())) positions.push_back(i);
  return positions;
}

Matrix<double> Stream::store(const data::Samples& samples, Executor& executor) const {
  lstsq::Design design = layer_->regressors.design(samples);
  design.weights = {};
  return design.store(executor);
}

data::Samples Stream::in_weight_units(const data::Samples& samples) const {
  return settings_.weight_unit == 1 ? samples : samples.in_weight_units(settings_.weight_unit);
}

Stream Stream::with_rows(const data::Samples& samples, Executor& executor) const {
  constexpr Index kMostWaitingRows = 1 << 15, kMostWaitingCells = 1 << 22, kMostWaitingBlocks = 1024;
  const Index n = samples.size(), d = samples.n_features(), k = is_regression() ? samples.n_outputs() : 1;
  const Index enough =
      std::min(is_regression() ? kMostWaitingRows : chunk_size() / 2, kMostWaitingCells / (d + k));
  if (n >= enough) return flushed(executor).absorbing(samples, executor);

  Waiting block{waiting_,
                {n, d + k + 1},
                n + (waiting_ ? waiting_->n_rows_in_all : 0),
                1 + (waiting_ ? waiting_->n_blocks : 0)};
  copy(samples.features().view(), block.rows.view().col_range(0, d));
  if (is_regression()) copy(samples.targets(0, n).view(), block.rows.view().col_range(d, k));
  for (Index i = 0; i < n; ++i) {
    if (!is_regression()) block.rows(i, d) = samples.label(i);
    block.rows(i, d + k) = samples.weight(i);
  }
  require_summable(samples, block.rows, executor);
  const bool is_full = block.n_rows_in_all >= enough || block.n_blocks >= kMostWaitingBlocks;
  Stream next = *this;
  next.waiting_ = share(std::move(block));
  return is_full ? next.flushed(executor) : next;
}

// Rows are checked before they wait, or their fault would show in some later call and in every one after it.
void Stream::require_summable(const data::Samples& samples, const Matrix<double>& rows,
                              Executor& executor) const {
  constexpr double kModerate = 1e60;
  bool is_moderate = growth(layer_->units.basis) == 0 && !layer_->regressors.is_normalized();
  for (Index i = 0; i < rows.rows(); ++i) {
    for (const double value : rows.row(i).first(rows.cols() - 1)) is_moderate &= std::abs(value) < kModerate;
    is_moderate &= samples.weight(i) < kModerate * settings_.weight_unit;
  }
  if (is_moderate) return;
  const data::Samples weighted = in_weight_units(samples);
  const Matrix<double> design = layer_->regressors.design(weighted).store(executor);
  require_squarable(dot(design.values(), design.values()) < 1e300);
}

Stream Stream::flushed(Executor& executor) const {
  if (!waiting_) return *this;
  Matrix<double> rows(waiting_->n_rows_in_all, waiting_->rows.cols());
  for (const Waiting* block = waiting_.get(); block; block = block->earlier.get())
    std::ranges::copy(block->rows.values(), &rows(block->n_rows_in_all - block->rows.rows(), 0));
  const View<const double> all = rows;
  const Index d = layer_->units.n_features();
  const Matrix<double> weights(all.col_range(all.cols - 1, 1));
  Stream next = *this;
  next.waiting_ = nullptr;
  return next.absorbing({all.col_range(0, d), all.col_range(d, all.cols - d - 1), weights.values(),
                         settings_.n_classes, executor},
                        executor);
}

Stream Stream::absorbing(const data::Samples& samples, Executor& executor) const {
  if (is_regression()) return with_tally(tally(samples, executor), executor);
  Stream next = *this;
  for (Index i = 0; i * chunk_size() < samples.size(); ++i)
    next = next.learning(in_weight_units(samples.select(chunk(i, samples.size()))), executor);
  return next;
}

Stream Stream::learning(const data::Samples& chunk, Executor& executor) const {
  const Matrix<double> rows = store(chunk, executor);
  const std::vector<double> weights = weights_of(chunk);
  const LabelledRows block{rows, weights, layer_->regressors.n_columns()};
  data::TargetBounds bounds(chunk);
  bounds.include(total_->bounds.least, total_->bounds.most);
  lstsq::NormalEquations equations =
      expand_log_loss(block, *center_, layer_->regressors.n_tail(), least_curvature(bounds), executor);
  forget_step(equations);
  Stream next = with_tally({{std::move(equations)}, std::move(bounds)}, executor);
  next.center_ = share(update_classifier(block, *center_, total_->summary.equations,
                                         next.total_->summary.equations, settings_.ridge, executor));
  return next;
}

Tally Stream::tally(const data::Samples& given, Executor& executor) const {
  const data::Samples samples = in_weight_units(given);
  const train::Regressors& regressors = layer_->regressors;
  if (is_regression())
    return {lstsq::summarize(regressors.design(samples), has_root(), executor), data::TargetBounds(samples)};
  Tally tally = empty_tally(regressors, false, 0);
  tally.bounds = data::TargetBounds(samples);
  for (Index i = 0; i * chunk_size() < samples.size(); ++i) {
    const data::Samples rows = samples.select(chunk(i, samples.size()));
    tally.summary.equations +=
        expand_log_loss({store(rows, executor), weights_of(rows), regressors.n_columns()}, *center_,
                        regressors.n_tail(), least_curvature(total_->bounds), executor);
  }
  return tally;
}

Stream Stream::with_tally(Tally tally, Executor& executor) const {
  tally.merge(*total_, executor);
  lstsq::RowSummary& summary = tally.summary;
  // The first rows may have been too few, and the root costs twice what the equations do.
  if (has_root() && !summary.needs_root(settings_.ridge, growth_until(kLongStream, summary), executor))
    summary.root = {};
  Stream next = *this;
  next.total_ = share(std::move(tally));
  return next;
}

bool Stream::needs_root(Index n_rows, Executor& executor) const {
  const lstsq::RowSummary& summary = total_->summary;
  // An automatic ridge can rise instead.
  return is_regression() && !settings_.revises_ridge &&
         summary.needs_root(settings_.ridge, growth_until(std::max(n_rows, kLongStream), summary), executor);
}

Stream Stream::emptied(bool with_root) const {
  Stream next = *this;
  next.total_ = share(empty_tally(layer_->regressors, with_root, settings_.ridge));
  return next;
}

Stream Stream::emptied_for_classes(Index n_classes, Executor& executor) const {
  const Index m = layer_->units.count(), k = n_classes == 2 ? 1 : n_classes;
  model::Readout readout = layer_->regressors.readout(Matrix<double>(layer_->regressors.n_columns(), 0));
  readout = {.weights = {m, k},
             .bias = std::vector<double>(k),
             .normalize = readout.normalize,
             .counts = readout.counts};
  StreamSettings settings = settings_;
  if (is_regression()) settings.ridge = settings.revises_ridge ? train::kMildRidge : 2 * settings.ridge;
  settings.n_classes = n_classes, settings.revises_ridge = false;
  return blank(model::Model(layer_->units, std::move(readout), executor), settings, data::TargetBounds(k),
               executor);
}

StreamSolution Stream::solve(Executor& executor) const {
  const lstsq::RowSummary& summary = total_->summary;
  const double ridge = settings_.revises_ridge && !has_root()
                           ? summary.revise_ridge(settings_.ridge, executor)
                           : settings_.ridge;
  lstsq::LeastSquares solution = summary.solve(ridge, executor);
  // The log loss's quadratic model is of half a square, and so has twice the ridge.
  train::Report report{.degree = settings_.degree,
                       .ridge = ridge * settings_.weight_unit / (is_regression() ? 1 : 2)};
  report.describe(solution);
  if (!is_regression()) linalg::add_to(solution.coefficients.values(), center_->values());
  model::Readout readout = layer_->regressors.readout(solution.coefficients);
  readout.ranges =
      is_regression() ? total_->bounds.ranges() : std::vector(readout.bias.size(), train::kScoreRange);
  std::vector<double> errors =
      is_regression() ? summary.expected_errors(ridge, executor) : std::vector<double>();
  if (!errors.empty())
    report.validation_error = std::sqrt(std::reduce(errors.begin(), errors.end()) / errors.size());
  StreamSolution result{model::Model(layer_->units, std::move(readout), executor), std::move(report),
                        std::move(errors), *this};
  if (!is_regression()) {
    Tally tally = *total_;
    forget_step(tally.summary.equations);
    result.stream.total_ = share(std::move(tally));
    result.stream.center_ = share(std::move(solution.coefficients));
  }
  return result;
}

}  // namespace rbfnet::stream
