// The core's objects as entries of an archive. Reading checks everything that a constructor would.
#pragma once

#include "io/archive.hpp"
#include "model/model.hpp"
#include "model/uncertainty.hpp"
#include "stream/stream.hpp"

namespace rbfnet::io {

void put_model(Archive& archive, const model::Model& model);
model::Model get_model(const Archive& archive, Executor& executor);

void put_uncertainty(Archive& archive, const model::Uncertainty& uncertainty);
model::Uncertainty get_uncertainty(const Archive& archive);

void put_tally(Archive& archive, const stream::Tally& tally);
stream::Tally get_tally(const Archive& archive);

// The stream must have no waiting rows, and `model` must be its solution.
void put_stream(Archive& archive, const stream::Stream& stream);
stream::Stream get_stream(const Archive& archive, const model::Model& model, Executor& executor);

}  // namespace rbfnet::io
