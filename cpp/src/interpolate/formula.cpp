#include "interpolate/formula.hpp"

#include <map>
#include <numbers>

#include "kernels/dispatch.hpp"
#include "model/hessian.hpp"
#include "runtime/errors.hpp"

namespace rbfnet::interpolate {
namespace {

int checked_degree(const Chart& chart, const model::Model& sum, int degree,
                   const Matrix<double>& polynomial) {
  chart.validate(chart.embedding.n_given());
  require(chart.rank() == sum.n_features() && !sum.encoder() && degree >= -1 &&
              polynomial.rows() == Monomials::count(chart.rank(), degree) &&
              (polynomial.empty() || polynomial.cols() == sum.n_outputs()) && all_finite(polynomial),
          "an interpolator's chart, points and polynomial must belong together");
  return degree;
}

// Calls `use(first row, rows, mapped rows)` on blocks whose results, of `width` each, take little memory.
template <class Use>
void for_each_block(const Formula& formula, const Table& X, Index width, Executor& executor, Use use) {
  require(X.cols() == formula.n_features(), "x has ", X.cols(), " coordinates, but y has ",
          formula.n_features());
  require_finite(X, "x", executor);
  const Index step = (1 << 20) / width + kMaxLanes;
  for (Index first = 0; first < X.rows(); first += step) {
    const Table rows = X.row_range(first, std::min(step, X.rows() - first));
    use(first, rows, formula.chart().map(rows));
  }
}

// The coefficients of the polynomials' derivatives: monomials × (k · axes).
Matrix<double> differentiated(const Formula& formula) {
  const Matrix<double>& coefficients = formula.polynomial();
  const Index n_axes = formula.chart().rank();
  const Monomials monomials(n_axes, formula.degree());
  Matrix<double> slopes(monomials.size(), formula.n_outputs() * n_axes);
  std::vector<std::vector<Index>> factors(monomials.size());
  std::map<std::vector<Index>, Index> positions{{{}, 0}};
  for (Index i = 1; i < monomials.size(); ++i) {
    factors[i] = factors[monomials[i].parent];
    factors[i].push_back(monomials[i].feature);
    positions[factors[i]] = i;
    for (Index dropped = 0; dropped < std::ssize(factors[i]); ++dropped) {
      std::vector<Index> rest = factors[i];
      const Index axis = rest[dropped];
      rest.erase(rest.begin() + dropped);
      for (Index o = 0; o < coefficients.cols(); ++o)
        slopes(positions.at(rest), o * n_axes + axis) +=
            coefficients(i, o) / formula.monomials().half()[axis];
    }
  }
  return slopes;
}

// Adds the curvature of the circles and the sphere, each times the gradient by its own axes.
void add_bends(const Chart& chart, const Table& rows, const Matrix<double>& slopes,
               Matrix<double>& hessians) {
  const Embedding& embedding = chart.embedding;
  const std::vector<Index> sources = embedding.sources();
  const Index d = rows.cols(), n_axes = std::ssize(sources), rank = chart.rank();
  std::vector<double> given(d), point(n_axes), gradient(n_axes);
  Matrix<double> jacobian(n_axes, d);
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index f = 0; f < d; ++f) given[f] = rows(i, f);
    embedding.embed(given, point, jacobian.view());
    for (Index o = 0; o < slopes.cols() / rank; ++o) {
      const View<double> hessian{&hessians(i, o * d * d), d, d};
      for (Index a = 0; a < n_axes; ++a) {
        gradient[a] = chart.factor.empty() ? slopes(i, o * rank + a) : 0;
        for (Index r = 0; r < chart.factor.rows(); ++r)
          gradient[a] += slopes(i, o * rank + r) * chart.factor(r, a);
        if (const double period = embedding.periods[sources[a]]; period > 0)
          hessian(sources[a], sources[a]) -=
              std::pow(2 * std::numbers::pi / period, 2) * point[a] * gradient[a];
      }
      if (!embedding.is_spherical) continue;
      constexpr double kRadian = std::numbers::pi / 180;
      const double across = gradient[0] * point[0] + gradient[1] * point[1];
      hessian(0, 0) -= kRadian * kRadian * across;
      hessian(1, 1) -= kRadian * kRadian * (across + gradient[2] * point[2]);
      hessian(1, 0) += kRadian * (gradient[1] * jacobian(0, 1) - gradient[0] * jacobian(1, 1));
    }
  }
}

}  // namespace

