#include "networks/ftf/ftf.hpp"

#include "linalg/panels.hpp"
#include "runtime/errors.hpp"

namespace rbfnet::ftf {
namespace {

// The series may come from a file.
Series checked(Series series) {
  const auto& [centers, scales, probes, directions, curves, errors] = series;
  const Index width = probes.cols() + std::ssize(errors);
  require(probes.cols() > 0 && !errors.empty() && std::ssize(centers) == width &&
              std::ssize(scales) == width && directions.cols() == width &&
              directions.rows() == probes.rows() && std::ssize(curves) == probes.rows() &&
              probes.rows() <= width,
          "the parts of an FTF network must agree in their numbers of terms, inputs and outputs");
  require_finite(View<const double>{centers.data(), 1, width}, "centers");
  require_finite(View<const double>{scales.data(), 1, width}, "scales");
  require_finite(probes, "probes");
  require_finite(directions, "directions");
  return series;
}

}  // namespace

Network::Network(Series series, Executor& executor) : series_(checked(std::move(series))) {
  if (std::ranges::any_of(series_.curves, &Curve::is_table)) return;
  couplings_ = Matrix<double>(n_terms(), n_terms());
  executor.for_each_range(n_terms(), 8.0 * series_.probes.size(), [&](Index first, Index count) {
    for (Index t = first; t < first + count; ++t)
      for (Index u = 0; u < t; ++u) couplings_(t, u) = dot(series_.probes.row(t), series_.directions.row(u));
  });
}

// Fills the columns after the inputs with each term's K.
//
// Subtracting from x is linear, so PN is the probe's product with the original x, less the couplings to the
// earlier K, and most of the work is one matrix product. A table is so steep, though, that it returns a
// training row's target only if PN has the very bits that it had in training; so tables repeat those steps.
void Network::expand(const ColumnBlock& block, bool* flags) const {
  constexpr Index kGroup = 8;  // terms that take the earlier groups' K out in one product
  const Index d = n_inputs();
  const ColumnBlock terms = block.from(d);
  const auto apply_curve = [&](Index t) {
    if (flags) series_.curves[t].flag_foreign(terms.column(t), block.n_rows, flags);
    series_.curves[t].apply(terms.column(t), block.n_rows);
  };
  if (couplings_.empty()) {
    for (Index t = 0; t < n_terms(); ++t) {
      block.combine(series_.probes.view().row_range(t, 1), terms.from(t), Update::assign);
      apply_curve(t);
      terms.from(t).subtract_along(series_.directions.row(t).first(d), block);
    }
    return;
  }
  block.combine(series_.probes, terms, Update::assign);
  for (Index t = 0; t < n_terms(); ++t) {
    const Range group = Range{0, n_terms()}.piece(t / kGroup, kGroup);
    const Range to = t == group.begin ? group : Range{t, t + 1}, from{t == group.begin ? 0 : group.begin, t};
    if (t > 0)
      terms.from(from.begin).combine(part(couplings_.view(), to, from), terms.from(t), Update::subtract);
    apply_curve(t);
  }
}

// Calls `use(first row, block)`, from any thread. The block holds normalised inputs, and has room for the
// terms and outputs.
template <class Use>
void Network::for_each_block(const Table& X, Executor& executor, Use use) const {
  const Index n = X.rows(), d = n_inputs(), width = d + n_terms() + n_outputs();
  const Index height = std::min(ColumnBlock::height(width), round_up(n + 1, kMaxLanes));
  const double work_per_row = (n_terms() + 16.0) * (2 * width + (couplings_.empty() ? 256 : 32));
  const Index step = round_up(Executor::items_per_task(n, work_per_row), height);
  executor.run(ceil_div(n, step), n * work_per_row, [&](Executor::Tasks& tasks) {
    Scratch<double> scratch(width * height);
    while (const auto task = tasks.next()) {
      for (Index first = *task * step; first < std::min(n, (*task + 1) * step); first += height) {
        const Table rows = X.row_range(first, std::min(height, n - first));
        if (!all_finite(rows)) require_finite(X, "X");
        const ColumnBlock block{scratch.data(), rows.rows(), height};
        block.load(rows);
        block.normalize(std::span(series_.centers).first(d), series_.scales);
        use(first, block);
      }
    }
  });
}

template <class T>
void Network::predict(const Table& X, View<T> out, Executor& executor) const {
  const Index d = n_inputs(), k = n_outputs();
  for_each_block(X, executor, [&](Index first, const ColumnBlock& block) {
    const ColumnBlock terms = block.from(d), outputs = terms.from(n_terms());
    expand(block, nullptr);
    if (n_terms() > 0)
      terms.combine(series_.directions.view().col_range(d, k).transposed(), outputs, Update::assign);
    else
      outputs.clear(k);
    for (Index j = 0; j < k; ++j) {
      const double center = series_.centers[d + j], scale = series_.scales[d + j];
      for (double& value : std::span(outputs.column(j), block.n_rows)) value = center + scale * value;
    }
    copy(outputs.view(k), out.row_range(first, block.n_rows));
  });
}

void Network::find_foreign(const Table& X, bool* flags, Executor& executor) const {
  for_each_block(X, executor, [&](Index first, const ColumnBlock& block) {
    std::fill_n(flags + first, block.n_rows, false);
    expand(block, flags + first);
  });
}

template void Network::predict(const Table&, View<float>, Executor&) const;
template void Network::predict(const Table&, View<double>, Executor&) const;

}  // namespace rbfnet::ftf
