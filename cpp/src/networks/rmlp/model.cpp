#include "networks/rmlp/model.hpp"

#include <cmath>
#include <numeric>

#include "runtime/errors.hpp"

namespace rbfnet::rmlp {
namespace {

constexpr Index kWindow = 10 * kMaxLanes;  // rows that are centred and computed at a time

template <class T>
void copy_rows(const Table& from, Index count, View<T> to) {
  from.row_range(0, count).visit([&](auto view) {
    for (Index j = 0; j < view.cols; ++j)
      for (Index i = 0; i < count; ++i) to(i, j) = T(view(i, j));
  });
}

// Subtracts from as many of the rows from `first` on as both have.
void subtract_offsets(const Table& from, Index first, const double* offsets, View<double> to) {
  from.visit([&](auto view) {
    const Index count = std::min(to.rows, view.rows - first);
    for (Index j = 0; j < view.cols; ++j) {
      const double offset = offsets[j];
      for (Index i = 0; i < count; ++i) to(i, j) = view(first + i, j) - offset;
    }
  });
}

template <class T>
void require_no_overflow(std::span<const View<T>> outs, Executor& executor) {
  for (Index r = 0; r < std::ssize(outs); ++r)
    require_finite(View<const T>(outs[r]),
                   record_name("the signals are too large: the result", r, outs.size()), executor);
}

}  // namespace

std::string record_name(std::string_view name, Index record, Index n_records) {
  return n_records > 1 ? std::string(name) + "[" + std::to_string(record) + "]" : std::string(name);
}

void require_finite(std::span<const Record> records, std::string_view y_name, Executor& executor) {
  for (Index r = 0; r < std::ssize(records); ++r) {
    require_finite(records[r].u, record_name("u", r, records.size()), executor);
    require_finite(records[r].y, record_name(y_name, r, records.size()), executor);
  }
}

Model::Model(Network net, std::vector<double> offsets) : net_(std::move(net)), offsets_(std::move(offsets)) {
  require(std::ssize(offsets_) == net_.lags.n_channels(), "offsets must have ", net_.lags.n_channels(),
          " values, but has ", offsets_.size());
  require_finite(View<const double>{offsets_.data(), std::ssize(offsets_), 1}, "the offsets");
  require_finite(View<const double>{net_.parameters.data(), net_.size(), 1}, "the weights");
}

void Model::center(const Record& record, Index first, View<double> to) const {
  const Lags& lags = net_.lags;
  subtract_offsets(record.u, first, offsets_.data(), to);
  subtract_offsets(record.y, first, &offsets_[lags.n_inputs], to.col_range(lags.n_inputs, lags.n_outputs));
}

template <class T>
void Model::uncenter(View<const double> outputs, View<T> to) const {
  for (Index o = 0; o < to.cols; ++o) {
    const double offset = offsets_[net_.lags.n_inputs + o];
    for (Index i = 0; i < to.rows; ++i) to(i, o) = T(outputs(i, o) + offset);
  }
}

// Consecutive rows go in the lanes, so that each regressor is a shifted load from its channel.
template <class T>
void Model::predict(std::span<const Record> records, std::span<const View<T>> outs,
                    Executor& executor) const {
  require_finite(records, "y", executor);
  const Index lanes = kernels<double>().lanes, history = net_.lags.history();
  std::vector<std::pair<Index, Index>> windows;  // a record and its first row
  Index n_rows = 0, longest = 0;
  for (Index r = 0; r < std::ssize(records); ++r) {
    copy_rows(records[r].y, std::min(history, outs[r].rows), outs[r]);
    for (Index row = history; row < outs[r].rows; row += kWindow) windows.emplace_back(r, row);
    n_rows += outs[r].rows;
    longest = std::max(longest, outs[r].rows - history);
  }
  if (windows.empty()) return;

  const Index width = history + round_up(std::min(longest, kWindow), lanes);
  const std::vector<Index> taps = net_.lags.taps(1, width);
  const auto respond = rmlp_kernels().respond;
  executor.run(std::ssize(windows), n_rows * net_.work_per_row(), [&](Executor::Tasks& tasks) {
    Matrix<double> signals(net_.lags.n_channels(), width), values(net_.n_values(), lanes);
    const View<double> outputs =
        values.view().row_range(net_.first_output(), net_.lags.n_outputs).transposed();
    while (const auto task = tasks.next()) {
      const auto [r, first] = windows[*task];
      center(records[r], first - history, signals.view().transposed());
      const Index count = std::min(kWindow, outs[r].rows - first);
      for (Index i = 0; i < count; i += lanes) {
        respond(net_.view(), signals.data() + history + i, taps.data(), values.data());
        uncenter(outputs, outs[r].row_range(first + i, std::min(lanes, count - i)));
      }
    }
  });
  require_no_overflow(outs, executor);
}

// Each of the `chosen` records, longest first, takes a lane of a window that slides along them.
template <class T>
void Model::simulate_together(std::span<const Record> records, std::span<const View<T>> outs,
                              std::span<const Index> chosen, Executor& executor) const {
  const Lags& lags = net_.lags;
  const Index lanes = kernels<double>().lanes, history = lags.history(), stride = lags.n_channels() * lanes;
  const Index n_steps = outs[chosen[0]].rows - records[chosen[0]].y.rows(),
              window = std::min(n_steps, kWindow / 4);
  if (n_steps == 0) return;
  const std::vector<Index> taps = lags.taps(stride, lanes);
  const auto respond = rmlp_kernels().respond;
  Matrix<double> signals(history + window, stride), values(net_.n_values(), lanes);
  const auto channels_of = [&](Index lane) {
    return View<double>{signals.data() + lane, signals.rows(), lags.n_channels(), stride, lanes};
  };

  for (Index done = 0; done < n_steps; done += window, executor.checkpoint()) {
    for (Index lane = 0; lane < std::ssize(chosen); ++lane)
      center(records[chosen[lane]], records[chosen[lane]].y.rows() + done - history, channels_of(lane));
    for (Index t = history; t < history + std::min(window, n_steps - done); ++t) {
      respond(net_.view(), &signals(t, 0), taps.data(), values.data());
      std::copy_n(&values(net_.first_output(), 0), lags.n_outputs * lanes,
                  &signals(t, lags.n_inputs * lanes));
    }
    for (Index lane = 0; lane < std::ssize(chosen); ++lane) {
      const View<T> out = outs[chosen[lane]];
      const Index first = records[chosen[lane]].y.rows() + done, count = std::min(window, out.rows - first);
      if (count > 0)
        uncenter(channels_of(lane).row_range(history, count).col_range(lags.n_inputs, lags.n_outputs),
                 out.row_range(first, count));
    }
    std::ranges::copy(signals.values().subspan(window * stride), signals.data());
  }
}

template <class T>
void Model::simulate(std::span<const Record> records, std::span<const View<T>> outs, std::string_view y_name,
                     Executor& executor) const {
  require_finite(records, y_name, executor);
  const Index lanes = kernels<double>().lanes, n_records = std::ssize(records);
  const auto n_steps = [&](Index r) { return outs[r].rows - records[r].y.rows(); };
  std::vector<Index> order(n_records);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), n_steps);
  double work = 0;
  for (Index r = 0; r < n_records; ++r) {
    copy_rows(records[r].y, records[r].y.rows(), outs[r]);
    work += n_steps(r) * net_.work_per_row();
  }
  executor.for_each(ceil_div(n_records, lanes), work, [&](Index task) {
    const auto chosen = std::span(order).subspan(task * lanes, std::min(lanes, n_records - task * lanes));
    simulate_together(records, outs, chosen, executor);
  });
  require_no_overflow(outs, executor);
}

template void Model::predict(std::span<const Record>, std::span<const View<float>>, Executor&) const;
template void Model::predict(std::span<const Record>, std::span<const View<double>>, Executor&) const;
template void Model::simulate(std::span<const Record>, std::span<const View<float>>, std::string_view,
                              Executor&) const;
template void Model::simulate(std::span<const Record>, std::span<const View<double>>, std::string_view,
                              Executor&) const;

}  // namespace rbfnet::rmlp
