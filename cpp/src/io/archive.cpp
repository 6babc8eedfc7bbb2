#include "io/archive.hpp"

#include <array>
#include <bit>

namespace rbfnet::io {
namespace {

// As in PNG, the first byte and the line ending show at once a file that was transferred as text.
constexpr std::string_view kMagic = "\x89RBFNET\n";
constexpr std::size_t kChecksumSize = 4;
enum EntryType : std::uint8_t { kNumbers = 1, kBytes = 2 };

template <class... Parts>
void expect(bool condition, const Parts&... parts) {
  if (!condition) throw BadFile(concat(parts...));
}

// Little-endian, whatever the host is.
template <class Unsigned>
void append(std::string& out, Unsigned value) {
  for (std::size_t i = 0; i < sizeof value; ++i) out.push_back(char(value >> 8 * i));
}

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::size_t left() const { return rest_.size(); }

  std::string_view take(std::uint64_t count) {
    expect(count <= left(), "the model file is malformed: an entry needs ", count, " bytes where ", left(),
           " are left");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <class Unsigned>
  Unsigned read() {
    Unsigned value = 0;
    for (int shift = 0; const unsigned char byte : take(sizeof value))
      value |= Unsigned(byte) << shift, shift += 8;
    return value;
  }

  Matrix<double> read_matrix() {
    const auto rows = read<std::uint64_t>(), cols = read<std::uint64_t>();
    expect((rows == 0) == (cols == 0) && (rows == 0 || cols <= left() / sizeof(double) / rows),
           "the model file is malformed: it claims a matrix of ", rows, " × ", cols, " where ", left(),
           " bytes are left");
    Matrix<double> matrix(static_cast<Index>(rows), static_cast<Index>(cols));
    for (double& value : matrix.values()) value = std::bit_cast<double>(read<std::uint64_t>());
    return matrix;
  }

 private:
  std::string_view rest_;
};

}  // namespace

std::uint32_t checksum(std::string_view bytes) {
  static constexpr auto kRemainders = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      table[byte] = byte;
      for (int bit = 0; bit < 8; ++bit) table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xEDB88320 : 0);
    }
    return table;
  }();
  std::uint32_t sum = ~0u;
  CancellationPoll poll;
  for (const unsigned char byte : bytes) {
    sum = kRemainders[(sum ^ byte) & 0xFF] ^ sum >> 8;
    poll();
  }
  return ~sum;
}

std::uint64_t Archive::declared_size(std::string_view header) {
  expect(header.starts_with(kMagic.substr(0, header.size())), "this is not an rbfnet model file");
  expect(header.size() >= kHeaderSize, "the model file is cut short: it has only ", header.size(), " bytes");
  Reader reader(header.substr(kMagic.size()));
  const auto version = reader.read<std::uint32_t>();
  expect(version >= 1, "the model file is damaged: it has format version 0");
  expect(version <= kVersion, "the model file has format version ", version, ", but rbfnet ", RBFNET_VERSION,
         " reads only up to version ", kVersion, "; upgrade rbfnet");
  reader.read<std::uint32_t>();
  return reader.read<std::uint64_t>();
}

Archive Archive::parse(std::string_view bytes) {
  const std::uint64_t size = std::max<std::uint64_t>(declared_size(bytes), kHeaderSize + kChecksumSize);
  expect(bytes.size() >= size, "the model file is cut short or damaged: it has ", bytes.size(), " of its ",
         size, " bytes");
  expect(bytes.size() == size, "the model file is damaged: it goes on after its ", size, " bytes");
  const std::string_view body = bytes.substr(0, size - kChecksumSize);
  expect(Reader(bytes.substr(body.size())).read<std::uint32_t>() == checksum(body),
         "the model file is damaged: its checksum does not match");

  Archive archive;
  const auto n_entries = Reader(body.substr(kMagic.size() + sizeof kVersion)).read<std::uint32_t>();
  Reader reader(body.substr(kHeaderSize));
  for (std::uint32_t i = 0; i < n_entries; ++i) {
    const std::string name(reader.take(reader.read<std::uint16_t>()));
    const auto type = reader.read<std::uint8_t>();
    expect(!archive.has(name) && (type == kNumbers || type == kBytes), "the model file is malformed: entry ",
           i, " is repeated or of an unknown type");
    type == kNumbers ? archive.put(name, reader.read_matrix())
                     : archive.put(name, reader.take(reader.read<std::uint64_t>()));
  }
  expect(reader.left() == 0, "the model file is malformed: ", reader.left(), " bytes belong to no entry");
  return archive;
}

std::string Archive::serialize() const {
  std::string out(kHeaderSize, 0);
  for (const auto& [name, value] : entries_) {
    append(out, std::uint16_t(name.size()));
    out += name;
    if (const auto* matrix = std::get_if<Matrix<double>>(&value)) {
      append(out, std::uint8_t(kNumbers));
      append(out, std::uint64_t(matrix->empty() ? 0 : matrix->rows()));
      append(out, std::uint64_t(matrix->empty() ? 0 : matrix->cols()));
      for (const double number : matrix->values()) append(out, std::bit_cast<std::uint64_t>(number));
    } else {
      append(out, std::uint8_t(kBytes));
      append(out, std::uint64_t(std::get<std::string>(value).size()));
      out += std::get<std::string>(value);
    }
  }
  std::string header(kMagic);
  append(header, kVersion);
  append(header, std::uint32_t(entries_.size()));
  append(header, std::uint64_t(out.size() + kChecksumSize));
  out.replace(0, kHeaderSize, header);
  append(out, checksum(out));
  return out;
}

}  // namespace rbfnet::io
