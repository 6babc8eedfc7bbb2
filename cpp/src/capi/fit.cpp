// Fitting, and its options.
#include "train/fit.hpp"

#include "capi/arguments.hpp"
#include "capi/barrier.hpp"
#include "runtime/host.hpp"

namespace rbfnet::capi {
namespace {

static_assert(int(train::Normalize::yes) == RBFNET_NORMALIZE_YES &&
              int(train::Normalize::counts) == RBFNET_NORMALIZE_COUNTS);
static_assert(int(train::Refine::yes) == RBFNET_REFINE_YES && int(train::Refine::all) == RBFNET_REFINE_ALL);

rbfnet_options default_options() {
  const train::FitOptions core;
  rbfnet_options options{};
  options.n_centers = options.degree = options.max_iter = RBFNET_AUTO;
  options.ridge = options.target_error = RBFNET_AUTO;
  options.n_neighbors = core.n_neighbors;
  options.refine = Index(core.refine);
  return options;
}

train::FitOptions to_options(const rbfnet_options& given) {
  train::FitOptions options;
  options.n_centers = integer_unless_auto(given.n_centers, "n_centers", 1);
  options.center_rule =
      as_option<train::CenterRule>(given.center_rule, "center_rule", train::kCenterRuleNames);
  options.centers = to_matrix(given.centers, "centers");
  options.sigma = to_matrix(given.sigma, "sigma");
  options.inv_cov = to_matrix(given.inv_cov, "inv_cov");
  options.basis = as_option<Basis>(given.basis, "basis", kBasisNames);
  options.norm = as_option<Norm>(given.norm, "norm", kNormNames);
  options.covariance = as_option<train::Covariance>(given.covariance, "covariance", train::kCovarianceNames);
  options.width_rule = as_option<train::WidthRule>(given.sigma_rule, "sigma_rule", train::kWidthRuleNames);
  options.n_neighbors = as_integer(given.n_neighbors, "n_neighbors", 1);
  options.ridge = non_negative_unless_auto(given.ridge, "ridge");
  options.degree = integer_unless_auto(given.degree, "degree", -1, 1);
  options.normalize = train::Normalize(as_integer(given.normalize, "normalize", 0, RBFNET_NORMALIZE_COUNTS));
  options.refine = train::Refine(as_integer(given.refine, "refine", 0, RBFNET_REFINE_ALL));
  options.solver = as_option<train::Solver>(given.solver, "solver", train::kSolverNames);
  options.target_error = non_negative_unless_auto(given.target_error, "target_error");
  options.max_iter = integer_unless_auto(given.max_iter, "max_iter", 1);
  options.seed = given.seed;
  options.warps = as_integer(given.no_warp, "no_warp", 0, 1) == 0;
  options.loss = as_option<train::RegressionLoss>(given.loss, "loss", train::kRegressionLossNames);
  if (given.progress)
    options.progress = [&given](double, std::string_view line) {
      given.progress(std::string(line).c_str(), given.progress_context);
    };
  return options;
}

// Python's parameters cannot express these mistakes, so the core does not look for them.
void require_consistent(const train::FitOptions& options) {
  require(options.centers.empty() || options.center_rule == train::CenterRule::kmeans,
          "centers and center_rule are both set; give only one");
  require(options.sigma.empty() || options.width_rule == train::WidthRule::automatic,
          "sigma and sigma_rule are both set; give only one");
  const Matrix<double>& stack = options.inv_cov;
  require(stack.empty() || stack.rows() % stack.cols() == 0, "inv_cov must hold square matrices, but has ",
          stack.rows(), " × ", stack.cols(), " values");
}

Matrix<double> as_targets(View<const std::int32_t> labels, Index n_classes, std::span<const double> weights) {
  as_integer(n_classes, "n_classes", 2);
  require(n_classes <= labels.rows, "n_classes must be at most the ", labels.rows, " rows of x, but is ",
          n_classes);
  require_memory(8.0 * labels.rows, "a copy of labels", "use fewer rows");
  require_sample_weights(weights, labels.rows);
  std::vector<bool> is_seen(n_classes);
  for (Index i = 0; i < labels.rows; ++i) {
    const Index label = labels(i, 0);
    require(label >= 0 && label < n_classes, "labels must be between 0 and ", n_classes - 1, ", but has ",
            label, " in row ", i);
    if (weights.empty() || weights[i] > 0) is_seen[label] = true;
  }
  for (Index label = 0; label < n_classes; ++label)
    require(is_seen[label], "labels must have a row of positive weight for each of the ", n_classes,
            " classes, but has none for class ", label);
  return Matrix<double>(labels);
}

rbfnet_model train(const data::Samples& samples, const rbfnet_options& given, Executor& executor) {
  const train::FitOptions options = to_options(given);
  require_consistent(options);
  train::Fit result = train::fit(samples, options, executor);
  std::string warnings;
  for (const std::string& warning : result.report.warnings) warnings.append(warning).append("\n");
  return {std::move(result.model), std::move(warnings), std::move(result.uncertainty)};
}

template <class Q>
int fit_values(const Q* x, Index n_rows, Index n_features, const Q* y, Index n_outputs,
               const double* sample_weight, const rbfnet_options* given, rbfnet_model** model) {
  return make_handle(model, [&] {
    const rbfnet_options options = read_options(given, default_options());
    Executor executor(options.n_threads);
    const auto rows = as_view(x, n_rows, n_features, "x");
    const auto targets = as_view(y, n_rows, as_integer(n_outputs, "n_outputs", 1), "y");
    return train(
        {rows, targets, as_sample_weights(sample_weight, n_rows), {}, executor, to_options(options).nan()},
        options, executor);
  });
}

template <class Q>
int fit_classes(const Q* x, Index n_rows, Index n_features, const std::int32_t* labels, Index n_classes,
                const double* sample_weight, const rbfnet_options* given, rbfnet_model** model) {
  return make_handle(model, [&] {
    const rbfnet_options options = read_options(given, default_options());
    Executor executor(options.n_threads);
    const auto rows = as_view(x, n_rows, n_features, "x");
    const auto weights = as_sample_weights(sample_weight, n_rows);
    const Matrix<double> targets = as_targets(as_view(labels, n_rows, 1, "labels"), n_classes, weights);
    return train({rows, targets, weights, n_classes, executor, to_options(options).nan()}, options, executor);
  });
}

}  // namespace
}  // namespace rbfnet::capi

