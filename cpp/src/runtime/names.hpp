// Options that users choose by name.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "runtime/errors.hpp"

namespace rbfnet {

// `names` lists the values of `Enum` in order.
template <class Enum>
Enum parse_option(std::string_view argument, std::string_view name, std::span<const std::string_view> names) {
  std::string choices;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return Enum(i);
    choices.append(i ? ", '" : "'").append(names[i]).append("'");
  }
  reject(argument, " must be one of ", choices, ", but is '", name, "'");
}

}  // namespace rbfnet
