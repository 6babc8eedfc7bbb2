#include "multipole/translation.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "linalg/product.hpp"

namespace rbfnet::multipole {
namespace {

constexpr int kMostNodes = 40, kAllBits = 51;

// c(k, a, b) for each k, in T_k((x − y)/2) = Σ c(k, a, b)·T_a(x)·T_b(y). It is 0 unless k − a − b is even and
// not negative.
const double* splits(int a, int b) {
  static const Matrix<double> table = [] {
    Matrix<double> c(kMostNodes * kMostNodes, kMostNodes);
    const auto at = [&](int k, int a, int b) -> double& { return c(a * kMostNodes + b, k); };
    at(0, 0, 0) = 1, at(1, 1, 0) = 0.5, at(1, 0, 1) = -0.5;
    for (int k = 1; k + 1 < kMostNodes; ++k)
      for (int a = 0; a <= k; ++a)
        for (int b = 0; a + b <= k; ++b) {
          const double half = at(k, a, b) / 2;
          at(k + 1, a + 1, b) += half, at(k + 1, std::abs(a - 1), b) += half;
          at(k + 1, a, b + 1) -= half, at(k + 1, a, std::abs(b - 1)) -= half;
          at(k + 1, a, b) -= at(k - 1, a, b);
        }
    return c;
  }();
  return &table(a * kMostNodes + b, 0);
}

// cos(kθ) at the Chebyshev node j of n. The angle is reduced in integers, which keeps every digit.
double chebyshev(int k, int j, int n) {
  return double(std::cos(std::numbers::pi_v<long double> * (k * (2 * j + 1) % (4 * n)) / (2 * n)));
}

// From the values at n nodes to the coefficients.
template <int kNodes>
const Matrix<double>& cosine_transform() {
  static const Matrix<double> transform = [] {
    Matrix<double> matrix(kNodes, kNodes);
    for (int k = 0; k < kNodes; ++k)
      for (int j = 0; j < kNodes; ++j) matrix(k, j) = chebyshev(k, j, kNodes) * (k ? 2 : 1) / kNodes;
    return matrix;
  }();
  return transform;
}

int degree_of_term(int n_axes, Index term) {
  int degree = 0;
  while (term_count(n_axes, degree) <= term) ++degree;
  return degree;
}

// Calls `use(a, b)` for each pair of degrees along one axis, which has only (0, 0) if it is absent.
template <class Use>
void for_each_split(bool is_present, int most_each, int most_both, Use use) {
  if (!is_present) most_each = 0;
  for (int a = 0; a <= std::min(most_each, most_both); ++a)
    for (int b = 0; b <= std::min(most_each, most_both - a); ++b) use(a, b);
}

std::vector<Symmetry> make_symmetries(int n_axes) {
  const int top = max_expansion_degree(n_axes);
  const auto term = [&](const Offset& degrees) {
    return term_count(n_axes, degrees[0] + degrees[1] + degrees[2] - 1) +
           term_slot(n_axes, degrees[1], degrees[2]);
  };
  std::vector<Symmetry> all(n_axes == 3 ? 48 : 24);
  Offset axes{0, 1, 2};
  do {
    for (int reflection = 0; reflection < 1 << n_axes; ++reflection)
      for (int c = 0; c <= (n_axes > 2 ? top : 0); ++c)
        for (int b = 0; b <= (n_axes > 1 ? top - c : 0); ++b)
          for (int a = 0; a + b + c <= top; ++a) {
            const Offset own{a, b, c};
            const int seen = term({own[axes[0]], own[axes[1]], own[axes[2]]});
            auto& [places, signs] = all[TranslationCache::symmetry_number(reflection, axes)];
            places[seen] = std::int16_t(term(own));
            signs[seen] = ((a & reflection) ^ (b & reflection >> 1) ^ (c & reflection >> 2)) & 1 ? -1 : 1;
          }
  } while (std::next_permutation(axes.begin(), axes.begin() + n_axes));
  return all;
}

const std::vector<Symmetry>& symmetries(int n_axes) {
  static const std::vector<Symmetry> tables[] = {make_symmetries(1), make_symmetries(2), make_symmetries(3)};
  return tables[n_axes - 1];
}

}  // namespace

KernelExpansion::KernelExpansion(const Radial& radial, int n_axes, double half, const Offset& offset,
                                 Executor& executor)
    : n_axes_(n_axes) {
  const Matrix<double>& transform = n_axes == 3 ? cosine_transform<24>() : cosine_transform<kMostNodes>();
  const int n = n_nodes_ = int(transform.rows());
  std::vector<double> squares{0};
  double gap_square = 0;
  for (int f = 0; f < n_axes; ++f) {
    const Index count = std::ssize(squares);
    squares.resize(count * n);
    for (int j = n - 1; j >= 0; --j) {
      const double square = std::pow(2 * half * (offset[f] + transform(1, j) * n / 2), 2);
      for (Index i = 0; i < count; ++i) squares[j * count + i] = squares[i] + square;
    }
    gap_square += std::pow(2 * half * std::max(offset[f] - 1, 0), 2);
  }
  const Index size = std::ssize(squares);
  squares.resize(round_up(size + 1, kMaxLanes), gap_square);
  radial.apply(squares);
  for (Index i = 0; i < size; ++i) largest_ = std::max(largest_, std::abs(squares[i]));

  // Each pass transforms the fastest axis and makes it the slowest.
  for (int f = 0; f < n_axes; ++f) {
    const View<const double> values{f ? coefficients_.data() : squares.data(), size / n, n};
    coefficients_ = linalg::multiply(transform, values.transposed(), executor);
  }
  // A narrow kernel may rise between the last nodes and the nearest corner.
  const double at_gap = std::abs(squares[size]), unseen = at_gap > 2 * largest_ ? at_gap : 0;
  largest_ = std::max(largest_, at_gap);
  lay_staircases(unseen);
}

// The size of the matrix's block for total degrees (a, b) is estimated as if there were one axis.
void KernelExpansion::lay_staircases(double unseen) {
  const int n = n_nodes_, top = max_expansion_degree(n_axes_);
  double shells[3 * kMostNodes] = {};  // the norm of the coefficients of each total degree, over `largest_`
  const double unit = largest_ > 0 ? 1 / largest_ : 0;
  for (Index row = 0; row < coefficients_.size() / n; ++row)
    for (int k = 0; k < n; ++k)
      shells[k + row % n + row / n] += std::pow(coefficients_.values()[row * n + k] * unit, 2);
  const double noise = std::ldexp(1, -kAllBits);
  for (double& shell : shells) shell = shell > noise * noise ? std::sqrt(shell) : 0;

  double blocks[kMostNodes + 1][kMostNodes + 1] = {};  // the largest from (a, b) on
  for (int a = n - 1; a >= 0; --a)
    for (int b = n - 1 - a; b >= 0; --b) {
      double size = 0;
      for (int k = a + b; k < n; k += 2) size += shells[k] * std::abs(splits(a, b)[k]);
      blocks[a][b] = std::max({size, blocks[a + 1][b], blocks[a][b + 1]});
    }
  const double lost = std::max({unseen * unit, shells[n - 1], shells[n], blocks[top + 1][0]});

  const Index lanes = kernels<double>().lanes;
  staircases_.resize(1);
  for (int bits = 1; bits <= kAllBits && lost <= std::ldexp(1, -bits); ++bits) {
    const double least = std::ldexp(1, -bits);
    const auto last_needed = [&](int a) {
      return int(std::ranges::count_if(blocks[a], [&](double size) { return size > least; })) - 1;
    };
    Staircase& stairs = staircases_.emplace_back();
    stairs.degree = last_needed(0);
    for (Index term = 0; term < term_count(n_axes_, stairs.degree); term += lanes) {
      stairs.depths.push_back(std::int16_t(term_count(n_axes_, last_needed(degree_of_term(n_axes_, term)))));
      stairs.work += lanes * (stairs.depths.back() + 8);
    }
  }
}

int KernelExpansion::bits(double magnitude) const {
  const double ratio = magnitude * largest_;
  return ratio < 1 ? 0 : std::min(std::ilogb(std::min(ratio, 0x1p60)) + 1, kAllBits);
}

// The degrees k of the third, the second and the first axis are split into (a, b) in turn.
Translation::Translation(const KernelExpansion& expansion, int bits) : bits_(bits) {
  const Staircase& stairs = expansion.staircase(bits);
  const int n_axes = expansion.n_axes_, n = expansion.n_nodes_;
  const Index lanes = kernels<double>().lanes, n_panels = std::ssize(stairs.depths);
  entries_.resize(lanes * std::accumulate(stairs.depths.begin(), stairs.depths.end(), Index{0}));
  int each = 0, both = 0;  // the highest degree on either side, and on the two together
  for (Index p = 0, first = 0; p < n_panels; first += lanes * stairs.depths[p++]) {
    panels_.push_back(&entries_[first]);
    const int degree = degree_of_term(n_axes, (p + 1) * lanes - 1);
    each = std::max(each, degree);
    both = std::max(both, degree + degree_of_term(n_axes, stairs.depths[p] - 1));
  }
  both = std::min(both, n - 1);
  int firsts[2 * kMostNodes];
  for (int degree = 0; degree < 2 * kMostNodes; ++degree) firsts[degree] = term_count(n_axes, degree - 1);

  // out ← Σₖ c(k, a, b) · in[k], for slices of this size.
  const auto contract = [&](const double* in, Index size, int a, int b, int n_slices, double* out) {
    std::fill_n(out, size, 0.0);
    for (int k = a + b; k < n_slices; k += 2) {
      const double share = splits(a, b)[k];
      for (Index i = 0; i < size; ++i) out[i] += share * in[k * size + i];
    }
  };
  const int n_lines = n_axes > 1 ? n : 1;
  double plane[kMostNodes * kMostNodes], line[kMostNodes];
  for_each_split(n_axes > 2, each, both, [&](int a3, int b3) {
    contract(expansion.coefficients_.data(), n_lines * n, a3, b3, n_axes > 2 ? n : 1, plane);
    for_each_split(n_axes > 1, each, both - a3 - b3, [&](int a2, int b2) {
      const int left = n - a3 - b3 - a2 - b2;  // total degrees stay below n
      contract(plane, n, a2, b2, std::min(n_lines, n - a3 - b3), line);
      const int row_slot = term_slot(n_axes, a2, a3), col_slot = term_slot(n_axes, b2, b3);
      for (int a1 = 0; a1 < left; ++a1) {
        const int row = firsts[a1 + a2 + a3] + row_slot;
        if (row >= n_panels * lanes) break;
        double* column = panels_[row / int(lanes)] + row % int(lanes);
        const int depth = stairs.depths[row / int(lanes)];
        for (int b1 = 0; a1 + b1 < left && firsts[b1 + b2 + b3] < depth; ++b1) {
          const double* shares = splits(a1, b1);
          double sum = 0;
          for (int k = a1 + b1; k < left; k += 2) sum += shares[k] * line[k];
          column[(firsts[b1 + b2 + b3] + col_slot) * lanes] = sum;
        }
      }
    });
  });
}

TranslationCache::TranslationCache(const Radial& radial, const Root& root)
    : radial_(radial), root_(root), symmetries_(symmetries(root.n_axes)) {}

double TranslationCache::scale(int level) const {
  return std::ldexp(1, int(growth(radial_.basis)) * (home(level) - level));
}

TranslationCache::Slot& TranslationCache::slot(int level, const Offset& offset) const {
  const std::lock_guard lock(mutex_);
  return slots_[{home(level), offset}];
}

const KernelExpansion& TranslationCache::expansion(int level, const Offset& offset) const {
  Slot& slot = this->slot(level, offset);
  const std::lock_guard lock(slot.mutex);
  Executor serial(1);  // which never asks for the GIL while the lock is held
  if (!slot.expansion)
    slot.expansion =
        std::make_unique<KernelExpansion>(radial_, root_.n_axes, root_.half(home(level)), offset, serial);
  return *slot.expansion;
}

std::shared_ptr<const Translation> TranslationCache::translation(int level, const Offset& offset,
                                                                 int bits) const {
  constexpr int kSpareBits = 2;  // so that the next sum seldom needs a new one
  const KernelExpansion& expansion = this->expansion(level, offset);
  Slot& slot = this->slot(level, offset);
  const std::lock_guard lock(slot.mutex);
  if (!slot.translation || slot.translation->bits() < bits)
    slot.translation =
        std::make_shared<Translation>(expansion, std::min(bits + kSpareBits, expansion.most_bits()));
  return slot.translation;
}

}  // namespace rbfnet::multipole
