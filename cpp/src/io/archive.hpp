// The container of a model file: named matrices and byte strings, and nothing that can run.
// docs/file-format.md specifies it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>

#include "runtime/errors.hpp"
#include "runtime/matrix.hpp"

namespace rbfnet::io {

// A file that is not a whole, valid model of a version that this library reads; a ValueError in Python.
struct BadFile : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

class Archive {
 public:
  static constexpr std::uint32_t kVersion = 2;
  static constexpr std::size_t kHeaderSize = 24;

  // The size that a file with this beginning must have. Throws BadFile if it is no model file of a known
  // version.
  static std::uint64_t declared_size(std::string_view header);
  // Allocates no more than a small multiple of the bytes given, whatever they claim.
  static Archive parse(std::string_view bytes);
  std::string serialize() const;

  void put(const std::string& name, Matrix<double> numbers) {
    entries_.insert_or_assign(name, std::move(numbers));
  }
  void put(const std::string& name, std::string_view bytes) {
    entries_.insert_or_assign(name, std::string(bytes));
  }

  bool has(const std::string& name) const { return entries_.contains(name); }
  const Matrix<double>& numbers(const std::string& name) const { return get<Matrix<double>>(name); }
  const std::string& bytes(const std::string& name) const { return get<std::string>(name); }

 private:
  template <class T>
  const T& get(const std::string& name) const {
    const auto entry = entries_.find(name);
    if (entry == entries_.end() || !std::holds_alternative<T>(entry->second))
      throw BadFile(concat("the model file has no entry '", name, "' of the right type"));
    return std::get<T>(entry->second);
  }

  std::map<std::string, std::variant<Matrix<double>, std::string>> entries_;
};

// CRC-32, as zlib and PNG compute it.
std::uint32_t checksum(std::string_view bytes);

}  // namespace rbfnet::io
