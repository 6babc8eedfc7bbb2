#include "train/encoder/plain.hpp"

#include "data/order.hpp"

namespace rbfnet::train {

data::Encoder::Pointer plain_encoder(const data::Samples& samples) {
  constexpr Index kRows = 1000;
  Random random(0);
  const Matrix<double> X = samples.select(random.sample(samples.size(), kRows)).features();
  std::vector<data::Feature> features;
  for (Index f = 0; f < X.cols(); ++f) {
    std::vector<double> values = data::column(X, f);
    std::erase_if(values, [](double x) { return std::isnan(x); });
    features.push_back({f, values.empty() ? 0 : data::median(values)});
  }
  return std::make_shared<data::Encoder>(X.cols(), std::move(features), std::vector<data::Lookup>());
}

}  // namespace rbfnet::train
