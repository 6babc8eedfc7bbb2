#include "io/records.hpp"

#include <algorithm>
#include <array>

#include "io/entries.hpp"
#include "runtime/names.hpp"

namespace rbfnet::io {

void put_encoder(Archive& archive, const data::Encoder& encoder) {
  Matrix<double> features(std::ssize(encoder.features()), 5), places(std::ssize(encoder.lookups()), 2);
  for (Index f = 0; f < features.rows(); ++f) {
    const auto& [column, fill, warp] = encoder.features()[f];
    const auto [center, scale, offset] = warp.value_or(data::Warp{});
    std::ranges::copy(std::array{double(column), fill, center, scale, offset}, &features(f, 0));
  }
  for (Index t = 0; t < places.rows(); ++t) {
    const auto& [column, first, knots, values] = encoder.lookups()[t];
    places(t, 0) = column, places(t, 1) = first;
    archive.put(concat("encoder/knots/", t), as_row(knots));
    archive.put(concat("encoder/values/", t), values);
  }
  archive.put("encoder/n_columns", Matrix<double>(1, 1, encoder.n_columns()));
  archive.put("encoder/features", std::move(features));
  archive.put("encoder/lookups", std::move(places));
}

data::Encoder::Pointer get_encoder(const Archive& archive) {
  if (!archive.has("encoder/n_columns")) return nullptr;
  return blaming_the_file([&] {
    const Matrix<double>&rows = archive.numbers("encoder/features"),
          &places = archive.numbers("encoder/lookups");
    require(rows.size() == 5 * rows.rows() && places.size() == 2 * places.rows(),
            "the encoder has rows of the wrong length");
    std::vector<data::Feature> features;
    for (Index f = 0; f < rows.rows(); ++f) {
      features.push_back({as_position(rows(f, 0)), rows(f, 1)});
      if (rows(f, 3) != 0) features[f].warp = {rows(f, 2), rows(f, 3), rows(f, 4)};
    }
    std::vector<data::Lookup> lookups(places.rows());
    for (Index t = 0; t < places.rows(); ++t) {
      auto& [column, first, knots, values] = lookups[t];
      column = as_position(places(t, 0)), first = as_position(places(t, 1));
      knots = get_vector(archive, concat("encoder/knots/", t));
      values = archive.numbers(concat("encoder/values/", t));
    }
    return std::make_shared<const data::Encoder>(as_position(get_number(archive, "encoder/n_columns")),
                                                 std::move(features), std::move(lookups));
  });
}

void put_model(Archive& archive, const model::Model& model) {
  const auto& [centers, sigma, inv_cov, basis, norm, projection] = model.units();
  const auto& [weights, bias, linear, normalize, counts, ranges, link] = model.readout();
  if (model.encoder()) put_encoder(archive, *model.encoder());
  archive.put("model/link", model::kLinkNames[int(link)]);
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
    if (archive.has("model/link"))
      readout.link = parse_option<model::Link>("link", get_name(archive, "model/link"), model::kLinkNames);
    return model::Model(std::move(units), std::move(readout), executor, get_encoder(archive));
  });
}

}  // namespace rbfnet::io
