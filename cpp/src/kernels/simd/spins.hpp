// The updates of a Hopfield network's units.
#pragma once

#include "kernels/simd/lanes.hpp"
#include "kernels/spin_kernels.hpp"

namespace rbfnet {
namespace {

template <class T>
RBFNET_INLINE std::uint64_t unequal_lanes(Lanes<T> a, Lanes<T> b) {
  std::uint64_t bits = 0;
  unrolled<kVectors>([&](int v) { bits |= (a.vectors[v] != b.vectors[v]).mask() << (v * Vector<T>::size); });
  return bits;
}

template <class T>
std::uint64_t respond_to_fields(const T* fields, const T* self, const T* tolerances, const T* states,
                                T* targets) {
  const auto state = Lanes<T>::load(states);
  const auto target = Lanes<T>::map(
      [](Vector<T> field, Vector<T> tolerance, Vector<T> state) {
        return xsimd::select(xsimd::abs(field) > tolerance, xsimd::copysign(Vector<T>(1), field), state);
      },
      Lanes<T>::load(fields) - Lanes<T>::load(self) * state, Lanes<T>::load(tolerances), state);
  target.store(targets);
  return unequal_lanes(target, state);
}

template <class T>
Index list_differences(const T* a, const T* b, Index count, std::int32_t* places) {
  Index found = 0;
  for (Index i = 0; i < count; ++i)
    for (auto bits = unequal_lanes(load_row(a, i), load_row(b, i)); bits; bits &= bits - 1)
      places[found++] = std::int32_t(i * kLanes<T> + __builtin_ctzll(bits));
  return found;
}

template <class T>
void add_scaled(T factor, const T* values, Index count, T* sums) {
  for (Index i = 0; i < count; ++i) store_row(fma(factor, load_row(values, i), load_row(sums, i)), sums, i);
}

template <class T>
Index count_spins(const T* values, Index count, T also) {
  constexpr Index kSize = Vector<T>::size;
  Index found = 0, i = 0;
  for (; i + kSize <= count; i += kSize) {
    const auto value = Vector<T>::load_unaligned(values + i);
    found += xsimd::count((xsimd::abs(value) == Vector<T>(1)) | (value == Vector<T>(also)));
  }
  for (; i < count; ++i) found += (values[i] == 1) | (values[i] == -1) | (values[i] == also);
  return found;
}

template <class T>
Index pack_signs(const View<const T>& states, std::uint32_t* signs) {
  Index n_known = 0;
  for (Index i = 0; i < states.rows; ++i) {
    for (Index first = 0; first < states.cols; first += kSignsPerWord) {
      std::uint32_t word = 0, known = 0;
      unrolled<kSignsPerWord / Vector<T>::size>([&](int v) {
        const Index bit = v * Vector<T>::size;
        if (first + bit >= states.cols) return;
        const auto value = Vector<T>::load_unaligned(states.data + i * states.row_stride + first + bit);
        word |= (value < Vector<T>(0)).mask() << bit, known |= (value != Vector<T>(0)).mask() << bit;
      });
      signs[first / kSignsPerWord * states.rows + i] = word;
      n_known += __builtin_popcount(known);
    }
  }
  return n_known;
}

// For each four of a word's units, the sums of their rows under all 16 choices of sign.
template <class T>
struct SignTables {
  static constexpr int kGroups = kSignsPerWord / 4;

  RBFNET_INLINE void fill(const View<const T>& right, Index first_row, Index col) {
    for (int group = 0; group < kGroups; ++group) {
      Vector<T> pairs[2][4];
      unrolled<kVectors>([&](int v) {
        const auto row = [&](int k) {
          const Index index = first_row + 4 * group + k;
          return index < right.rows ? Vector<T>::load_unaligned(&right.data[index * right.row_stride + col] +
                                                                v * Vector<T>::size)
                                    : Vector<T>(0);
        };
        unrolled<2>([&](int k) {
          const Vector<T> a = row(2 * k), b = row(2 * k + 1);
          pairs[k][0] = a + b, pairs[k][1] = b - a, pairs[k][2] = a - b, pairs[k][3] = -(a + b);
        });
        unrolled<16>([&](int code) { sums[v][group][code] = pairs[0][code % 4] + pairs[1][code / 4]; });
      });
    }
  }

