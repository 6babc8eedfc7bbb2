// Passes over rows scattered through a matrix, and the search for their nearest points.
#pragma once

#include <cfloat>

#include "kernels/simd/distance.hpp"
#include "kernels/simd/panel.hpp"

namespace rbfnet {
namespace {

// Calls body(i, row, cols) for each selected row. Short rows get their length as a constant, since a loop
// over it would cost more than their arithmetic.
template <bool Prefetch = true, Index Cols = 1, class T, class Body>
RBFNET_INLINE void for_each_row(const Selection<T> x, Body body) {
  constexpr Index kLongestFixed = 8, kAhead = 24, kLine = 64 / sizeof(T);
  if constexpr (Cols <= kLongestFixed)
    if (x.matrix.cols != Cols) return for_each_row<Prefetch, Cols + 1>(x, body);
  const Index cols = Cols <= kLongestFixed ? Cols : x.matrix.cols;
  const auto row = [&](Index i) { return x.matrix.data + x.rows[i] * x.matrix.row_stride; };
  for (Index i = 0, fetched = 0; i < x.count; ++i) {
    for (; Prefetch && fetched < x.count && fetched <= i + kAhead; ++fetched) {
      for (Index k = 0; k < cols && k < 8 * kLine; k += kLine) __builtin_prefetch(row(fetched) + k);
      __builtin_prefetch(row(fetched) + cols - 1);
    }
    body(i, row(i), cols);
  }
}

template <class T>
RBFNET_INLINE Vector<double> load_widened(const T* from) {
  double values[Vector<double>::size];
  for (std::size_t k = 0; k < Vector<double>::size; ++k) values[k] = from[k];
  return Vector<double>::load_unaligned(values);
}

template <class T>
[[gnu::flatten]] void distances_to_point(const Selection<T>& x, const double* point, double* out) {
  constexpr Index kSize = Vector<double>::size;
  for_each_row(x, [=](Index i, const T* row, Index cols) {
    double total = 0;
    Index k = 0;
    if (cols >= 2 * kSize) {
      Vector<double> sums[2] = {0.0, 0.0};
      for (; k + 2 * kSize <= cols; k += 2 * kSize)
        unrolled<2>([&](int v) {
          const auto offset = load_widened(row + k + v * kSize) - load_widened(point + k + v * kSize);
          sums[v] = xsimd::fma(offset, offset, sums[v]);
        });
      total = xsimd::reduce_add(sums[0] + sums[1]);
    }
    for (; k < cols; ++k) total += (row[k] - point[k]) * (row[k] - point[k]);
    out[i] = total;
  });
}

template <class T>
[[gnu::flatten]] void sum_offsets(const Selection<T>& x, const double* weights,
                                  const double* __restrict origin, double* __restrict sum) {
  for_each_row(x, [=, rows = x.rows](Index i, const T* row, Index cols) {
    const double weight = weights ? weights[rows[i]] : 1;
    for (Index k = 0; k < cols; ++k) sum[k] += weight * (row[k] - origin[k]);
  });
}

template <class T>
[[gnu::flatten]] void scaled_offsets(const Selection<T>& x, const double* __restrict origin, double scale,
                                     float* __restrict out) {
  for_each_row(x, [=](Index i, const T* row, Index cols) {
    for (Index k = 0; k < cols; ++k) out[i * cols + k] = float(scale * (row[k] - origin[k]));
  });
}

// The two least values of each lane, and where the least came. A value's last bits are replaced by its
// position in a batch, and values are compared as integers, which leaves the multipliers free.
class LeastTwo {
 public:
  static constexpr int kBatch = 256;

  RBFNET_INLINE LeastTwo() {
    unrolled<kVectors>([&](int v) {
      least_[v] = second_[v] = earlier_[v] = xsimd::bitwise_cast<std::int32_t>(Vector<float>(FLT_MAX));
      batch_[v] = 0;
    });
  }

  RBFNET_INLINE void add(Index position, Lanes<float> values) {
    unrolled<kVectors>([&](int v) {
      const Integers key =
          (xsimd::bitwise_cast<std::int32_t>(values.vectors[v]) & Integers(-kBatch)) | Integers(position);
      second_[v] = xsimd::min(second_[v], xsimd::max(least_[v], key));
      least_[v] = xsimd::min(least_[v], key);
    });
  }

  RBFNET_INLINE void end_batch(Index first) {
    unrolled<kVectors>([&](int v) {
      batch_[v] = xsimd::select(least_[v] < earlier_[v], Integers(first), batch_[v]);
      earlier_[v] = least_[v];
    });
  }

  RBFNET_INLINE Lanes<float> least() const { return as_floats(least_); }
  RBFNET_INLINE Lanes<float> second() const { return as_floats(second_); }
  RBFNET_INLINE void store_positions(std::int32_t* to) const {
    unrolled<kVectors>([&](int v) {
      (batch_[v] | (least_[v] & Integers(kBatch - 1))).store_unaligned(to + v * Integers::size);
    });
  }

 private:
  using Integers = Vector<std::int32_t>;