using namespace rbfnet::capi;

int rbfnet_default_options(rbfnet_options* options, size_t size) {
  return guarded([&] { write_options(default_options(), options, size); });
}

int rbfnet_fit_f64(const double* x, int64_t n_rows, int64_t n_features, const double* y, int64_t n_outputs,
                   const double* sample_weight, const rbfnet_options* options, rbfnet_model** model) {
  return fit_values(x, n_rows, n_features, y, n_outputs, sample_weight, options, model);
}

int rbfnet_fit_f32(const float* x, int64_t n_rows, int64_t n_features, const float* y, int64_t n_outputs,
                   const double* sample_weight, const rbfnet_options* options, rbfnet_model** model) {
  return fit_values(x, n_rows, n_features, y, n_outputs, sample_weight, options, model);
}

int rbfnet_fit_classes_f64(const double* x, int64_t n_rows, int64_t n_features, const int32_t* labels,
                           int64_t n_classes, const double* sample_weight, const rbfnet_options* options,
                           rbfnet_model** model) {
  return fit_classes(x, n_rows, n_features, labels, n_classes, sample_weight, options, model);
}

int rbfnet_fit_classes_f32(const float* x, int64_t n_rows, int64_t n_features, const int32_t* labels,
                           int64_t n_classes, const double* sample_weight, const rbfnet_options* options,
                           rbfnet_model** model) {
  return fit_classes(x, n_rows, n_features, labels, n_classes, sample_weight, options, model);
}

const char* rbfnet_warnings(const rbfnet_model* model) {
  return guarded_value<const char*>(nullptr, [&] { return dereference(model, "model").warnings.c_str(); });
}
