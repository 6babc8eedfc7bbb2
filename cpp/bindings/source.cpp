#include "source.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "runtime/errors.hpp"

namespace rbfnet::python {
namespace {

struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                        : exponent == 0 ? std::ldexp(fraction, -24)
                                        : std::ldexp(fraction + 1024, exponent - 25);
    return bits >> 15 ? -size : size;
  }
};

struct Flag {
  std::uint8_t bits;

  explicit operator double() const { return bits != 0; }
};

template <class T, bool kIsSwapped>
double decode(const std::byte* cell) {
  std::array<std::byte, sizeof(T)> bytes;
  kIsSwapped ? std::reverse_copy(cell, cell + sizeof(T), bytes.begin())
             : std::copy_n(cell, sizeof(T), bytes.begin());
  return double(std::bit_cast<T>(bytes));
}

template <class... Types>
Source::Decode decoder_among(const py::dtype& type) {
  const bool is_swapped = !type.attr("isnative").cast<bool>();
  Source::Decode found = nullptr;
  ((sizeof(Types) == type.itemsize() ? found = is_swapped ? decode<Types, true> : decode<Types, false>
                                     : found),
   ...);
  require(found, "an array of dtype ", std::string(py::str(type)), " cannot be read");
  return found;
}

Source::Decode decoder(const py::dtype& type) {
  switch (type.kind()) {
    case 'b': return decoder_among<Flag>(type);
    case 'i': return decoder_among<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(type);
    case 'u': return decoder_among<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(type);
    default: return decoder_among<Half, float, double>(type);
  }
}

}  // namespace

Source as_source(const py::array& array) {
  const bool is_aligned = array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_;
  if (is_aligned && (py::array_t<float, 0>::check_(array) || py::array_t<double, 0>::check_(array)))
    return as_table(array);
  return {view_of(array, static_cast<const std::byte*>(array.data())), decoder(array.dtype())};
}

void bind_source(py::module_& module) {
  module.def("require_finite", [](const py::array& array, const std::string& name, Index n_threads) {
    const Source source = as_source(array);
    without_gil(n_threads, [&](Executor& executor) { source.require_finite(name, executor); });
  });
}

}  // namespace rbfnet::python
