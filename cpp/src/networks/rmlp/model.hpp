// A fitted RMLP: immutable, and safe to share between threads.
#pragma once

#include <string>

#include "networks/rmlp/network.hpp"
#include "runtime/table.hpp"

namespace rbfnet::rmlp {

// Signals in time order. `u` has no columns in a plain series.
struct Record {
  Table u, y;
};

// "y", or "y[2]" among several records.
std::string record_name(std::string_view name, Index record, Index n_records);
void require_finite(std::span<const Record> records, std::string_view y_name, Executor& executor);

class Model {
 public:
  // The weights act on each channel less its offset, so that large offsets cost no digits.
  Model(Network net, std::vector<double> offsets);

  const Network& net() const { return net_; }
  const std::vector<double>& offsets() const { return offsets_; }

  // Each row of y from the measured rows before it. The first rows, which lack a history, are copied.
  template <class T>
  void predict(std::span<const Record> records, std::span<const View<T>> outs, Executor& executor) const;
  // Copies each y, which has at least a history's rows, and continues it to the end of its `out`.
  // `y_name` is for messages.
  template <class T>
  void simulate(std::span<const Record> records, std::span<const View<T>> outs, std::string_view y_name,
                Executor& executor) const;

 private:
  void center(const Record& record, Index first, View<double> to) const;
  template <class T>
  void uncenter(View<const double> outputs, View<T> to) const;
  template <class T>
  void simulate_together(std::span<const Record> records, std::span<const View<T>> outs,
                         std::span<const Index> chosen, Executor& executor) const;

  Network net_;
  std::vector<double> offsets_;
};

}  // namespace rbfnet::rmlp