Formula::Formula(Chart chart, model::Model sum, int degree, Matrix<double> polynomial)
    : chart_(std::move(chart)),
      sum_(std::move(sum)),
      degree_(checked_degree(chart_, sum_, degree, polynomial)),
      polynomial_(std::move(polynomial)),
      monomials_(sum_.units().centers, degree) {}

template <class Q>
void Formula::predict(View<const Q> X, View<Q> out, Executor& executor) const {
  for_each_block(*this, X, chart_.rank() + n_outputs(), executor,
                 [&](Index first, const Table&, const Matrix<double>& z) {
                   Matrix<double> values(z.rows(), n_outputs());
                   sum_.predict<double>(z, values.view(), executor);
                   monomials_.add(z, polynomial_, values.view(), {}, executor);
                   copy(values.view(), out.row_range(first, z.rows()));
                 });
}

template <class Q>
void Formula::differentiate(View<const Q> X, View<Q> values, View<Q> gradients, Executor& executor) const {
  const Index k = n_outputs();
  for_each_block(
      *this, X, gradients.cols, executor, [&](Index first, const Table& rows, const Matrix<double>& z) {
        Matrix<double> own(z.rows(), k), slopes(z.rows(), k * z.cols()), pulled(z.rows(), gradients.cols);
        sum_.differentiate<double>(z, own.view(), slopes.view(), executor);
        monomials_.add(z, polynomial_, own.view(), slopes.view(), executor);
        chart_.pull_back(rows, slopes, pulled.view());
        copy(own.view(), values.row_range(first, z.rows()));
        copy(pulled.view(), gradients.row_range(first, z.rows()));
      });
}

template <class Q>
void write_hessians(const Formula& formula, View<const Q> X, View<Q> out, Executor& executor) {
  const Chart& chart = formula.chart();
  const Index k = formula.n_outputs(), d = formula.n_features(), r = chart.rank();
  const Matrix<double> derivative = differentiated(formula);
  for_each_block(formula, X, out.cols, executor,
                 [&](Index first, const Table& rows, const Matrix<double>& z) {
                   const Index n = z.rows();
                   Matrix<double> values(n, k), slopes(n, k * r), mapped(n, k * r * r), half(n, k * r * d),
                       whole(n, out.cols);
                   if (chart.embedding.is_curved())
                     formula.sum().differentiate<double>(z, values.view(), slopes.view(), executor);
                   model::write_hessians<double>(formula.sum(), z, mapped.view(), executor);
                   formula.monomials().add(z, derivative, slopes.view(), mapped.view(), executor);
                   chart.pull_back(rows, mapped, half.view());
                   chart.pull_back(rows, model::transposed_each(half, r, d), whole.view());
                   if (chart.embedding.is_curved()) add_bends(chart, rows, slopes, whole);
                   model::write_symmetric(whole, d, out.row_range(first, n));
                 });
}

template void Formula::predict(View<const float>, View<float>, Executor&) const;
template void Formula::predict(View<const double>, View<double>, Executor&) const;
template void Formula::differentiate(View<const float>, View<float>, View<float>, Executor&) const;
template void Formula::differentiate(View<const double>, View<double>, View<double>, Executor&) const;
template void write_hessians(const Formula&, View<const float>, View<float>, Executor&);
template void write_hessians(const Formula&, View<const double>, View<double>, Executor&);

}  // namespace rbfnet::interpolate
