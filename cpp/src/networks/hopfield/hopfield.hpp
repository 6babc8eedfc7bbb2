// A Hopfield network: units of ±1 that take the sign of their fields W · state + bias, and so descend the
// energy −½ stateᵀW state − biasᵀstate + offset. W is symmetric, with a diagonal of 0.
#pragma once

#include <variant>

#include "networks/hopfield/weights.hpp"

namespace rbfnet::hopfield {

enum class LearningRule { hebb, projection };
inline constexpr std::string_view kLearningRuleNames[] = {"hebb", "projection"};

enum class RecallMode { async, sync };
inline constexpr std::string_view kRecallModeNames[] = {"async", "sync"};

// What a matrix holds: W itself, or the Q whose xᵀQx, for x = (state + 1) / 2, is the energy.
enum class MatrixKind { weights, qubo };

// A sparse square matrix, in any order. Entries in one place add up.
struct Entries {
  Index size;
  std::span<const Index> rows, cols;
  std::span<const double> values;
};

using StateOutput = std::variant<View<float>, View<double>>;

struct Network {
  // A pattern is a row of ±1.
  static Network from_patterns(const Table& patterns, LearningRule rule, Executor& executor);
  // `bias` is empty, or has a value for each unit.
  static Network from_matrix(const Table& matrix, MatrixKind kind, std::span<const double> bias,
                             Executor& executor);
  static Network from_matrix(const Entries& matrix, MatrixKind kind, std::span<const double> bias,
                             Executor& executor);

  Index size() const {
    return std::visit([](const auto& form) { return form.size; }, weights);
  }

  // Updates each probe, a row of ±1 and 0 for unknown, until it repeats itself. Its period is then 1 or 2;
  // it is 0 if `max_sweeps` came first.
  void recall(const Table& probes, RecallMode mode, Index max_sweeps, StateOutput states, Index* periods,
              Executor& executor) const;
  void energies(const Table& states, double* out, Executor& executor) const;

  std::variant<DenseWeights, SparseWeights, PatternWeights<float>, PatternWeights<double>> weights;
  double offset = 0;
};

// Rejects the first value of `table` that is not ±1 or, where allowed, 0, if there is one among `rows`.
void require_spins(const Table& table, Range rows, std::string_view name, bool allow_unknown);

}  // namespace rbfnet::hopfield
