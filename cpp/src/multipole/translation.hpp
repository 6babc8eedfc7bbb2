// The multipole-to-local translation: from the Chebyshev moments of one cube's weights to the Chebyshev
// coefficients of their sum on another cube of the same size.
//
// The kernel depends on x − y alone, so it is expanded once, on the cube of those differences, and the matrix
// follows from the identity T_k((x − y)/2) = Σ c(k, a, b)·T_a(x)·T_b(y). Its entries fall off quickly with
// both degrees, so a precision needs only a staircase in its top left corner.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "multipole/cube_tree.hpp"
#include "multipole/radial.hpp"

namespace rbfnet::multipole {

// From one cube to another along each axis, in sides. Reflections and exchanges of axes only change the signs
// and the order of the terms, so they bring every offset to one that is not negative and descends.
using Offset = std::array<int, kMaxAxes>;

// The part of a matrix that some precision needs.
struct Staircase {
  int degree = -1;                   // the highest on either side, or −1 if nothing is needed
  std::vector<std::int16_t> depths;  // for each panel of coefficients, how many moments
  double work = 0;                   // in multiply-adds
};

// The kernel's expansion, which tells what a precision costs before any matrix is made.
class KernelExpansion {
 public:
  KernelExpansion(const Radial& radial, int n_axes, double half, const Offset& offset, Executor& executor);

  // How many bits keep the error under 1 for moments of this magnitude, or all that float64 has.
  int bits(double magnitude) const;
  // Beyond these the expansion has not converged, as where the kernel is narrow or its support ends.
  int most_bits() const { return std::ssize(staircases_) - 1; }
  const Staircase& staircase(int bits) const { return staircases_[bits]; }

 private:
  friend class Translation;

  void lay_staircases(double unseen);

  int n_axes_, n_nodes_;
  double largest_ = 0;           // value of the kernel
  Matrix<double> coefficients_;  // a row for each degree in the last two axes
  std::vector<Staircase> staircases_;
};

// The matrix, for up to some number of bits. Its entries do not depend on that number.
class Translation {
 public:
  Translation(const KernelExpansion& expansion, int bits);

  int bits() const { return bits_; }
  const double* const* panels() const { return panels_.data(); }

 private:
  int bits_;
  Buffer<double> entries_;
  std::vector<double*> panels_;
};

// Both are made when first needed, and kept for later sums. It is safe to share between threads.
class TranslationCache {
 public:
  TranslationCache(const Radial& radial, const Root& root);

  // A power of r needs only one set for all levels, times this.
  double scale(int level) const;
  const KernelExpansion& expansion(int level, const Offset& offset) const;
  std::shared_ptr<const Translation> translation(int level, const Offset& offset, int bits) const;
  // The bits of `reflection` are the axes that are turned round. Then axis f is taken from `axes[f]`.
  static int symmetry_number(int reflection, const Offset& axes) {
    return reflection + 8 * (2 * axes[0] + (axes[1] > axes[2]));
  }
  const Symmetry& symmetry(int number) const { return symmetries_[number]; }

 private:
  struct Slot {
    std::mutex mutex;
    std::unique_ptr<const KernelExpansion> expansion;
    std::shared_ptr<const Translation> translation;
  };
  int home(int level) const { return traits(radial_.basis).is_scale_free ? Root::kOuterLevels : level; }
  Slot& slot(int level, const Offset& offset) const;

  Radial radial_;
  Root root_;
  const std::vector<Symmetry>& symmetries_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<int, Offset>, Slot> slots_;
};

}  // namespace rbfnet::multipole
