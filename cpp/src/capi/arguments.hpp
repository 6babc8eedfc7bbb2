// From C's pointers and sizes to the core's types, with the checks that NumPy's arrays make needless in
// Python. Whatever looks at a floating-point number must run while an Executor lives, or the host could trap.
#pragma once

#include <rbfnet/rbfnet.h>

#include <initializer_list>
#include <optional>
#include <span>

#include "model/units.hpp"
#include "runtime/names.hpp"

namespace rbfnet::capi {

template <class T>
T& dereference(T* pointer, const char* name) {
  require(pointer != nullptr, name, " must not be NULL");
  return *pointer;
}

// rows × cols, if an array of that shape could exist.
inline Index element_count(Index rows, Index cols, const char* name) {
  constexpr Index kMost = PTRDIFF_MAX / sizeof(double);
  require(rows >= 0 && cols >= 0, name, " must not have a negative size, but has ", rows, " × ", cols,
          " values");
  Index count;
  require(!__builtin_mul_overflow(rows, cols, &count) && count <= kMost, name,
          " must fit in memory, but has ", rows, " × ", cols, " values");
  return count;
}

template <class T>
View<T> as_view(T* data, Index rows, Index cols, const char* name) {
  require(element_count(rows, cols, name) == 0 || data != nullptr, name, " must point to ", rows, " × ", cols,
          " values, but is NULL");
  return {data, rows, cols};
}

template <class T>
View<T> as_output(T* data, Index length, Index rows, Index cols, const char* name) {
  require(length >= element_count(rows, cols, name), name, " must have room for ", rows, " × ", cols,
          " values, but ", name, "_len is ", length);
  return as_view(data, rows, cols, name);
}

// The bytes of a contiguous array.
struct Region {
  template <class T>
  Region(View<T> view, const char* name)
      : first(reinterpret_cast<std::uintptr_t>(view.data)),
        end(first + view.rows * view.cols * sizeof(T)),
        name(name) {}

  std::uintptr_t first, end;
  const char* name;
};

inline void require_apart(Region output, std::initializer_list<Region> others) {
  for (const Region& other : others)
    require(std::max(output.first, other.first) >= std::min(output.end, other.end), output.name,
            " must not overlap ", other.name);
}

// NULL stands for the first name, which is the default.
template <class Enum>
Enum as_option(const char* value, const char* name, std::span<const std::string_view> names) {
  return value ? parse_option<Enum>(name, value, names) : Enum{};
}

Index as_integer(Index value, const char* name, Index least, Index most = INT64_MAX);
double as_non_negative(double value, const char* name);
// These two give nothing for RBFNET_AUTO.
std::optional<Index> integer_unless_auto(Index value, const char* name, Index least, Index most = INT64_MAX);
std::optional<double> non_negative_unless_auto(double value, const char* name);

// Empty for NULL.
std::span<const double> as_sample_weights(const double* weights, Index n_rows);
// Empty for a struct left at zero.
Matrix<double> to_matrix(const rbfnet_matrix& matrix, const char* name);
model::Units to_units(const rbfnet_units* units);

// Structs that begin with their own size, which is that of the header the caller was compiled with.
void read_sized(const void* given, std::span<std::byte> ours);
void write_sized(std::span<const std::byte> ours, void* given, std::size_t size);

template <class Options>
Options read_options(const Options* given, Options defaults) {
  if (given) read_sized(given, std::as_writable_bytes(std::span(&defaults, 1)));
  return defaults;
}

template <class Options>
void write_options(const Options& defaults, Options* given, std::size_t size) {
  write_sized(std::as_bytes(std::span(&defaults, 1)), given, size);
}

}  // namespace rbfnet::capi
