#include "data/encoder.hpp"

#include <algorithm>

#include "kernels/dispatch.hpp"
#include "runtime/errors.hpp"

namespace rbfnet::data {
namespace {

constexpr Index kBlockCells = 1 << 13;

bool is_moderate(double x) { return std::abs(x) <= 1e300; }

void validate(const Feature& feature) {
  const Warp warp = feature.warp.value_or(Warp{0, 1, 0});
  require(std::isfinite(feature.fill) && std::isfinite(warp.center) && is_moderate(warp.offset) &&
              std::isnormal(warp.scale) && warp.scale > 0,
          "the encoder of column ", feature.column, " must be finite, with a positive scale");
}

void validate(const Lookup& lookup) {
  const std::vector<double>& knots = lookup.knots;
  const bool has_rows =
      lookup.is_categorical() ? lookup.n_levels() >= 0 : lookup.values.rows() == std::ssize(knots) + 1;
  require(has_rows && lookup.values.cols() > 0 && all_finite(lookup.values) &&
              std::ranges::all_of(knots, is_moderate) &&
              std::ranges::adjacent_find(knots, std::greater_equal()) == knots.end(),
          "the table of column ", lookup.column, " must be finite, with rising knots and a row for each");
}

template <class Q>
bool add_levels(const Lookup& lookup, View<const Q> cells, double* sums) {
  const Index n = cells.rows, n_levels = lookup.n_levels();
  bool is_valid = true;
  for (Index i = 0; i < n; ++i) {
    const double x = cells(i, 0);
    const Index row = x >= 0 && x < n_levels ? Index(x) : n_levels + std::isnan(x);
    is_valid &= row < n_levels ? row == x : !std::isinf(x);
    for (Index c = 0; c < lookup.values.cols(); ++c) sums[c * n + i] += lookup.values(row, c);
  }
  return is_valid;
}

template <class Q>
bool add_curve(const Lookup& lookup, View<const Q> cells, double* sums) {
  const std::vector<double>& knots = lookup.knots;
  const Index n = cells.rows, last = std::ssize(knots) - 1;
  bool is_valid = true;
  for (Index i = 0; i < n; ++i) {
    const double x = cells(i, 0);
    is_valid &= !std::isinf(x);
    const Index low = std::isnan(x) ? last + 1 : knot_below(knots, x), high = low + (low < last);
    const double share = high > low ? std::max(x - knots[low], 0.0) / (knots[high] - knots[low]) : 0;
    for (Index c = 0; c < lookup.values.cols(); ++c)
      sums[c * n + i] += lookup.values(low, c) + share * (lookup.values(high, c) - lookup.values(low, c));
  }
  return is_valid;
}

double nearest_entry(const Lookup& lookup, View<const double> row) {
  Index best = 0;
  double least = HUGE_VAL;
  for (Index entry = 0; entry < lookup.values.rows(); ++entry) {
    double square = 0;
    for (Index c = 0; c < lookup.values.cols(); ++c)
      square += std::pow(lookup.values(entry, c) - row(0, lookup.first + c), 2);
    if (square < least) least = square, best = entry;
  }
  if (best + 1 == lookup.values.rows()) return NAN;
  return !lookup.is_categorical() ? lookup.knots[best] : best < lookup.n_levels() ? best : -1;
}

}  // namespace

Encoder::Encoder(Index n_columns, std::vector<Feature> features, std::vector<Lookup> lookups)
    : n_columns_(n_columns),
      n_coordinates_(std::ssize(features)),
      features_(std::move(features)),
      lookups_(std::move(lookups)),
      is_identity_(lookups_.empty() && n_coordinates_ == n_columns) {
  const auto require_column = [&](Index column) {
    require(column >= 0 && column < n_columns, "the encoder has no column ", column);
  };
  for (Index f = 0; f < std::ssize(features_); ++f) {
    require_column(features_[f].column);
    validate(features_[f]);
    is_identity_ &= features_[f].column == f && !features_[f].warp;
  }
  for (const Lookup& lookup : lookups_) {
    require_column(lookup.column);
    validate(lookup);
    require(lookup.first >= std::ssize(features_), "the table of column ", lookup.column,
            " must follow the features");
    n_coordinates_ = std::max(n_coordinates_, lookup.first + lookup.values.cols());
  }
  require(n_coordinates_ > 0, "the encoder must have a coordinate");
}

Encoder::Pointer Encoder::with_warps(std::span<const std::optional<Warp>> warps) const {
  std::vector<Feature> features = features_;
  for (std::size_t f = 0; f < features.size(); ++f) features[f].warp = warps[f];
  return std::make_shared<Encoder>(n_columns_, std::move(features), lookups_);
}

Encoder::Pointer Encoder::select(std::span<const Index> coordinates) const {
  std::vector<Feature> features;
  std::vector<Lookup> lookups;
  for (Index place = 0; place < std::ssize(coordinates); ++place) {
    const Index c = coordinates[place];
    if (c < std::ssize(features_)) features.push_back(features_[c]);
    for (const auto& [column, first, knots, values] : lookups_)
      if (c >= first && c < first + values.cols())
        lookups.push_back({column, place, knots, Matrix<double>(values.view().col_range(c - first, 1))});
  }
  return std::make_shared<Encoder>(n_columns_, std::move(features), std::move(lookups));
}

bool Encoder::encode_block(const Table& X, double* coordinates) const {
  const Index n = X.rows(), n_features = std::ssize(features_);
  int faults = 0;
  X.visit([&](auto cells) {
    for (Index f = 0; f < n_features; ++f) {
      const Feature& feature = features_[f];
      const auto column = cells.col_range(feature.column, 1);
      const double fill = feature.fill, center = feature.warp ? feature.warp->center : 0,
                   factor = feature.warp ? 1 / feature.warp->scale : 1;
      double* __restrict out = coordinates + f * n;
      for (Index i = 0; i < n; ++i) {
        const double x = column(i, 0);
        faults |= std::abs(x) == HUGE_VAL;
        out[i] = ((x == x ? x : fill) - center) * factor;
      }
    }
    std::fill(coordinates + n_features * n, coordinates + n_coordinates_ * n, 0.0);
    for (const Lookup& lookup : lookups_) {
      const auto column = cells.col_range(lookup.column, 1);
      double* sums = coordinates + lookup.first * n;
      faults |=
          !(lookup.is_categorical() ? add_levels(lookup, column, sums) : add_curve(lookup, column, sums));
    }
  });
  // Neighbouring warps share a call, which fills the lanes even for one row.
  for (Index first = 0, end; first < n_features; first = end + 1) {
    for (end = first; end < n_features && features_[end].warp;) ++end;
    if (end > first) active_instruction_set().kernels->asinh(coordinates + first * n, (end - first) * n);
    for (Index f = first; f < end; ++f)
      for (double& z : std::span(coordinates + f * n, n)) z -= features_[f].warp->offset;
  }
  return faults == 0;
}

void Encoder::require_columns(const Table& X) const {
  require(X.cols() == n_columns_, "X has ", X.cols(), " features, but the model has ", n_columns_);
}

void Encoder::reject_cells(const Table& X) const {
  require_no_infinity(X, "X");
  for (const Lookup& lookup : lookups_) {
    for (Index i = 0; i < X.rows() && lookup.is_categorical(); ++i) {
      const double x = X(i, lookup.column);
      require(std::isnan(x) || x == std::floor(x), "X must give a category as its position, but has ", x,
              " in row ", i, ", column ", lookup.column);
    }
  }
  reject("X changed during the call");
}

void Encoder::for_each_block(const Table& X, Index most_rows, double work, Executor& executor,
                             const std::function<void(View<const double>, Index)>& use) const {
  require_columns(X);
  const Index n = X.rows();
  executor.for_each(ceil_div(n, most_rows), n * (work + work_per_row()), [&](Index block) {
    const Range rows = Range{0, n}.piece(block, most_rows);
    Scratch<double> scratch(rows.size() * n_coordinates_);
    if (!encode_block(X.row_range(rows.begin, rows.size()), scratch.data())) reject_cells(X);
    use(View<const double>{scratch.data(), n_coordinates_, rows.size()}.transposed(), rows.begin);
  });
}

Matrix<double> Encoder::encode(const Table& X) const {
  require_columns(X);
  Matrix<double> coordinates(X.rows(), n_coordinates_);
  const Index step = std::max(kBlockCells / n_coordinates_, Index{8});
  Scratch<double> scratch(std::min(step, X.rows()) * n_coordinates_);
  CancellationPoll poll;
  for (Index first = 0; first < X.rows(); first += step, poll(8 * kBlockCells)) {
    const Index count = std::min(step, X.rows() - first);
    if (!encode_block(X.row_range(first, count), scratch.data())) reject_cells(X);
    copy(View<const double>{scratch.data(), n_coordinates_, count}.transposed(),
         coordinates.view().row_range(first, count));
  }
  return coordinates;
}

Matrix<double> Encoder::decode(View<const double> coordinates) const {
  Matrix<double> rows(coordinates.rows, n_columns_, NAN);
  CancellationPoll poll;
  for (Index i = 0; i < rows.rows(); ++i) {
    for (const Lookup& lookup : lookups_) {
      rows(i, lookup.column) = nearest_entry(lookup, coordinates.row_range(i, 1));
      poll(lookup.values.size());
    }
    for (Index f = 0; f < std::ssize(features_); ++f) {
      const auto& [column, fill, warp] = features_[f];
      rows(i, column) = warp ? warp->inverse(coordinates(i, f)) : coordinates(i, f);
    }
  }
  return rows;
}

template <class Q>
void Encoder::backward(View<const Q> X, View<const Q> by_coordinates, View<Q> by_columns) const {
  const Index k = by_columns.cols / n_columns_;
  for (Index i = 0; i < X.rows; ++i) {
    const auto add = [&](Index column, Index coordinate, double slope) {
      for (Index o = 0; o < k; ++o)
        by_columns(i, o * n_columns_ + column) +=
            Q(slope * by_coordinates(i, o * n_coordinates_ + coordinate));
    };
    for (Index j = 0; j < by_columns.cols; ++j) by_columns(i, j) = 0;
    for (Index f = 0; f < std::ssize(features_); ++f) {
      const auto& [column, fill, warp] = features_[f];
      if (const double x = X(i, column); !std::isnan(x)) add(column, f, warp ? warp->slope(x) : 1);
    }
    for (const auto& [column, first, knots, values] : lookups_) {
      const double x = X(i, column);
      if (knots.empty() || !(x >= knots.front() && x < knots.back())) continue;
      const Index low = knot_below(knots, x);
      for (Index c = 0; c < values.cols(); ++c)
        add(column, first + c, (values(low + 1, c) - values(low, c)) / (knots[low + 1] - knots[low]));
    }
  }
}

template void Encoder::backward(View<const float>, View<const float>, View<float>) const;
template void Encoder::backward(View<const double>, View<const double>, View<double>) const;

}  // namespace rbfnet::data
