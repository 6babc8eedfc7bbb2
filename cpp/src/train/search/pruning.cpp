// The whole network is a teacher, whose outputs a smaller one has to follow on the rows. Units go by backward
// elimination (Hassibi and Stork's optimal brain surgeon), and a network that is still dear loses axes too.
#include "train/search/pruning.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/product.hpp"
#include "linalg/spectrum.hpp"
#include "lstsq/least_squares.hpp"
#include "train/readout/readout.hpp"
#include "train/readout/validation.hpp"
#include "train/search/cost.hpp"

namespace rbfnet::train {
namespace {

using namespace policy::pruning;

// The same function, with shared axes that can be dropped one by one. Under one width for each unit any
// rotation of them serves, so they become the principal axes of the standardised rows `Z`.
Network with_separate_axes(Network network, Matrix<double> Z, Executor& executor) {
  const Index d = network.n_features();
  if (network.projection.empty()) {
    network.projection = Matrix<double>(d, d);
    for (Index f = 0; f < d; ++f) network.projection(f, f) = 1;
  }
  if (network.local != LocalMetric::scalar) return network;
  for (Index i = 0; i < Z.size(); ++i) Z.values()[i] *= std::exp(network.log_ard(0, i % d));
  const Matrix<double> along = linalg::multiply(Z, network.projection.view().transposed(), executor);
  const auto spectrum = linalg::eigendecompose(linalg::multiply(along.view().transposed(), along, executor));
  network.projection = linalg::multiply(spectrum.vectors, network.projection, executor);
  return network;
}

Network select_axes(Network network, std::span<const Index> axes) {
  network.projection = Table(network.projection).gather(axes);
  if (network.local == LocalMetric::scalar) return network;
  Matrix<double> shapes(network.count(), 1 + std::ssize(axes));
  for (Index j = 0; j < shapes.rows(); ++j)
    for (Index i = 0; i < shapes.cols(); ++i) shapes(j, i) = network.shapes(j, i > 0 ? 1 + axes[i - 1] : 0);
  network.shapes = std::move(shapes);
  return network;
}

// Outputs are on the scale that they were trained on. A *miss* is the squared difference from the teacher, as
// a share of the teacher's own squared residuals, and so about the share by which the loss rises.
class Pruner {
 public:
  Pruner(Network teacher, int degree, std::span<const double> ridges, const Trainer& trainer, Study& study)
      : study_(study),
        trainer_(trainer),
        degree_(degree),
        unscaled_(study.targets),
        rows_(study.sample.subsample(std::max(kLeastRows, kRowsPerUnit * teacher.count()), study.random)),
        teacher_(std::move(teacher)),
        X_(rows_.features()),
        labels_(rows_.targets(0, rows_.size())),
        shares_(labels_.cols()),
        ridge_((ridges.empty() ? kMildRidge * rows_.mean_weight() : std::ranges::min(ridges)) * rows_.size() /
               study.all.size()) {
    std::ranges::fill(unscaled_.origin, 0);
    std::ranges::fill(unscaled_.spread, 1);
    for (Index i = 0; i < labels_.rows(); ++i) {
      weights_.push_back(rows_.weight(i));
      for (Index o = 0; o < labels_.cols(); ++o)
        labels_(i, o) = (labels_(i, o) - study.targets.origin[o]) / study.targets.spread[o];
    }
    // The weights that count will be solved exactly, and may use units that the trained ones neglect.
    if (study.loss.is_quadratic()) {
      std::ranges::fill(teacher_.weights.values(), 0);
      teacher_ = imitate(std::move(teacher_)).network;
    }
    take_teacher_outputs();
  }

  Network run() {
    Student student = with_fewer_units(imitate(teacher_), kFreeMiss, kNegligibleWork);
    if (!student.factor || prediction_work(student.network) <= policy::kCheapWork) return student.network;
    if (can_drop_axes()) student = with_fewer_axes(std::move(student), kMissOfAxes);
    return with_fewer_units(student, kMostMiss, kEnoughWork).network;
  }

 private:
  struct Student {
    Network network;
    double miss = HUGE_VAL;
    Matrix<double> coefficients{};
    std::optional<linalg::Cholesky> factor{};  // of the Gram matrix with its prior
  };

  Matrix<double> outputs(const Network& network, const Matrix<double>& X) const {
    Matrix<double> values(X.rows(), network.n_outputs());
    model::Model(to_units(network, trainer_.scaling()),
                 to_readout(network, trainer_.scaling(), unscaled_, degree_), study_.executor)
        .predict<double>(X, values.view(), study_.executor);
    return values;
  }

  // They replace the targets, and each row counts by the loss's curvature there.
  void take_teacher_outputs() {
    const Matrix<double> targets = std::exchange(labels_, outputs(teacher_, X_));
    const Index k = labels_.cols();
    std::vector<double> expected(k), residual_squares(k, 1e-300);
    double sum = 0, squares = 0;
    for (Index i = 0; i < labels_.rows(); ++i) {
      std::ranges::copy(labels_.row(i), expected.begin());
      study_.loss.to_expectations(expected);
      double mean_curvature = 0;
      for (Index o = 0; o < k; ++o) {
        const auto [residual, curvature] = study_.loss.newton(targets(i, o), expected[o]);
        residual_squares[o] += weights_[i] * (residual * residual + kRounding * expected[o] * expected[o]);
        mean_curvature += curvature / k;
      }
      sum += weights_[i] *= mean_curvature;
      squares += weights_[i] * mean_curvature;
    }
    ridge_ *= sum / rows_.total_weight();
    for (Index o = 0; o < k; ++o) shares_[o] = squares / sum / (k * residual_squares[o]);
  }

