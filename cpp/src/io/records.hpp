// The core's objects as entries of an archive. Reading checks everything that a constructor would.
#pragma once

#include "io/archive.hpp"
#include "model/model.hpp"
#include "model/uncertainty.hpp"

namespace rbfnet::io {

void put_encoder(Archive& archive, const data::Encoder& encoder);
data::Encoder::Pointer get_encoder(const Archive& archive);  // null if there is none

void put_model(Archive& archive, const model::Model& model);
model::Model get_model(const Archive& archive, Executor& executor);

void put_uncertainty(Archive& archive, const model::Uncertainty& uncertainty);
model::Uncertainty get_uncertainty(const Archive& archive, const model::Model& model, Executor& executor);

}  // namespace rbfnet::io
