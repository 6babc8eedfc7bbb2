// A stream as entries of an archive.
#pragma once

#include "io/archive.hpp"
#include "stream/stream.hpp"

namespace rbfnet::io {

void put_statistics(Archive& archive, const stream::Statistics& sums);
stream::Statistics get_statistics(const Archive& archive);

// The learner must be solved, and `model` must have its hidden layer.
void put_stream(Archive& archive, const stream::Learner& learner);
stream::Stream get_stream(const Archive& archive, const model::Model& model, Executor& executor);

}  // namespace rbfnet::io
