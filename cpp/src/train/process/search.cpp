#include "train/process/search.hpp"

#include <algorithm>
#include <cmath>

#include "data/distinct.hpp"
#include "data/order.hpp"
#include "train/policy.hpp"
#include "train/process/evidence.hpp"

namespace rbfnet::train {
namespace {

using namespace policy::process;

Observations observe(const Study& study, Index most_rows) {
  Random random(study.options.seed);
  // Rows that share a place cost nothing, so a sample with few places may be larger.
  for (Index count = most_rows;; count *= 2) {
    Observations observations(study.sample.subsample(count, random), study.targets, study.all.has_groups());
    if (count >= study.sample.size() || 3 * observations.size() > 2 * most_rows) {
      observations.thin_outputs(kMostOutputs);
      return observations;
    }
  }
}

Setting free_setting(double value, policy::Prior prior) { return {value, prior.mean, prior.deviation, true}; }

class ProcessSearch {
 public:
  explicit ProcessSearch(const Study& study) : study_(study), observations_(observe(study, kExploredRows)) {}

  ProcessSettings run(bool tries_warps) {
    std::vector<ProcessSettings> starts{first_settings()};
    if (tries_warps && !study_.warps.empty()) starts.push_back(with_normalizing_warps(starts[0]));
    for (ProcessSettings& start : starts) scan_scales(start);
    // Weak or noisy targets cannot support a length for each feature.
    if (starts.back().count_free() > 2 * kRowsPerSetting ||
        ((study_.all.has_labels() || study_.n_places < study_.sample.size()) && n_axes() > 1))
      starts.push_back(with_one_length(starts.back()));
    offer(starts);
    if (study_.options.is_automatic_basis()) offer({with_gaussian_basis()});
    // Labels are far from normal, and freer forms would gain likelihood by piling up rows of one class.
    if (study_.all.has_labels()) return best_;
    if (tries_warps && has_rows_for_each_axis() && study_.options.may_warp()) offer({with_free_warps()});
    offer({with_detail()});
    if (has_rows_for_each_axis() && n_axes() > 1 && n_axes() <= kMostObliqueFeatures)
      offer({with_oblique_axis()});
    return best_;
  }

 private:
  Index n_axes() const { return observations_.X.cols(); }
  bool has_rows_for_each_axis() const {
    return std::min(observations_.size(), study_.n_places) >= kRowsPerSetting * n_axes();
  }

  // Optimises each, and keeps one that is more likely than the best by enough to pay for its settings.
  void offer(std::vector<ProcessSettings> forms) {
    // Rows of one clump or stretch repeat their evidence, and say little about the gaps.
    const double cost_per_setting =
        kCostPerSetting * std::max(1.0, double(observations_.size()) / study_.n_places);
    std::vector<double> costs(forms.size());
    const Index n_iterations = study_.options.max_iter.value_or(kIterations);
    study_.executor.for_each(std::ssize(forms), 100 * std::pow(observations_.size(), 3), [&](Index i) {
      costs[i] = maximize_evidence(forms[i], observations_, n_iterations, study_.executor) +
                 cost_per_setting * forms[i].count_free();
    });
    for (std::size_t i = 0; i < forms.size(); ++i) {
      study_.say("tried a ", forms[i].describe());
      if (best_.axes.empty() || costs[i] < least_) best_ = forms[i], least_ = costs[i];
    }
  }

