// Kernels for derivatives: of a network's outputs by its inputs, and of a loss by its parameters.
#pragma once

#include "kernels/basis.hpp"
#include "runtime/view.hpp"

namespace rbfnet {

template <class T>
struct Differences;

// One panel of units under training, with a unit in each lane. A unit measures u = ‖F(z − c)‖², where F is
// eˢ (scalar), diag(eˢ⁺ᶿ) (diagonal) or eˢ(I + Θ) (full). The same layout holds the derivatives.
template <class T>
struct UnitPanel {
  T* centers;  // c: `rank` rows
  T* factors;  // F: 1, rank or rank² rows
};

template <class T>
struct AdamStep {
  T rate;  // with the bias corrections folded in
  T beta1, beta2, epsilon;
  T decay;  // the share of the way back to the anchor
};

template <class T>
struct GradientKernels {
  // Given `slopes` ∂E/∂u for a tile, adds ∂E/∂z to the panel `by_rows`. Unless they are null, also adds ∂E/∂c
  // and ∂E/∂F to `grad_points`, which is laid out as `terms` (diagonal and full metrics only). `scratch` is
  // two panels.
  void (*backward)(const Differences<T>& terms, Norm norm, LocalMetric local, const T* slopes, T* by_rows,
                   UnitPanel<T> grad_points, T* scratch);
  // Folds derivatives by the terms that `lift` appended into those by the first `count` rows.
  void (*unlift)(const T* panel, T* derivatives, Index count, LocalMetric local);
  // a ← a ∘ b, over `count` panel rows
  void (*multiply)(T* a, const T* b, Index count);
  // a ← a + b
  void (*add)(T* a, const T* b, Index count);

  // F from a row of s followed by the rows of θ or Θ, and the chain rule back.
  void (*make_factors)(const T* shape, Index rank, LocalMetric local, T* factors);
  void (*unmake_factors)(const T* shape, const T* factors, const T* grad_factors, Index rank,
                         LocalMetric local, T* grad_shape);
  // The coefficients of the terms that `lift` makes and then of 1, and the chain rule back, which overwrites
  // `grad_coefficients`.
  void (*expand_units)(UnitPanel<const T> units, Index rank, LocalMetric local, T* coefficients);
  void (*contract_units)(UnitPanel<const T> units, const T* coefficients, T* grad_coefficients, Index rank,
                         LocalMetric local, UnitPanel<T> grad_units);

  // `count` panel rows of parameters, their two moments and their anchors.
  void (*adam)(const AdamStep<T>& step, Index count, const T* gradient, const T* anchors, T* first, T* second,
               T* values);
};

}  // namespace rbfnet
