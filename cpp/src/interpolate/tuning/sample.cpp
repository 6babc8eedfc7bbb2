#include "interpolate/tuning/sample.hpp"

#include <cmath>

#include "interpolate/outliers.hpp"
#include "runtime/random.hpp"

namespace rbfnet::interpolate {
namespace {

Sample select(const Sample& sample, std::span<const Index> rows, Executor& executor) {
  if (std::ssize(rows) == sample.sites->size()) return sample;
  return {std::make_shared<Sites>(sample.sites->select(rows, executor)), Table(sample.values).gather(rows),
          sample.probes, Table(sample.given_sites).gather(rows), sample.given_probes};
}

}  // namespace

Sample Sample::of(const Table& points, const Table& values, const Layout& layout, Executor& executor) {
  constexpr Index kProbes = 6000;  // a spike beside a crossing of two lines is easy to miss
  Sample sample = select({layout.sites(), layout.merge(values), {}, points.gather(layout.firsts()), {}},
                         inliers(radii_of(layout.sites()->points)), executor);
  const Matrix<double>& given = sample.given_sites;
  sample.given_probes = Matrix<double>(kProbes, given.cols());
  Random random(0);
  for (Index i = 0; i < kProbes; ++i) {
    const auto from = given.row(random.below(given.rows())), to = given.row(random.below(given.rows()));
    const double share = random.uniform();
    for (Index k = 0; k < given.cols(); ++k) sample.given_probes(i, k) = std::lerp(from[k], to[k], share);
  }
  sample.probes = layout.chart().map(sample.given_probes);
  return sample;
}

Sample Sample::thinned(Index most_sites, Executor& executor) const {
  return select(*this, Random(0).sample(sites->size(), most_sites), executor);
}

Sample Sample::under(const Chart& chart, Executor& executor) const {
  Matrix<double> points = chart.map(given_sites);
  neighbors::NeighborSearch search(points, executor);
  return {std::make_shared<Sites>(std::move(points), sites->shares, chart.roundings(given_sites),
                                  sites->drops_monomials, std::move(search)),
          values, chart.map(given_probes), given_sites, given_probes};
}

}  // namespace rbfnet::interpolate