  // The output layer that fits the labels best, under a prior that it stays as it is.
  Student imitate(Network network) const {
    const data::Scaling& scaling = trainer_.scaling();
    const Index m = network.count(), k = network.n_outputs();
    const data::Samples rows(X_, labels_, weights_, {}, study_.executor);
    const Regressors regressors(to_units(network, scaling), false, {}, degree_, std::vector<double>(k),
                                study_.executor);
    const auto sums = lstsq::normal_equations(regressors.design(rows), study_.executor);
    Matrix<double> x = regressors.coefficients(to_readout(network, scaling, unscaled_, degree_));
    std::vector<double> priors(x.rows());
    for (Index j = 0; j < x.rows(); ++j) {
      priors[j] = (j < m ? ridge_ + kRounding * sums.gram(j, j) : kTailPrior * sums.gram(j, j)) + 1e-300;
      for (Index o = 0; o < k; ++o) x(j, o) = sums.moments(j, o) + priors[j] * x(j, o);
    }
    linalg::Cholesky factor(sums.gram, priors, study_.executor);
    if (!factor.succeeded()) return {std::move(network)};
    factor.solve(x.view(), study_.executor);
    set_outputs(network, regressors.readout(x), scaling, unscaled_);

    const Matrix<double> images = linalg::multiply(sums.gram, x, study_.executor);
    double miss = dot(shares_, sums.target_squares);
    for (Index i = 0; i < x.size(); ++i)
      miss += shares_[i % k] * x.values()[i] * (images.values()[i] - 2 * sums.moments.values()[i]);
    return {std::move(network), std::abs(miss), std::move(x), std::move(factor)};
  }

  // Without unit j, and with all other weights refitted, the squared error rises by xⱼ² / H⁻¹ⱼⱼ.
  Student with_fewer_units(const Student& student, double most_miss, double enough_work) const {
    if (!student.factor) return {student.network};
    Matrix<double> inverse = student.factor->inverse(study_.executor).to_matrix(), x = student.coefficients;
    const Index m = student.network.count(), p = x.rows();
    const auto rise = [&](Index j) {
      double sum = 0;
      for (Index o = 0; o < x.cols(); ++o) sum += shares_[o] * x(j, o) * x(j, o);
      return inverse(j, j) > 0 ? sum / inverse(j, j) : HUGE_VAL;
    };
    const double fewest =
        std::max<double>(policy::network::kSmallestSize, m * enough_work / prediction_work(student.network));
    std::vector<Index> kept(m);
    std::iota(kept.begin(), kept.end(), 0);
    for (double miss = student.miss; kept.size() > fewest; study_.executor.checkpoint()) {
      const Index j = std::ranges::min(kept, {}, rise);
      if (!((miss += rise(j)) <= most_miss)) break;
      std::erase(kept, j);
      for (const Index i : kept) {
        const double share = inverse(j, i) / inverse(j, j);
        for (Index l = 0; l < p; ++l) inverse(i, l) -= share * inverse(j, l);
        for (Index o = 0; o < x.cols(); ++o) x(i, o) -= share * x(j, o);
      }
    }
    Network smaller = student.network;
    for (const Index i : kept) std::ranges::copy(x.row(i), smaller.weights.row(i).begin());
    return imitate(select_units(std::move(smaller), kept));
  }

  bool can_drop_axes() const {
    return study_.options.covariance == Covariance::automatic && trainer_.fits_own_axes(teacher_.count());
  }

  // The axes are ranked by how much the outputs change without each, and the number to keep is bisected.
  Student with_fewer_axes(Student student, double most_miss) const {
    const Matrix<double> X = Table(X_).gather(study_.random.sample(X_.rows(), kRowsToRankAxes));
    const Network whole =
        with_separate_axes(student.network, trainer_.scaling().standardize(X), study_.executor);
    const Matrix<double> before = outputs(whole, X);
    std::vector<Index> axes(whole.rank());
    std::iota(axes.begin(), axes.end(), 0);
    std::vector<double> changes(axes.size());
    study_.executor.for_each(whole.rank() > 1 ? whole.rank() : 0, 1e9, [&](Index axis) {
      std::vector<Index> others = axes;
      std::erase(others, axis);
      const Matrix<double> after = outputs(select_axes(whole, others), X);
      for (Index i = 0; i < after.size(); ++i)
        changes[axis] += shares_[i % after.cols()] * std::pow(after.values()[i] - before.values()[i], 2);
    });
    std::ranges::stable_sort(axes, std::greater(), [&](Index axis) { return changes[axis]; });
    for (Index too_few = 0, enough = whole.rank(); 8 * (enough - too_few) > std::max<Index>(enough, 8);) {
      const Index count = (too_few + enough + 1) / 2;
      Student tried = imitate(select_axes(whole, std::span(axes).first(count)));
      (tried.miss <= most_miss ? enough : too_few) = count;
      if (enough == count) student = std::move(tried);
    }
    return student;
  }

  Study& study_;
  const Trainer& trainer_;
  int degree_;
  data::TargetScaling unscaled_;
  data::Samples rows_;
  Network teacher_;
  Matrix<double> X_, labels_;
  std::vector<double> weights_;
  std::vector<double> shares_;  // the miss for a unit of each output's squared error
  double ridge_;
};

}  // namespace

Network prune(Network network, int degree, std::span<const double> ridges, const Trainer& trainer,
              Study& study) {
  if (network.count() <= policy::network::kSmallestSize || prediction_work(network) <= kNegligibleWork)
    return network;
  return Pruner(std::move(network), degree, ridges, trainer, study).run();
}

}  // namespace rbfnet::train