  RBFNET_INLINE Lanes<T> look_up(std::size_t word) const {
    Lanes<T> total;
    unrolled<kGroups>([&](int group) {
      const std::size_t code = (word >> 4 * group) & 15;
      unrolled<kVectors>([&](int v) {
        total.vectors[v] = group == 0 ? sums[v][group][code] : total.vectors[v] + sums[v][group][code];
      });
    });
    return total;
  }

  Vector<T> sums[kVectors][kGroups][16];
};

template <class T>
[[gnu::flatten]] void add_signed(const std::uint32_t* signs, const View<const T>& shared_right,
                                 const View<T>& shared_out) {
  const View<const T> right = shared_right;
  const View<T> out = shared_out;
  SignTables<T> tables;
  for (Index row = 0; row < right.rows; row += kSignsPerWord, signs += out.rows) {
    for (Index col = 0; col < right.cols; col += kLanes<T>) {
      tables.fill(right, row, col);
      for (Index i = 0; i < out.rows; ++i) {
        // The next word's rows arrive meanwhile: they are too many for the prefetcher to follow.
        if (const Index next = row + kSignsPerWord + i; i < kSignsPerWord && next < right.rows)
          unrolled<kVectors>([&](int v) {
            __builtin_prefetch(right.data + next * right.row_stride + col + v * Vector<T>::size, 0, 2);
          });
        T* sums = out.data + i * out.row_stride + col;
        (tables.look_up(signs[i]) + Lanes<T>::load(sums)).store(sums);
      }
    }
  }
}

// Two sums halve the wait for each FMA's result.
template <class T>
RBFNET_INLINE Lanes<T> field_of(const Links<T>& links, Index unit, const T* panel) {
  const auto add = [&](Index k, Lanes<T> sum) {
    return fma(links.weights[k], load_row(panel, links.units[k]), sum);
  };
  Lanes<T> even = links.bias[unit], odd = 0;
  Index k = links.begins[unit];
  const Index end = links.ends[unit];
  for (; k + 1 < end; k += 2) even = add(k, even), odd = add(k + 1, odd);
  return (k < end ? add(k, even) : even) + odd;
}

// A flip costs 2 · state · field, and is taken if that is below the temperature times an exponential draw.
template <class T>
[[gnu::flatten]] void anneal_units(const Links<T>& shared_links, Index begin, Index end, Heat<T>& heat,
                                   T* panel) {
  const Links<T> links = shared_links;  // copies, which the stores cannot alias
  const T* draws = heat.draws;
  const T half_temperature = heat.temperature / 2;
  std::uint64_t generator = heat.generator;
  for (Index unit = begin; unit < end; ++unit) {
    generator = generator * 6364136223846793005u + 1442695040888963407u;  // Knuth's MMIX
    const auto allowance =
        Lanes<T>::load(draws + (generator >> (64 - Heat<T>::kTableBits))) * half_temperature;
    const Lanes<T> field = field_of(links, unit, panel), state = load_row(panel, unit);
    store_row(state - if_less(state * field, allowance, state + state), panel, unit);
  }
  heat.generator = generator;
}

template <class T>
[[gnu::flatten]] void align_units(const Links<T>& links, Index begin, Index end, const T* panel, T* sums) {
  Lanes<T> total = 0;
  for (Index unit = begin; unit < end; ++unit)
    total = fma(field_of(links, unit, panel), load_row(panel, unit), total);
  (Lanes<T>::load(sums) + total).store(sums);
}

template <class T>
constexpr SpinKernelsOf<T> kSpinKernelsOf = {respond_to_fields<T>, list_differences<T>, add_scaled<T>,
                                             count_spins<T>,       pack_signs<T>,       add_signed<T>,
                                             anneal_units<T>,      align_units<T>};

constexpr SpinKernels kSpinKernels = {kSpinKernelsOf<float>, kSpinKernelsOf<double>};

}  // namespace
}  // namespace rbfnet
