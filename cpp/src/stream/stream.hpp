// A learner behind a buffer, which gathers small blocks of rows into batches.
#pragma once

#include "stream/learner.hpp"

namespace rbfnet::stream {

// It is immutable and cheap to copy.
class Stream {
 public:
  explicit Stream(Learner::Pointer learner) : learner_(std::move(learner)) {}

  const Learner& learner() const { return *learner_; }  // without the buffered rows
  Stream with_rows(const data::Samples& samples, Executor& executor) const;
  Learner::Pointer flushed(Executor& executor) const;

 private:
  // A list, newest first.
  struct Block {
    std::shared_ptr<const Block> earlier;
    Matrix<double> rows;  // the features, the targets or the label, and the weight
    Index n_rows_in_all, n_blocks;
  };

  Learner::Pointer learner_;
  std::shared_ptr<const Block> buffer_;
};

}  // namespace rbfnet::stream