  ProcessSettings first_settings() const {
    const FitOptions& options = study_.options;
    ProcessSettings settings{options.is_automatic_basis() ? Basis::matern52 : options.basis, {}, {}};
    const bool has_own_lengths = n_axes() > 1 && has_rows_for_each_axis();
    const Index n_features = study_.options.n_numbers.value_or(n_axes());
    for (Index f = 0; f < n_axes(); ++f) {
      const std::vector<double> values = data::column(study_.X, f);
      const auto [least, most] = std::ranges::minmax(values);
      const bool is_constant = study_.scaling.is_constant[f];
      const double unit = study_.scaling.spread[f];
      Axis axis{study_.scaling.origin[f], unit, is_constant ? 0 : std::log((most - least) / (4 * unit)),
                f < n_features && !is_constant &&
                    data::DistinctRows(study_.X.view().col_range(f, 1)).count() >= kValuesToWarp};
      axis.log_scale = {0, 0, kOwnLogScale.deviation, has_own_lengths && !is_constant};
      axis.skew = {0, 0, kSkew.deviation};
      axis.log_tail = {kLogTail.mean, kLogTail.mean, kLogTail.deviation};
      settings.axes.push_back(axis);
    }
    settings.log_scale = free_setting(0, {kLogScale.mean - std::log(n_axes()) / 2, kLogScale.deviation});
    if (n_axes() > 1 && !has_own_lengths) settings.range_power = free_setting(0, kRangePower);
    if (study_.all.has_groups()) settings.log_group_variance = free_setting(-2, kLogNugget);
    const Index n_nuggets = study_.sample.has_labels() ? 1 : std::min(observations_.Y.cols(), kMostNuggets);
    for (Index c = 0; c < n_nuggets; ++c) settings.log_nuggets.push_back(free_setting(0, kLogNugget));
    if (options.ridge) settings.log_nuggets = {{-HUGE_VAL}};
    return settings;
  }

  ProcessSettings with_normalizing_warps(ProcessSettings settings) const {
    for (std::size_t f = 0; f < study_.warps.size(); ++f) {
      const std::optional<data::Warp>& warp = study_.warps[f];
      if (!warp) continue;
      Matrix<double> values(study_.X.view().col_range(f, 1));
      const double median = data::column_medians(values)[0];
      for (double& value : values.values()) value = (*warp)(value);
      const data::Scaling scaling(values);
      if (scaling.is_constant[0]) continue;
      const auto [least, most] = std::ranges::minmax(values.values());
      settings.axes[f].start_warp(*warp, median, scaling.spread[0]);
      settings.axes[f].log_range = std::log((most - least) / (4 * scaling.spread[0]));
    }
    return settings;
  }

  void keep_likeliest(ProcessSettings& settings, std::vector<ProcessSettings> points) const {
    std::vector<double> costs(points.size());
    study_.executor.for_each(
        std::ssize(points), points.size() * std::pow(observations_.size(), 3),
        [&](Index i) { costs[i] = evidence_cost(points[i], observations_, nullptr, study_.executor); });
    settings = points[std::ranges::min_element(costs) - costs.begin()];
  }

  // The likelihood can have one maximum where the target is smooth and noisy, and another where it is fine.
  void scan_scales(ProcessSettings& settings) const {
    const double finest = std::log(observations_.size()) / n_axes() - std::log(n_axes()) / 2 - 1;
    const Index n_nuggets = std::ssize(settings.log_nuggets);
    std::vector<ProcessSettings> points;
    for (double log_scale = settings.log_scale.mean - 1; log_scale < finest + 1; ++log_scale) {
      for (const double log_nugget : {-1.0, -4.0, -10.0}) {
        ProcessSettings& point = points.emplace_back(settings);
        point.log_scale.value = log_scale;
        for (Index c = 0; c < n_nuggets && point.log_nuggets[c].is_free; ++c)
          point.log_nuggets[c].value =
              n_nuggets == 1 ? log_nugget : std::lerp(log_nugget - 3, -0.5, c / (n_nuggets - 1.0));
      }
    }
    keep_likeliest(settings, std::move(points));
  }

  // A smoother basis fits the same target with shorter lengths.
  ProcessSettings with_gaussian_basis() const {
    ProcessSettings settings = best_;
    settings.basis = Basis::gaussian;
    std::vector<ProcessSettings> points;
    for (const double shift : {0.0, 0.7, 1.4}) {
      ProcessSettings& point = points.emplace_back(settings);
      point.log_scale.value += shift;
      for (Setting& log_nugget : point.log_nuggets) log_nugget.value += 2 * shift;
    }
    keep_likeliest(settings, std::move(points));
    return settings;
  }

