// A global interpolant in closed form: a sum of kernels and a polynomial, behind a chart. It holds no values
// and no solver, and always sums directly. The C API runs it, and it gives the second derivatives.
#pragma once

#include "interpolate/chart.hpp"
#include "interpolate/polynomials.hpp"
#include "model/model.hpp"

namespace rbfnet::interpolate {

class Formula {
 public:
  // `sum` takes mapped coordinates. Rejects parts that do not fit together.
  Formula(Chart chart, model::Model sum, int degree, Matrix<double> polynomial);

  const Chart& chart() const { return chart_; }
  const model::Model& sum() const { return sum_; }
  int degree() const { return degree_; }
  const Polynomials& monomials() const { return monomials_; }
  const Matrix<double>& polynomial() const { return polynomial_; }  // monomials × k

  // The rest are as in Model.
  const model::Units& units() const { return sum_.units(); }
  Index n_features() const { return chart_.embedding.n_given(); }
  Index n_outputs() const { return sum_.n_outputs(); }
  template <class Q>
  void predict(View<const Q> X, View<Q> out, Executor& executor) const;
  template <class Q>
  void differentiate(View<const Q> X, View<Q> values, View<Q> gradients, Executor& executor) const;

 private:
  Chart chart_;
  model::Model sum_;
  int degree_;
  Matrix<double> polynomial_;
  Polynomials monomials_;
};

// out is n × (k · d · d).
template <class Q>
void write_hessians(const Formula& formula, View<const Q> X, View<Q> out, Executor& executor);

}  // namespace rbfnet::interpolate
