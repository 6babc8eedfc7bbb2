// The one place where exceptions become status codes, and the handle that C holds.
#pragma once

#include <rbfnet/rbfnet.h>

#include <string>
#include <variant>

#include "interpolate/formula.hpp"
#include "model/model.hpp"
#include "model/uncertainty.hpp"
#include "runtime/errors.hpp"

struct rbfnet_model {
  std::variant<rbfnet::model::Model, rbfnet::interpolate::Formula> model;
  std::string warnings{};
  std::optional<rbfnet::model::Uncertainty> uncertainty{};
};

namespace rbfnet::capi {

// Keeps the message of the exception being handled for rbfnet_last_error, and returns its status.
int record_failure() noexcept;

template <class Job>
int guarded(Job&& job) noexcept {
  try {
    job();
    return RBFNET_OK;
  } catch (...) {
    return record_failure();
  }
}

// Returns `getter()`, or `failure` if it throws.
template <class Value, class Getter>
Value guarded_value(Value failure, Getter getter) noexcept {
  Value value = failure;
  guarded([&] { value = getter(); });
  return value;
}

// Hands the rbfnet_model that `make()` returns to the caller, who gets NULL if it throws.
template <class Make>
int make_handle(rbfnet_model** handle, Make make) noexcept {
  return guarded([&] {
    require(handle != nullptr, "model must point to where the new model goes, but is NULL");
    *handle = nullptr;
    *handle = new rbfnet_model(make());
  });
}

}  // namespace rbfnet::capi