  ProcessSettings with_one_length(ProcessSettings settings) const {
    for (Axis& axis : settings.axes) axis.log_scale.is_free = false;
    settings.range_power = free_setting(0, kRangePower);
    return settings;
  }

  ProcessSettings with_free_warps() const {
    ProcessSettings settings = best_;
    for (Axis& axis : settings.axes)
      axis.is_warped = axis.skew.is_free = axis.log_tail.is_free = axis.can_warp;
    return settings;
  }

  // The detail may be what has passed for noise, or all that has been fitted so far.
  ProcessSettings with_detail() const {
    ProcessSettings settings = best_;
    settings.has_detail = true;
    const double log_noise = std::log(std::ranges::min(best_.nuggets(observations_.size())));
    std::vector<ProcessSettings> points;
    for (const double log_ratio : {1.5, 3.0, 5.0}) {
      ProcessSettings& finer = points.emplace_back(settings);
      finer.log_detail_scale = free_setting(log_ratio, kLogDetailScale);
      finer.log_detail_variance = free_setting(log_noise, kLogNugget);
      for (Setting& log_nugget : finer.log_nuggets) log_nugget.value -= 1;
      ProcessSettings& coarser = points.emplace_back(settings);
      coarser.log_detail_scale = free_setting(log_ratio, kLogDetailScale);
      coarser.log_detail_variance = free_setting(-1.5, kLogNugget);
      coarser.log_scale.value -= log_ratio;
      for (Setting& log_nugget : coarser.log_nuggets) log_nugget.value -= 1.5;
    }
    keep_likeliest(settings, std::move(points));
    return settings;
  }

  // It starts along the first output's covariances with the features.
  ProcessSettings with_oblique_axis() const {
    ProcessSettings settings = best_;
    settings.is_oblique = true;
    std::vector<double> slopes(n_axes());
    double steepest = 0;
    for (Index f = 0; f < n_axes(); ++f) {
      if (study_.scaling.is_constant[f]) continue;
      for (Index i = 0; i < observations_.size(); ++i)
        slopes[f] += settings.axes[f].position(observations_.X(i, f)).value * observations_.Y(i, 0);
      steepest = std::max(steepest, settings.scale(f));
    }
    const double length = std::sqrt(dot(slopes, slopes)) + 1e-300;
    for (Index f = 0; f < n_axes(); ++f)
      settings.axes[f].direction = {steepest * slopes[f] / length, 0, kObliqueDeviation * steepest,
                                    !study_.scaling.is_constant[f]};
    settings.log_scale.value -= 0.5;
    return settings;
  }

  const Study& study_;
  Observations observations_;
  ProcessSettings best_{};
  double least_ = HUGE_VAL;
};

}  // namespace

ProcessSettings explore_process(const Study& study, bool tries_warps) {
  return ProcessSearch(study).run(tries_warps);
}

ProcessSettings roughen_process(ProcessSettings settings, const Study& study) {
  settings.basis = Basis::exponential;
  settings.has_detail = settings.is_oblique = false;
  for (Axis& axis : settings.axes) {
    axis.log_scale = axis.direction = {};
    axis.is_warped &= !axis.skew.is_free;
    axis.skew.is_free = axis.log_tail.is_free = false;
  }
  settings.log_detail_scale.is_free = settings.log_detail_variance.is_free = false;
  settings.range_power = {};
  maximize_evidence(settings, observe(study, kRefinedRows), kIterations, study.executor);
  return settings;
}

void refine_process(ProcessSettings& settings, const Study& study) {
  if (study.sample.size() > kExploredRows)
    maximize_evidence(settings, observe(study, kRefinedRows),
                      study.options.max_iter.value_or(kRefiningIterations), study.executor);
}

}  // namespace rbfnet::train
