// Vectors, numbers and flags as entries of an archive, for the records.
#pragma once

#include "io/archive.hpp"

#include <algorithm>

namespace rbfnet::io {

inline Matrix<double> as_row(const std::vector<double>& values) {
  return Matrix<double>(View<const double>{values.data(), 1, std::ssize(values)});
}

inline std::vector<double> get_vector(const Archive& archive, const std::string& name) {
  const auto values = archive.numbers(name).values();
  return {values.begin(), values.end()};
}

inline double get_number(const Archive& archive, const std::string& name) {
  require(archive.numbers(name).size() == 1, name, " must be one number");
  return archive.numbers(name)(0, 0);
}

inline Index get_integer(const Archive& archive, const std::string& name, double least,
                         double most = 0x1p53) {
  const double value = get_number(archive, name);
  require(value >= least && value <= most && value == Index(value), name, " must not be ", value);
  return Index(value);
}

inline bool get_flag(const Archive& archive, const std::string& name) {
  const double value = get_number(archive, name);
  require(value == 0 || value == 1, name, " must be 0 or 1, but is ", value);
  return value == 1;
}

// The name goes into error messages, which must stay short and readable.
inline std::string_view get_name(const Archive& archive, const std::string& name) {
  const std::string& text = archive.bytes(name);
  require(text.size() < 64 && std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }), name,
          " is not a name");
  return text;
}

inline Index as_position(double value) {
  require(value >= 0 && value < 0x1p31 && value == Index(value), value, " is not a position");
  return Index(value);
}

template <class Read>
auto blaming_the_file(Read read) {
  try {
    return read();
  } catch (const BadFile&) {
    throw;
  } catch (const std::invalid_argument& error) {
    throw BadFile(concat("the model file is malformed: ", error.what()));
  }
}

}  // namespace rbfnet::io
