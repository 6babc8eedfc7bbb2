#include "io/records.hpp"

#include <algorithm>

#include "io/entries.hpp"
#include "runtime/names.hpp"

namespace rbfnet::io {
namespace {

// The name goes into error messages, which must stay short and readable.
std::string_view get_name(const Archive& archive, const std::string& name) {
  const std::string& text = archive.bytes(name);
  require(text.size() < 64 && std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }), name,
          " is not a name");
  return text;
}

}  // namespace

void put_model(Archive& archive, const model::Model& model) {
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

model::Model get_model(const Archive& archive, Executor& executor) {
  return blaming_the_file([&] {
    model::Units units{archive.numbers("model/centers"),
                       archive.numbers("model/sigma"),
                       archive.numbers("model/inv_cov"),
                       parse_option<Basis>("basis", get_name(archive, "model/basis"), kBasisNames),
                       parse_option<Norm>("norm", get_name(archive, "model/norm"), kNormNames),
                       archive.numbers("model/projection")};
    model::Readout readout{archive.numbers("model/weights"),    get_vector(archive, "model/bias"),
                           archive.numbers("model/linear"),     get_flag(archive, "model/normalize"),
                           get_vector(archive, "model/counts"), get_vector(archive, "model/ranges")};
    return model::Model(std::move(units), std::move(readout), executor);
  });
}

void put_uncertainty(Archive& archive, const model::Uncertainty& uncertainty) {
  const auto& [anchors, radius, noise, deviation, is_bounded] = uncertainty;
  archive.put("uncertainty/anchors", anchors.centers);
  archive.put("uncertainty/scales", anchors.sigma);
  archive.put("uncertainty/radius", Matrix<double>(1, 1, radius));
  archive.put("uncertainty/noise", as_row(noise));
  archive.put("uncertainty/deviation", as_row(deviation));
  archive.put("uncertainty/is_bounded", Matrix<double>(1, 1, is_bounded));
}

model::Uncertainty get_uncertainty(const Archive& archive) {
  return blaming_the_file([&] {
    // Built apart, since GCC 12 destroys a nested aggregate twice if a later member throws.
    model::Units anchors{archive.numbers("uncertainty/anchors"), archive.numbers("uncertainty/scales")};
    model::Uncertainty uncertainty{std::move(anchors), get_number(archive, "uncertainty/radius"),
                                   get_vector(archive, "uncertainty/noise"),
                                   get_vector(archive, "uncertainty/deviation"),
                                   get_flag(archive, "uncertainty/is_bounded")};
    require(uncertainty.noise.size() == uncertainty.deviation.size(),
            "noise and deviation must have one size");
    Executor executor(1);
    static_cast<void>(model::Metric(uncertainty.anchors, executor));
    return uncertainty;
  });
}

}  // namespace rbfnet::io
