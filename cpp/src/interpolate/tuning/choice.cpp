#include "interpolate/tuning/choice.hpp"

#include <algorithm>
#include <cmath>
#include <list>
#include <numeric>

#include "interpolate/local/local.hpp"
#include "interpolate/tuning/form.hpp"
#include "interpolate/tuning/judges.hpp"
#include "interpolate/tuning/search.hpp"
#include "runtime/errors.hpp"

namespace rbfnet::interpolate {
namespace {

// Distances are squared, and so are errors wherever a setting is chosen.
void require_squarable_span(const Matrix<double>& matrix, std::string_view name) {
  constexpr double kLeast = 1e-140, kMost = 1e140;
  double span = 0;
  for (Index i = 0; i < matrix.rows(); ++i)
    for (Index k = 0; k < matrix.cols(); ++k) span = std::max(span, std::abs(matrix(i, k) - matrix(0, k)));
  require(span == 0 || (span >= kLeast && span <= kMost), name, " must span between ", kLeast, " and ", kMost,
          ", but spans ", span);
}

// The first judge scans the whole range. The others, which cost more, each walk on from there.
class Jury {
 public:
  Jury(const Sample& sample, const Spline& spline, const InterpolationOptions& options,
       const Freedom& freedom, Executor& executor) {
    constexpr Index kFew = 800, kMore = 2400, kTrials = 2000;
    const Index n = sample.sites->size();
    if (options.n_neighbors && *options.n_neighbors < n) {
      stages_.push_back(
          {local_judge(*sample.sites, sample.values, *options.n_neighbors, freedom.smoothing, executor), 0});
    } else if (freedom.is_for_iterations) {
      hierarchy_.emplace(*sample.sites, std::span<const Index>(), executor);
      const TrialPlan plan{.count = kTrials, .is_guarded = freedom.smoothing, .is_for_iterations = true};
      stages_.push_back({trial_judge(sample, *hierarchy_, spline, plan, executor), 0});
    } else {
      for (const auto& [size, budget] : {std::pair(kFew, 0), std::pair(kMore, 14), std::pair(n, 5)}) {
        const Sample& part = samples_.emplace_back(sample.thinned(size, executor));
        stages_.push_back({dense_judge(part, spline.degree, freedom.smoothing, executor), budget});
        if (size >= n) break;
      }
    }
  }

  const Judge& first() const { return stages_.front().judge; }

  Spline tune_for(std::span<const Index> outputs, Spline spline, const Tuning& tuning) const {
    for (const Stage& stage : stages_) {
      const auto score = [&](const Spline& candidate) {
        const std::vector<double> errors = stage.judge(candidate);
        std::vector<double> own;
        for (const Index o : errors.empty() ? outputs.first(0) : outputs) own.push_back(errors[o]);
        return overall(own);
      };
      spline = stage.budget ? retune(spline, tuning, score, stage.budget) : tune(spline, tuning, score);
    }
    return spline;
  }

 private:
  struct Stage {
    Judge judge;
    int budget;
  };

  std::list<Sample> samples_;
  std::optional<Hierarchy> hierarchy_;
  std::vector<Stage> stages_;
};

// Few groups of outputs, such that some smoothing serves all of a group nearly as well as their own best
// would. Each costs a solve.
std::vector<std::vector<Index>> group_outputs(const Judge& judge, Spline spline, const Tuning& tuning,
                                              Index n_outputs) {
  constexpr double kSlack = 1.25, kExact = 1e-20;  // on the squared error
  std::vector<std::vector<double>> scan;
  std::vector<double> least(n_outputs, HUGE_VAL);
  for (spline.smoothing = most_smoothing(spline, tuning);
       spline.smoothing >= least_smoothing(spline, tuning) && scan.size() < 100;
       spline.smoothing /= std::sqrt(10.0)) {
    std::vector<double> errors = judge(spline);
    if (errors.empty()) break;
    for (Index o = 0; o < n_outputs; ++o) least[o] = std::min(least[o], errors[o]);
    scan.push_back(std::move(errors));
  }
  std::vector<std::vector<Index>> groups;
  std::vector<Index> left(scan.empty() ? 0 : n_outputs);
  std::iota(left.begin(), left.end(), 0);
  while (!left.empty()) {
    std::vector<Index>& group = groups.emplace_back();
    for (const std::vector<double>& errors : scan) {
      std::vector<Index> served;
      std::ranges::copy_if(left, std::back_inserter(served),
                           [&](Index o) { return errors[o] <= kSlack * least[o] + kExact; });
      if (served.size() > group.size()) group = std::move(served);
    }
    std::erase_if(left, [&](Index o) { return std::ranges::binary_search(group, o); });
  }
  return groups;
}

}  // namespace

Choice choose(const Table& points, const Table& values, const Layout& layout,
              const InterpolationOptions& options, const Wishes& wishes, Executor& executor) {
  require_finite(values, "d", executor);
  const Index n = layout.sites()->size(), k = values.cols();
  const bool is_global = options.n_neighbors.value_or(n) >= n;
  Choice choice{options.spline, {}, {}};
  Spline& spline = choice.spline;
  if (wishes.kernel) {  // the scales are found with a kernel that any points can bear
    if (!wishes.has_degree) spline.degree = 0;
    spline.kernel = find_kernel(spline.degree < 0 ? "matern1_2" : "linear");
  }
  require_solvable(layout, spline, options.n_neighbors);
  if (is_global) require_solver_memory(n, layout.sites()->n_axes(), spline, k, options.solver.solver);

  Sample sample = Sample::of(points, values, layout, executor);
  require_squarable_span(layout.sites()->points, "for 'auto', y");
  require_squarable_span(sample.values, "for 'auto', d");
  const Freedom freedom{
      wishes, layout.is_guarded(),
      is_global && n > kMostExactSites && options.solver.solver != Solver::dense && spline.is_definite()};
  const Embedding& embedding = layout.chart().embedding;
  const bool has_free_width = wishes.epsilon && (wishes.kernel || !spline.kernel.is_scale_free);
  if (n > 3 && (wishes.scales || (has_free_width && layout.chart().factor.empty()))) {
    choice.scales = choose_scales(sample, embedding, spline, freedom, executor);
    if (!choice.scales.empty())
      sample = sample.under(scaled_chart(sample, embedding, choice.scales), executor);
  }
  if (n > 3 && wishes.kernel) spline = choose_kernel(sample, spline, freedom, executor);

  Tuning tuning = Tuning::measure(*sample.sites, wishes.epsilon && !spline.kernel.is_scale_free,
                                  freedom.smoothing, executor);
  choice.smoothings.assign(k, spline.smoothing);
  if (!tuning.epsilon && !tuning.smoothing) return choice;
  const Jury jury(sample, spline, options, freedom, executor);
  std::vector<Index> all(k);
  std::iota(all.begin(), all.end(), 0);
  if (tuning.epsilon) spline = jury.tune_for(all, spline, tuning);
  std::vector<std::vector<Index>> groups;
  if (tuning.smoothing && k > 1) groups = group_outputs(jury.first(), spline, tuning, k);
  if (groups.size() <= 1) groups.assign(tuning.epsilon ? 0 : 1, all);
  choice.smoothings.assign(k, spline.smoothing);
  tuning.epsilon = false;
  for (const std::vector<Index>& group : groups) {
    const double smoothing = jury.tune_for(group, spline, tuning).smoothing;
    for (const Index o : group) choice.smoothings[o] = smoothing;
  }
  return choice;
}

}  // namespace rbfnet::interpolate
