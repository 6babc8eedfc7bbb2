#include "networks/hopfield/weights.hpp"

#include "runtime/host.hpp"

namespace rbfnet::hopfield {
namespace {

// Columns for one task. Many states keep a narrow piece of their sums in L2; a few stream wide pieces of
// rows.
constexpr Index kNarrowPiece = 5 * kMaxLanes, kWidePiece = 21 * kMaxLanes;

// out += states · right
template <class T>
void add_product(View<const T> states, View<const T> right, View<T> out, Executor& executor) {
  const Index piece = states.rows > 4 ? kNarrowPiece : kWidePiece;
  const StateProduct<T> product(states, right.rows);
  executor.for_each(
      ceil_div(right.cols, piece), product.work_per_element() * right.rows * right.cols,
      [&](Index task) { product.add(right, {0, right.rows}, Range{0, right.cols}.piece(task, piece), out); });
}

template <class T>
void clear(View<T> rows) {
  std::fill_n(rows.data, rows.rows * rows.cols, T(0));
}

template <class T>
T dot_rows(const T* a, const T* b, Index length) {
  return kernels<T>().dot(a, b, length / kernels<T>().lanes);
}

void summarize_one(const DenseWeights& weights, const double* state, double* sums, Executor& executor) {
  for (Index j = 0; j < weights.size; ++j) sums[j] = weights.bias[j] - weights.row_sums[j];
  executor.for_each(ceil_div(weights.width, kWidePiece), weights.work_per_state(), [&](Index task) {
    const Range cols = Range{0, weights.width}.piece(task, kWidePiece);
    const Index n_strips = cols.size() / weights.lanes;
    for (Index i = 0; i < weights.size; ++i)
      if (state[i] != -1)
        weights.spins->add_scaled(state[i] + 1, &weights.matrix(i, cols.begin), n_strips, sums + cols.begin);
  });
}

// With s = state + 1, stateᵀW state = sᵀWs − (2s − 1)ᵀ row_sums.
double energy_of_one(const DenseWeights& weights, const double* state, double* steps, Executor& executor) {
  for (Index j = 0; j < weights.size; ++j) steps[j] = state[j] + 1;
  std::vector<double> terms(weights.size);
  const auto dot = kernels<double>().dot;
  executor.for_each_range(weights.size, weights.size, [&](Index first, Index count) {
    for (Index i = first; i < first + count; ++i) {
      terms[i] = weights.row_sums[i] * (steps[i] - 0.5) - weights.bias[i] * state[i];
      if (steps[i] == 0) continue;
      // The strip that holds the diagonal meets each of its pairs twice.
      const Index strip = i / weights.lanes, own = strip * weights.lanes;
      const double* row = &weights.matrix(i, 0);
      terms[i] -= steps[i] * (dot(row, steps, strip) + dot(row + own, steps + own, 1) / 2);
    }
  });
  return std::reduce(terms.begin(), terms.end());
}

}  // namespace

void DenseWeights::summarize(View<const double> states, View<double> sums, Executor& executor) const {
  if (states.rows == 1) return summarize_one(*this, states.data, sums.data, executor);
  for (Index i = 0; i < sums.rows; ++i) std::ranges::copy(bias, &sums(i, 0));
  add_product(states, matrix.view(), sums, executor);
}

// The blocks above the diagonal stand for those below it too, which halves the work.
void DenseWeights::energies(View<const double> states, View<double> scratch, double* out,
                            Executor& executor) const {
  if (states.rows == 1) {
    *out = energy_of_one(*this, states.data, scratch.data, executor);
    return;
  }
  const StateProduct<double> product(states, size);
  const Index side = round_up(ceil_div(size, 24), product.kStep), n_pieces = ceil_div(width, side);
  executor.for_each(n_pieces, product.work_per_element() * matrix.size() / 2, [&](Index task) {
    const Range cols = Range{0, width}.piece(n_pieces - 1 - task, side);
    for (Index i = 0; i < scratch.rows; ++i) std::fill_n(&scratch(i, cols.begin), cols.size(), 0.0);
    product.add(matrix, {cols.begin, std::min(cols.end, size)}, cols, scratch);
    for (Index i = 0; i < scratch.rows; ++i) {
      double* sums = &scratch(i, 0);
      for (Index j = cols.begin; j < cols.end; ++j) sums[j] = sums[j] / 2 + bias[j];
    }
    product.add(matrix, {0, cols.begin}, cols, scratch);
  });
  for (Index i = 0; i < states.rows; ++i) out[i] = -dot_rows(&states(i, 0), &scratch(i, 0), width);
}

SparseWeights::SparseWeights(const DenseWeights& dense, Executor& executor) : SparseWeights(dense.size) {
  const Index count = dense.matrix.size() - std::ranges::count(dense.matrix.values(), 0.0);
  require_memory(8.0 * dense.matrix.size() + 20.0 * count, "listing the weights", "use fewer units");
  units.reserve(count), values.reserve(count);
  bias = dense.bias, tolerances = dense.tolerances;
  executor.for_each(size, 0, [&](Index unit) {
    for (Index other = 0; other < size; ++other) append(unit, other, dense.matrix(unit, other));
    end_row(unit);
  });
}

void SparseWeights::append(Index unit, Index other, double weight) {
  if (weight == 0) return;
  units.push_back(std::int32_t(other)), values.push_back(weight);
  middles[unit] += other < unit;
}

void SparseWeights::end_row(Index unit) {
  middles[unit] += starts[unit];
  starts[unit + 1] = std::ssize(units);
}

void SparseWeights::summarize(View<const double> states, View<double> sums, Executor& executor) const {
  for (Index i = 0; i < states.rows; ++i)
    executor.for_each_range(size, work_per_state() / size, [&](Index first, Index count) {
      for (Index unit = first; unit < first + count; ++unit)
        sums(i, unit) = field(unit, starts[unit + 1], &states(i, 0));
    });
}

// Each pair of units is counted once, in the later one's row.
void SparseWeights::energies(View<const double> states, View<double>, double* out, Executor& executor) const {
  const Links<double> earlier{starts.data(), middles.data(), units.data(), values.data(), bias.data()};
  const Index step = Executor::items_per_task(size, work_per_state() / size);
  Matrix<double> panel(states.rows > 1 ? size : 0, lanes), sums(ceil_div(size, step), lanes);
  for (Index first = 0; first < states.rows; first += lanes) {
    const Index count = std::min(lanes, states.rows - first);
    const View<const double> some = states.row_range(first, count).col_range(0, size);
    if (count > 1) copy(some.transposed(), panel.view().col_range(0, count));
    executor.for_each(sums.rows(), work_per_state(), [&](Index task) {
      const auto [begin, end] = Range{0, size}.piece(task, step);
      if (count > 1) return spins->align(earlier, begin, end, panel.data(), &sums(task, 0));
      double sum = 0;
      for (Index unit = begin; unit < end; ++unit)
        sum += some.data[unit] * field(unit, middles[unit], some.data);
      sums(task, 0) = sum;
    });
    std::fill_n(out + first, count, 0.0);
    for (Index task = 0; task < sums.rows(); ++task)
      for (Index lane = 0; lane < count; ++lane) out[first + lane] -= sums(task, lane);
    clear(sums.view());
  }
}

template <class T>
PatternWeights<T>::PatternWeights(const Table& rows, double scale, Executor& executor)
    : WeightsBase<T>(rows.cols(), rows.rows()),
      scale(scale),
      by_pattern(rows.rows(), rows.cols()),
      by_unit(this->size, this->width),
      within_strip(this->size, this->lanes) {
  const Index rank = rows.rows(), lanes = this->lanes;
  executor.for_each_range(
      ceil_div(this->size, lanes), 2.0 * rank * lanes * lanes, [&](Index first, Index count) {
        for (Index strip = first; strip < first + count; ++strip) {
          const Range own = Range{0, this->size}.piece(strip, lanes);
          const View<T> panel = by_pattern.strip_view(own.begin, {0, rank}, own.end);
          const View<T> transposed = part(by_unit.view(), own, {0, rank});
          rows.visit([&](auto view) { copy(view.col_range(own.begin, own.size()), panel); });
          copy(panel.transposed(), transposed);
          kernels<T>().product(transposed, panel.data, lanes, &within_strip(own.begin, 0), lanes,
                               Update::assign);
          for (Index unit = own.begin; unit < own.end; ++unit)
            this->self[unit] = within_strip(unit, unit - own.begin);
        }
      });
}

template <class T>
void PatternWeights<T>::summarize(View<const T> states, View<T> sums, Executor& executor) const {
  clear(sums);
  add_product(states, by_unit.view(), sums, executor);
}

template <class T>
View<T> PatternWeights<T>::fields(View<T> sums, Index first, T* tile) const {
  const Index lanes = this->lanes;
  kernels<T>().product(sums.col_range(0, by_pattern.rows()), by_pattern.strip(first), lanes, tile, lanes,
                       Update::assign);
  return {tile, sums.rows, lanes};
}

template <class T>
void PatternWeights<T>::energies(View<const T> states, View<T> scratch, double* out,
                                 Executor& executor) const {
  summarize(states, scratch, executor);
  const double trace = std::reduce(this->self.begin(), this->self.end(), 0.0);
  for (Index i = 0; i < states.rows; ++i) {
    const T *state = &states(i, 0), *overlaps = &scratch(i, 0);
    double sum = trace - std::transform_reduce(overlaps, overlaps + by_pattern.rows(), 0.0, std::plus(),
                                               [](double overlap) { return overlap * overlap; });
    if (dot_rows(state, state, states.cols) < this->size)
      for (Index j = 0; j < this->size; ++j) sum -= state[j] == 0 ? this->self[j] : 0;
    out[i] = sum * scale / 2;
  }
}

template <class T>
DenseWeights PatternWeights<T>::expand(Executor& executor) const {
  const Index n = this->size, lanes = this->lanes;
  // Every caller goes on to copy it.
  require_memory(16.0 * n * n, "the matrix of weights", "recall and energy work without it");
  DenseWeights dense(n);
  executor.for_each(ceil_div(n, lanes), n * work_per_state(), [&](Index task) {
    const Range own = Range{0, n}.piece(task, lanes);
    Matrix<T> strip(n, lanes);
    kernels<T>().product(by_unit.view().col_range(0, by_pattern.rows()), by_pattern.strip(own.begin), lanes,
                         strip.data(), lanes, Update::assign);
    for (Index unit = own.begin; unit < own.end; ++unit) {
      const std::span row = dense.matrix.row(unit);
      for (Index other = 0; other < n; ++other)
        row[other] = other == unit ? 0 : scale * strip(other, unit - own.begin);
      dense.row_sums[unit] = std::reduce(row.begin(), row.end());
      dense.tolerances[unit] = scale * this->tolerances[unit];
    }
  });

  return dense;
}

template struct PatternWeights<float>;
template struct PatternWeights<double>;

}  // namespace rbfnet::hopfield