  RBFNET_INLINE static Lanes<float> as_floats(const Integers* keys) {
    Lanes<float> result;
    unrolled<kVectors>([&](int v) { result.vectors[v] = xsimd::bitwise_cast<float>(keys[v]); });
    return result;
  }

  Integers least_[kVectors], second_[kVectors], earlier_[kVectors], batch_[kVectors];
};

// Float32 rows go straight from the matrix through a transposition. The last square overlaps the one before.
RBFNET_INLINE void gather_transposing(const Selection<float> x, const Frame& frame, float* panel) {
  constexpr Index kSide = Vector<float>::size;
  const Index depth = x.matrix.cols;
  const Vector<float> scale(float(frame.scale));
  for (Index first = 0; first < x.count; first += kSide) {
    const float* rows[kSide];
    unrolled<kSide>([&](int i) { rows[i] = &x.matrix(x.rows[first + i < x.count ? first + i : first], 0); });
    for (Index col = 0; col < depth; col += kSide) {
      const Index k = col + kSide < depth ? col : depth - kSide;
      const auto origin = Vector<float>::load_unaligned(frame.scaled_origin + k);
      Vector<float> square[kSide];
      unrolled<kSide>(
          [&](int i) { square[i] = xsimd::fms(Vector<float>::load_unaligned(rows[i] + k), scale, origin); });
      transpose<float>(square);
      unrolled<kSide>([&](int i) { square[i].store_unaligned(panel + (k + i) * kLanes<float> + first); });
    }
  }
}

// Lanes without a row hold leftovers.
template <class T>
RBFNET_INLINE void gather_panel(const Selection<T>& x, const Frame& frame, float* panel, float* scratch) {
  constexpr Index kWidth = kLanes<float>;
  const Index depth = x.matrix.cols;
  if (depth >= Index(Vector<float>::size)) {
    if constexpr (std::is_same_v<T, float>)
      if (frame.scaled_origin) return gather_transposing(x, frame, panel);
    scaled_offsets(x, frame.origin, frame.scale, scratch);
    return copy_transposing<float>({scratch, depth, kWidth, 1, depth}, {panel, depth, kWidth});
  }
  for_each_row<false>(x, [=, origin = frame.origin, scale = frame.scale](Index i, const T* row, Index cols) {
    for (Index k = 0; k < cols; ++k) panel[k * kWidth + i] = float(scale * (row[k] - origin[k]));
  });
}

[[gnu::flatten, gnu::noinline]] void rank_panel(const float* panel, const Frame& frame, float* tile,
                                                Ranking& ranking) {
  constexpr Index kBatch = LeastTwo::kBatch;
  Lanes<float> length = 0;
  for (Index k = 0; k < frame.points.cols; ++k) length = fma(load_row(panel, k), load_row(panel, k), length);
  float lengths[kLanes<float>];
  length.store(lengths);

  LeastTwo found;
  for (Index first = 0; first < frame.points.rows; first += kBatch) {
    const Index count = frame.points.rows - first < kBatch ? frame.points.rows - first : kBatch;
    float* batch = tile + first * kLanes<float>;
    sweep_expansion(
        Expansion<float>{frame.points.row_range(first, count), frame.norms + first, panel, lengths},
        [=](Index i, Lanes<float> u) { store_row(u, batch, i); });
    for (Index i = 0; i < count; ++i) found.add(i, load_row(batch, i));
    found.end_batch(first);
  }

  constexpr float kUnderflow = 0x1p-100f;
  const auto error = fma(Lanes<float>::load(lengths), frame.origin_error, kUnderflow);
  error.store(ranking.error);
  found.store_positions(ranking.nearest);
  sqrt(fma(abs(found.least()), 1 + frame.relative_error, error)).store(ranking.upper);
  sqrt(max(found.second() * (1 - frame.relative_error) - error, 0)).store(ranking.lower);
}

template <class T>
[[gnu::flatten]] void rank(const Selection<T>& x, const Frame& frame, float* scratch, float* tile,
                           Ranking& ranking) {
  gather_panel(x, frame, scratch, scratch + x.matrix.cols * kLanes<float>);
  rank_panel(scratch, frame, tile, ranking);
}

Neighborhood survey(const float* distances, const float* drifts, Index count, float reach) {
  Lanes<float> inside = 0, nearest = FLT_MAX, beyond = FLT_MAX, drift = 0;
  reach = reach < FLT_MAX ? reach : FLT_MAX;
  for (Index i = 0; i < count; i += kLanes<float>) {
    const auto distance = Lanes<float>::load(distances + i);
    inside = inside + if_less(distance, reach, 1);
    nearest = min(nearest, distance);
    beyond = min(beyond, max(distance, if_less(distance, reach, FLT_MAX)));
    drift = max(drift, if_less(distance, reach, Lanes<float>::load(drifts + i)));
  }
  return {Index(inside.sum()), -(0 - nearest).largest(), -(0 - beyond).largest(), drift.largest()};
}

}  // namespace
}  // namespace rbfnet
