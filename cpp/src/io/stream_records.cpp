#include "io/stream_records.hpp"

#include <algorithm>
#include <cmath>

#include "io/entries.hpp"
#include "stream/start.hpp"

namespace rbfnet::io {
namespace {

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

}  // namespace

void put_statistics(Archive& archive, const stream::Statistics& sums) {
  const auto& [gram, moments, target_squares, total_weight, n_rows, n_unpenalized] = sums.summary.equations;
  archive.put("sums/gram", lower_triangle(gram));
  archive.put("sums/moments", moments);
  archive.put("sums/target_squares", as_row(target_squares));
  archive.put("sums/total_weight", Matrix<double>(1, 1, total_weight));
  archive.put("sums/n_rows", Matrix<double>(1, 1, n_rows));
  archive.put("sums/n_unpenalized", Matrix<double>(1, 1, n_unpenalized));
  archive.put("sums/root", sums.summary.r_factor);
  archive.put("sums/least", as_row(sums.bounds.least));
  archive.put("sums/most", as_row(sums.bounds.most));
}

stream::Statistics get_statistics(const Archive& archive) {
  return blaming_the_file([&] {
    const Matrix<double>&moments = archive.numbers("sums/moments"), &r_factor = archive.numbers("sums/root");
    const Index p = moments.rows(), k = moments.cols();
    lstsq::NormalEquations equations{
        get_symmetric(archive, "sums/gram", p),     moments,
        get_vector(archive, "sums/target_squares"), get_size(archive, "sums/total_weight"),
        get_integer(archive, "sums/n_rows", 0),     get_integer(archive, "sums/n_unpenalized", 0, p)};
    data::TargetBounds bounds(k);
    bounds.least = get_vector(archive, "sums/least"), bounds.most = get_vector(archive, "sums/most");
    require(std::ssize(equations.target_squares) == k && std::ssize(bounds.least) == k &&
                std::ssize(bounds.most) == k &&
                (r_factor.empty() || (r_factor.rows() == p && r_factor.cols() == p + k)),
            "the sums must all be of ", p, " columns and ", k, " targets");
    require(
        equations.is_finite() && all_finite(equations.gram) && all_finite(moments) && all_finite(r_factor),
        "the sums must be finite");
    require(could_be_sums(equations), "the sums must be those of squares and products");
    for (Index o = 0; o < k; ++o)
      require(equations.n_rows == 0 || (bounds.least[o] <= bounds.most[o] && equations.total_weight > 0),
              "the sums' rows must have a weight and a range");
    return stream::Statistics{{std::move(equations), r_factor}, std::move(bounds)};
  });
}

void put_stream(Archive& archive, const stream::Learner& learner) {
  const auto& [degree, ridge, revises_ridge, n_classes, weight_unit] = learner.problem().settings;
  put_statistics(archive, learner.total());
  archive.put("stream/target_origin", as_row(learner.problem().regressors.target_origin()));
  archive.put("stream/center", learner.center());
  archive.put("stream/degree", Matrix<double>(1, 1, degree));
  archive.put("stream/ridge", Matrix<double>(1, 1, ridge));
  archive.put("stream/revises_ridge", Matrix<double>(1, 1, revises_ridge));
  archive.put("stream/n_classes", Matrix<double>(1, 1, n_classes.value_or(0)));
  archive.put("stream/weight_unit", Matrix<double>(1, 1, weight_unit));
}

stream::Stream get_stream(const Archive& archive, const model::Model& model, Executor& executor) {
  return blaming_the_file([&] {
    const Index n_classes = get_integer(archive, "stream/n_classes", 0);
    const stream::Settings settings{
        int(get_integer(archive, "stream/degree", -1, 1)), get_size(archive, "stream/ridge"),
        get_flag(archive, "stream/revises_ridge"), n_classes > 0 ? std::optional(n_classes) : std::nullopt,
        get_size(archive, "stream/weight_unit")};
    std::vector<double> origin = get_vector(archive, "stream/target_origin");
    require_finite(archive.numbers("stream/target_origin"), "stream/target_origin");
    stream::Statistics sums = get_statistics(archive);
    const lstsq::NormalEquations& equations = sums.summary.equations;
    const Index k = model.n_outputs(), n_tail = train::tail_size(settings.degree, model.units().n_features());
    require(equations.moments.rows() == model.units().count() + n_tail && equations.moments.cols() == k &&
                equations.n_unpenalized == n_tail && std::ssize(origin) == k && settings.weight_unit > 0 &&
                (!settings.n_classes || settings.n_classes == std::max<Index>(k, 2)),
            "the sums must belong to the model");
    Matrix<double> center =
        archive.has("stream/center") ? archive.numbers("stream/center") : Matrix<double>();
    require(center.empty() ||
                (center.rows() == equations.moments.rows() && center.cols() == k && all_finite(center)),
            "stream/center must be finite, and belong to the model");
    return stream::resume(model, settings, std::move(origin), std::move(sums), std::move(center), executor);
  });
}

}  // namespace rbfnet::io
