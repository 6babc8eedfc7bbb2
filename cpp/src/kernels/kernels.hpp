// The SIMD kernels, as a table of functions chosen for this CPU.
//
// Kernels work on *panels*: row-major blocks exactly `lanes` wide, a few vectors' worth. A block of input
// rows is transposed into a panel (features × lanes), so that each lane follows one row through distance,
// basis and sum while centres and weights are broadcast to all lanes. A *tile* is a panel of results (centres
// × lanes). A stride argument is the step between a panel's rows, so that it can be a strip of a wider
// matrix; without one the panel is contiguous. Nothing has to be aligned, but aligned panels are faster.
#pragma once

#include "kernels/basis.hpp"
#include "kernels/gradient_kernels.hpp"
#include "kernels/stencil_kernels.hpp"
#include "runtime/view.hpp"

namespace rbfnet {

// Every instruction set's lane count, in either precision, divides this.
inline constexpr Index kMaxLanes = 48;

// 2⁻ᵘ is still a normal number.
template <class T>
inline constexpr T kLargestExponent = sizeof(T) == 4 ? 120 : 1000;

enum class Update { assign, add, subtract };

// Squared distances as one product: u[i][lane] = point_offsets[i] + lane_offsets[lane] + (points · panel).
template <class T>
struct Expansion {
  View<const T> points;
  const T* point_offsets;
  const T* panel;
  const T* lane_offsets;
  bool is_in_range = false;  // whether every u is known to be under kLargestExponent
};

// Squared distances by subtraction, which does not cancel.
template <class T>
struct Differences {
  View<const T> points;  // with contiguous rows
  const T* panel;
  // For each point in turn, by LocalMetric: a factor on the squared distance (none, scalar), a factor on each
  // difference (diagonal), or a square matrix that multiplies the differences (full).
  const T* factors;
  // Unless null, factors on each lane's squared distance that take their place (none and scalar only).
  const T* lane_factors = nullptr;
};

// A basis φ applied to `count` rows of a contiguous tile of arguments u.
template <class T>
struct BasisKernels {
  // tile ← φ(tile); and slopes ← dφ/du, unless null.
  void (*activate)(T* tile, Index count, T* slopes);
  // The same times a factor for each lane, which keeps the largest value seen so far from underflowing.
  // `nearest` carries the least argument from tile to tile, starting at the largest finite number;
  // sums over the earlier tiles must be multiplied by `rescale`.
  void (*activate_relative)(T* tile, Index count, T* slopes, T* nearest, T* rescale);
  // sums[lane] += Σᵢ weights[i] · φ(tile[i][lane])
  void (*activate_and_sum)(const T* tile, Index count, const T* weights, T* sums);
  // The same, and tile[i] ← weights[i] · dφ/du.
  void (*sum_and_weigh_slopes)(T* tile, Index count, const T* weights, T* sums);
  // `expand` and `activate_and_sum` in one pass. Null for the bases where it is no faster.
  void (*expand_and_sum)(const Expansion<T>& terms, const T* weights, T* sums);
};

// Some rows of a matrix whose rows are contiguous, in any order.
template <class T>
struct Selection {
  View<const T> matrix;
  const Index* rows;
  Index count;
};

// Points c as float32 offsets from an origin: `points` holds −2·scale·(c − origin), and `norms`
// ‖scale·(c − origin)‖². A squared distance u computed in this frame from a row z is within
// relative_error·u + origin_error·‖z‖² of the truth.
struct Frame {
  const double* origin;
  double scale;
  const float* scaled_origin;  // scale·origin if float32 holds both factors and that exactly, else null
  View<const float> points;
  const float* norms;
  float relative_error, origin_error;
};

// The outcome of a search, lane by lane, in the frame's units.
struct Ranking {
  std::int32_t nearest[kMaxLanes];
  float upper[kMaxLanes];  // the nearest point is no further than this,
  float lower[kMaxLanes];  // and every other at least this far
  float error[kMaxLanes];  // the absolute part of a squared distance's error
};

// The points that lie less than some reach away.
struct Neighborhood {
  Index count;
  float nearest;  // the least distance of any point
  float beyond;   // the least distance of a point outside
  float drift;    // the largest drift of a point inside
};

// Passes over selected rows x. They subtract in float64, so that an offset costs no digits.
template <class T>
struct SelectionKernels {
  // out[i] = ‖xᵢ − point‖²
  void (*distances)(const Selection<T>& x, const double* point, double* out);
  // sum += Σ weights[row] · (xᵢ − origin), with weights of 1 if null.
  void (*sum_offsets)(const Selection<T>& x, const double* weights, const double* origin, double* sum);
  // Row i of `out` = scale · (xᵢ − origin)
  void (*offsets)(const Selection<T>& x, const double* origin, double scale, float* out);
  // Searches a frame for up to one float32 panel of rows, and leaves all their squared distances in `tile`.
  // `scratch` is two panels.
  void (*rank)(const Selection<T>& x, const Frame& frame, float* scratch, float* tile, Ranking& ranking);
  // `count` is a multiple of kMaxLanes, and distances of FLT_MAX are left out.
  Neighborhood (*survey)(const float* distances, const float* drifts, Index count, float reach);
};

template <class T>
struct Kernels {
  Index lanes;

  // Copies between any layouts; a transposed view makes it a transposition.
  void (*copy)(View<const T> from, View<T> to);
  void (*widen)(View<const float> from, View<T> to);
  void (*narrow)(View<const T> from, View<float> to);

  // out ⟵ left · panel, for a panel of left.cols rows.
  void (*product)(const View<const T>& left, const T* panel, Index panel_stride, T* out, Index out_stride,
                  Update update);
  // Σ a[i] · b[i] over `count` panel rows.
  T (*dot)(const T* a, const T* b, Index count);

  // Subtracts origin[k] from row k and zeroes the lanes from `n_valid` on. Returns the largest
  // Σₖ (gauge[k] · panel[k][lane])² of any lane, or NaN if one of them is NaN.
  T (*center)(T* panel, Index count, Index n_valid, const T* origin, const T* gauge);
  // to[k][lane] = from[k][lane] · factors[k]
  void (*scale_rows)(const T* from, Index count, const T* factors, T* to);
  // panel[k][lane] *= factors[lane]
  void (*scale_lanes)(T* panel, Index count, const T* factors);
  // Appends to `count` rows z the quadratic terms that make a squared distance linear in the panel:
  // Σz² (none, scalar), each z² (diagonal), or each zₖzₗ with l ≤ k (full).
  void (*lift)(T* panel, Index count, LocalMetric local);

  void (*expand)(const Expansion<T>& terms, T* tile, Index tile_stride);
  // `scratch` is a panel of points.cols rows, needed only under a full local metric.
  void (*subtract)(const Differences<T>& terms, Norm norm, LocalMetric local, T* tile, Index tile_stride,
                   T* scratch);

  GradientKernels<T> gradients;
  BasisKernels<T> bases[kBasisCount];
  SelectionKernels<T> selection;
};

struct HessianKernels;
struct PeakKernels;
struct RmlpKernels;
struct ScatterKernels;
struct SpinKernels;

struct KernelSet {
  Kernels<float> float32;
  Kernels<double> float64;
  StencilKernels stencils;
  const HessianKernels* hessians;
  const RmlpKernels* rmlp;
  const SpinKernels* spins;
  const PeakKernels* peak;
  const ScatterKernels* scatter;
  void (*asinh)(double* values, Index count);  // in place, within 4 ε of max(1, |result|)
};

}  // namespace rbfnet
