// The kernels for one instruction set. The table is this file's only external symbol.
#include "kernels/simd/backward.hpp"
#include "kernels/simd/bases.hpp"
#include "kernels/simd/distance.hpp"
#include "kernels/simd/hessian.hpp"
#include "kernels/simd/panel.hpp"
#include "kernels/simd/peak.hpp"
#include "kernels/simd/rmlp.hpp"
#include "kernels/simd/scatter.hpp"
#include "kernels/simd/selection.hpp"
#include "kernels/simd/spins.hpp"
#include "kernels/simd/stencil.hpp"
#include "kernels/simd/training.hpp"
#include "kernels/simd/warp.hpp"

namespace rbfnet {
namespace {

template <class T, int... B>
constexpr Kernels<T> make_kernels(std::integer_sequence<int, B...>) {
  return {
      .lanes = kLanes<T>,
      .copy = copy<T, T>,
      .widen = copy<float, T>,
      .narrow = copy<T, float>,
      .product = product<T>,
      .dot = dot<T>,
      .center = center<T>,
      .scale_rows = scale_rows<T>,
      .scale_lanes = scale_lanes<T>,
      .lift = lift<T>,
      .expand = expand<T>,
      .subtract = subtract<T>,
      .gradients = {backward<T>, unlift<T>, multiply<T>, add<T>, make_factors<T>, unmake_factors<T>,
                    expand_units<T>, contract_units<T>, adam<T>},
      .bases = {{activate<Basis(B), T>, activate_relative<Basis(B), T>, activate_and_sum<Basis(B), T>,
                 sum_and_weigh_slopes<Basis(B), T>, fused_sum<Basis(B), T>()}...},
      .selection = {distances_to_point<T>, sum_offsets<T>, scaled_offsets<T>, rank<T>, survey},
  };
}

constexpr auto kEveryBasis = std::make_integer_sequence<int, kBasisCount>{};

}  // namespace

extern constinit const KernelSet RBFNET_KERNEL_SET = {make_kernels<float>(kEveryBasis),
                                                      make_kernels<double>(kEveryBasis),
                                                      {pair_squares, orthonormalize, solve_saddles},
                                                      &kHessianKernels,
                                                      &kRmlpKernels,
                                                      &kSpinKernels,
                                                      &kPeakKernels,
                                                      &kScatterKernels,
                                                      inverse_sinh};

}  // namespace rbfnet
