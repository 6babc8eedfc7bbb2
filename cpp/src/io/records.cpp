#include "io/records.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/names.hpp"

namespace rbfnet::io {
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

Index get_integer(const Archive& archive, const std::string& name, double least, double most = 0x1p53) {
  const double value = get_number(archive, name);
  require(value >= least && value <= most && value == Index(value), name, " must not be ", value);
  return Index(value);
}

double get_size(const Archive& archive, const std::string& name) {
  const double value = get_number(archive, name);
  require(value >= 0 && std::isfinite(value), name, " must not be ", value);
  return value;
}

Matrix<double> lower_triangle(const Matrix<double>& symmetric) {
  Matrix<double> packed(1, symmetric.rows() * (symmetric.rows() + 1) / 2);
  double* next = packed.data();
  for (Index i = 0; i < symmetric.rows(); ++i) next = std::copy_n(&symmetric(i, 0), i + 1, next);
  return packed;
}

Matrix<double> get_symmetric(const Archive& archive, const std::string& name, Index size) {
  const Matrix<double>& packed = archive.numbers(name);
  require(size < 1 << 30 && packed.size() == size * (size + 1) / 2, name, " must be a triangle of side ",
          size);
  Matrix<double> matrix(size, size);
  const double* next = packed.data();
  for (Index i = 0; i < size; ++i)
    for (Index j = 0; j <= i; ++j) matrix(i, j) = matrix(j, i) = *next++;
  return matrix;
}

// Squares are not negative, and bound the products (Cauchy and Schwarz), with room for rounding and
// underflow.
bool could_be_sums(const lstsq::NormalEquations& equations) {
  const auto length = [](double square) { return square >= 0 ? std::sqrt(2 * square + 1e-290) : NAN; };
  for (Index j = 0; j < equations.moments.rows(); ++j)
    for (Index o = 0; o < equations.moments.cols(); ++o)
      if (!(std::abs(equations.moments(j, o)) <=
            length(equations.gram(j, j)) * length(equations.target_squares[o])))
        return false;
  return true;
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

void put_tally(Archive& archive, const stream::Tally& tally) {
  const auto& [gram, moments, target_squares, total_weight, n_rows, n_unpenalized] = tally.summary.equations;
  archive.put("sums/gram", lower_triangle(gram));
  archive.put("sums/moments", moments);
  archive.put("sums/target_squares", as_row(target_squares));
  archive.put("sums/total_weight", Matrix<double>(1, 1, total_weight));
  archive.put("sums/n_rows", Matrix<double>(1, 1, n_rows));
  archive.put("sums/n_unpenalized", Matrix<double>(1, 1, n_unpenalized));
  archive.put("sums/root", tally.summary.root);
  archive.put("sums/least", as_row(tally.bounds.least));
  archive.put("sums/most", as_row(tally.bounds.most));
}

stream::Tally get_tally(const Archive& archive) {
  return blaming_the_file([&] {
    const Matrix<double>&moments = archive.numbers("sums/moments"), &root = archive.numbers("sums/root");
    const Index p = moments.rows(), k = moments.cols();
    lstsq::NormalEquations equations{
        get_symmetric(archive, "sums/gram", p),     moments,
        get_vector(archive, "sums/target_squares"), get_size(archive, "sums/total_weight"),
        get_integer(archive, "sums/n_rows", 0),     get_integer(archive, "sums/n_unpenalized", 0, p)};
    data::TargetBounds bounds(k);
    bounds.least = get_vector(archive, "sums/least"), bounds.most = get_vector(archive, "sums/most");
    require(std::ssize(equations.target_squares) == k && std::ssize(bounds.least) == k &&
                std::ssize(bounds.most) == k && (root.empty() || (root.rows() == p && root.cols() == p + k)),
            "the sums must all be of ", p, " columns and ", k, " targets");
    require(equations.is_finite() && all_finite(equations.gram) && all_finite(moments) && all_finite(root),
            "the sums must be finite");
    require(could_be_sums(equations), "the sums must be those of squares and products");
    for (Index o = 0; o < k; ++o)
      require(equations.n_rows == 0 || (bounds.least[o] <= bounds.most[o] && equations.total_weight > 0),
              "the sums' rows must have a weight and a range");
    return stream::Tally{{std::move(equations), root}, std::move(bounds)};
  });
}

void put_stream(Archive& archive, const stream::Stream& stream) {
  const auto& [degree, ridge, revises_ridge, n_classes, weight_unit] = stream.settings();
  put_tally(archive, stream.total());
  archive.put("stream/target_origin", as_row(stream.target_origin()));
  archive.put("stream/degree", Matrix<double>(1, 1, degree));
  archive.put("stream/ridge", Matrix<double>(1, 1, ridge));
  archive.put("stream/revises_ridge", Matrix<double>(1, 1, revises_ridge));
  archive.put("stream/n_classes", Matrix<double>(1, 1, n_classes.value_or(0)));
  archive.put("stream/weight_unit", Matrix<double>(1, 1, weight_unit));
}

stream::Stream get_stream(const Archive& archive, const model::Model& model, Executor& executor) {
  return blaming_the_file([&] {
    const Index n_classes = get_integer(archive, "stream/n_classes", 0);
    const stream::StreamSettings settings{
        int(get_integer(archive, "stream/degree", -1, 1)), get_size(archive, "stream/ridge"),
        get_flag(archive, "stream/revises_ridge"), n_classes > 0 ? std::optional(n_classes) : std::nullopt,
        get_size(archive, "stream/weight_unit")};
    std::vector<double> origin = get_vector(archive, "stream/target_origin");
    require_finite(archive.numbers("stream/target_origin"), "stream/target_origin");
    stream::Tally tally = get_tally(archive);
    const lstsq::NormalEquations& equations = tally.summary.equations;
    const Index k = model.n_outputs(), n_tail = train::tail_size(settings.degree, model.n_features());
    require(equations.moments.rows() == model.units().count() + n_tail && equations.moments.cols() == k &&
                equations.n_unpenalized == n_tail && std::ssize(origin) == k && settings.weight_unit > 0 &&
                (!settings.n_classes || settings.n_classes == std::max<Index>(k, 2)),
            "the sums must belong to the model");
    return stream::Stream(model, settings, std::move(origin), std::move(tally), executor);
  });
}

}  // namespace rbfnet::io
