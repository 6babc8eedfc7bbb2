#include "io/records.hpp"

#include <algorithm>

#include "runtime/names.hpp"

namespace rbfnet {
namespace {

Matrix<double> as_row(const std::vector<double>& values) {
  return Matrix<double>(View<const double>{values.data(), 1, std::ssize(values)});
}

std::vector<double> get_vector(const Archive& archive, const std::string& name) {
  const auto values = archive.numbers(name).values();
  return {values.begin(), values.end()};
}

double get_number(const Archive& archive, const std::string& name) {
  require(archive.numbers(name).size() == 1, name, " must be one number");
  return archive.numbers(name)(0, 0);
}

bool get_flag(const Archive& archive, const std::string& name) {
  const double value = get_number(archive, name);
  require(value == 0 || value == 1, name, " must be 0 or 1, but is ", value);
  return value == 1;
}

// The name goes into error messages, which must stay short and readable.
std::string_view get_name(const Archive& archive, const std::string& name) {
  const std::string& text = archive.bytes(name);
  require(text.size() < 64 && std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }), name,
          " is not a name");
  return text;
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

}  // namespace

void put_model(Archive& archive, const Model& model) {
  const auto& [centers, sigma, inv_cov, basis, norm, projection] = model.units();
  const auto& [weights, bias, linear, normalize, counts, ranges] = model.readout();
  archive.put("model/centers", centers);
  archive.put("model/sigma", sigma);
  archive.put("model/inv_cov", inv_cov);
  archive.put("model/basis", name_of(basis));
  archive.put("model/norm", name_of(norm));
  archive.put("model/projection", projection);
  archive.put("model/weights", weights);
  archive.put("model/bias", as_row(bias));
  archive.put("model/linear", linear);
  archive.put("model/normalize", Matrix<double>(1, 1, normalize));
  archive.put("model/counts", as_row(counts));
  archive.put("model/ranges", as_row(ranges));
}

Model get_model(const Archive& archive, Executor& executor) {
  return blaming_the_file([&] {
    Units units{archive.numbers("model/centers"),
                archive.numbers("model/sigma"),
                archive.numbers("model/inv_cov"),
                parse_option<Basis>("basis", get_name(archive, "model/basis"), kBasisNames),
                parse_option<Norm>("norm", get_name(archive, "model/norm"), kNormNames),
                archive.numbers("model/projection")};
    Readout readout{archive.numbers("model/weights"),    get_vector(archive, "model/bias"),
                    archive.numbers("model/linear"),     get_flag(archive, "model/normalize"),
                    get_vector(archive, "model/counts"), get_vector(archive, "model/ranges")};
    return Model(std::move(units), std::move(readout), executor);
  });
}

void put_uncertainty(Archive& archive, const Uncertainty& uncertainty) {
  const auto& [anchors, radius, noise, deviation, is_bounded] = uncertainty;
  archive.put("uncertainty/anchors", anchors.centers);
  archive.put("uncertainty/scales", anchors.sigma);
  archive.put("uncertainty/radius", Matrix<double>(1, 1, radius));
  archive.put("uncertainty/noise", as_row(noise));
  archive.put("uncertainty/deviation", as_row(deviation));
  archive.put("uncertainty/is_bounded", Matrix<double>(1, 1, is_bounded));
}

Uncertainty get_uncertainty(const Archive& archive) {
  return blaming_the_file([&] {
    // Built apart, since GCC 12 destroys a nested aggregate twice if a later member throws.
    Units anchors{archive.numbers("uncertainty/anchors"), archive.numbers("uncertainty/scales")};
    Uncertainty uncertainty{std::move(anchors), get_number(archive, "uncertainty/radius"),
                            get_vector(archive, "uncertainty/noise"),
                            get_vector(archive, "uncertainty/deviation"),
                            get_flag(archive, "uncertainty/is_bounded")};
    require(uncertainty.noise.size() == uncertainty.deviation.size(),
            "noise and deviation must have one size");
    Executor executor(1);
    static_cast<void>(Metric(uncertainty.anchors, executor));
    return uncertainty;
  });
}

}  // namespace rbfnet
