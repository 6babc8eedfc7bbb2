#include "interpolate/tuning/form.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/order.hpp"
#include "interpolate/polynomials.hpp"
#include "interpolate/tuning/judges.hpp"
#include "interpolate/tuning/search.hpp"

namespace rbfnet::interpolate {
namespace {

constexpr Index kFewTrials = 400, kManyTrials = 3000;
constexpr double kGain = 0.95;  // the share of the squared error that a change must get below

class GapTrials {
 public:
  GapTrials(const Sample& sample, const Freedom& freedom, Executor& executor)
      : sample_(sample), freedom_(freedom), executor_(executor), hierarchy_(*sample.sites, {}, executor) {}

  double error(const Spline& spline, Index count) const { return overall(judge(spline, count)(spline)); }

  Spline tuned(const Spline& spline) const {
    const bool epsilon = freedom_.wishes.epsilon && !spline.kernel.is_scale_free;
    if (!epsilon && !freedom_.smoothing) return spline;
    const Judge few = judge(spline, kFewTrials);
    return tune(spline, Tuning::measure(*sample_.sites, epsilon, freedom_.smoothing, executor_),
                [&](const Spline& candidate) { return overall(few(candidate)); });
  }

 private:
  Judge judge(const Spline& like, Index count) const {
    return trial_judge(sample_, hierarchy_, like,
                       {.count = count, .leaves_gaps = true, .is_for_iterations = freedom_.is_for_iterations},
                       executor_);
  }

  const Sample& sample_;
  const Freedom& freedom_;
  Executor& executor_;
  Hierarchy hierarchy_;
};

// Scales are searched as their binary logarithms. Longitude and latitude share one.
std::vector<double> to_scales(std::vector<double> logs, const Embedding& embedding) {
  if (embedding.is_spherical) logs[0] = logs[1];
  const double mean = std::reduce(logs.begin(), logs.end()) / logs.size();
  for (double& log : logs) log = std::exp2(log - mean);
  return logs;
}

// Those that give every axis one standard deviation.
std::vector<double> even_logs(const Matrix<double>& points) {
  std::vector<double> logs;
  for (Index f = 0; f < points.cols(); ++f) {
    std::vector<double> column = data::column(points, f);
    const double middle = data::median(column);
    for (double& value : column) value -= middle;
    const double square = dot(column, column) / points.rows();
    logs.push_back(square > 0 ? -std::log2(square) / 2 : NAN);
  }
  const auto known = std::ranges::find_if(logs, [](double log) { return !std::isnan(log); });
  const double stand_in = known == logs.end() ? 0 : *known;  // for an axis that does not vary
  std::ranges::replace_if(logs, [](double log) { return std::isnan(log); }, stand_in);
  return logs;
}

}  // namespace

Chart scaled_chart(const Sample& sample, const Embedding& embedding, std::span<const double> scales) {
  Matrix<double> inv_cov(std::ssize(scales), std::ssize(scales));
  for (Index f = 0; f < inv_cov.rows(); ++f) inv_cov(f, f) = scales[f] * scales[f];
  return Chart::around(sample.given_sites, embedding, inv_cov);
}

// Gaps are measured under each candidate's own metric. Otherwise stretching the rows of a grid apart would
// look free.
std::vector<double> choose_scales(const Sample& all, const Embedding& embedding, const Spline& start,
                                  const Freedom& freedom, Executor& executor) {
  constexpr Index kMostSites = 4000, kTrials = 1000;
  constexpr double kUnlike = 3.3, kMostStretch = 8;  // octaves
  const Index d = embedding.n_given(), first_free = embedding.is_spherical;
  const std::vector<double> even = even_logs(all.given_sites), raw(d);
  const auto [least, most] = std::ranges::minmax(std::span(even).subspan(first_free));
  if (d - first_free < 2 || (!freedom.wishes.scales && most - least < kUnlike)) return {};

  const Sample sample = all.thinned(kMostSites, executor);
  const auto attempt = [&](const std::vector<double>& logs, Spline spline, bool tunes) {
    const Sample scaled = sample.under(scaled_chart(sample, embedding, to_scales(logs, embedding)), executor);
    const GapTrials trials(scaled, freedom, executor);
    if (tunes) spline = trials.tuned(spline);
    return std::pair(trials.error(spline, kTrials), spline);
  };
  const auto as_given = attempt(raw, start, true), evened = attempt(even, start, true);
  const bool is_evened = evened.first < (freedom.wishes.scales ? kGain : 0.25) * as_given.first;
  if (!freedom.wishes.scales) return is_evened ? to_scales(even, embedding) : std::vector<double>();

  const std::vector<double>& origin = is_evened ? even : raw;
  std::vector<double> logs = origin;
  auto [error, spline] = is_evened ? evened : as_given;
  for (const double stride : {2.0, 1.0, 0.5}) {
    // With two free axes, one's scale says it all.
    for (Index axis = d - first_free == 2 ? d - 1 : first_free; axis < d; ++axis)
      for (const double step : {stride, -stride}) {
        const double before = logs[axis];
        for (std::vector<double> next = logs;
             std::abs((next[axis] += step) - origin[axis]) <= kMostStretch;) {
          const double tried = attempt(next, spline, false).first;
          if (!(tried < kGain * error)) break;
          logs = next, error = tried;
        }
        if (logs[axis] != before) break;
      }
    if (stride > 1 && logs != origin) std::tie(error, spline) = attempt(logs, start, true);
  }
  return to_scales(logs, embedding);
}

Spline choose_kernel(const Sample& sample, const Spline& start, const Freedom& freedom, Executor& executor) {
  struct Candidate {
    std::string_view name;
    bool suits_iterations;
  };
  // Rough before smooth, which is safer, and without a width before with one.
  constexpr Candidate kCandidates[] = {{"linear", true},    {"thin_plate_spline", true}, {"cubic", true},
                                       {"matern1_2", true}, {"quintic", false},          {"matern5_2", false},
                                       {"gaussian", false}};
  const Sites& sites = *sample.sites;
  const GapTrials trials(sample, freedom, executor);
  Spline best = start;
  double least = HUGE_VAL;
  for (const auto& [name, suits_iterations] : kCandidates) {
    Spline spline = start;
    spline.kernel = find_kernel(name);
    if (!freedom.wishes.has_degree) spline.degree = std::max(spline.kernel.least_degree, 0);
    const double n_terms = Monomials::count(sites.n_axes(), spline.degree);
    if (!spline.is_definite() || (freedom.is_for_iterations && !suits_iterations)) continue;
    if (std::isfinite(least) && (4 * n_terms > sites.size() || n_terms > 200)) continue;
    if (!sites.drops_monomials && Polynomials(sites.points, spline.degree).factorize(sites).rank < n_terms)
      continue;
    const Spline tuned = trials.tuned(spline);
    const double error = trials.error(tuned, kManyTrials);
    if (error < kGain * least) best = spline, least = error;
  }
  return best;
}

}  // namespace rbfnet::interpolate
