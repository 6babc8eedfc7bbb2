// Making, storing and evaluating models.
#include <cctype>

#include "capi/arguments.hpp"
#include "capi/barrier.hpp"
#include "io/file.hpp"
#include "io/formula_records.hpp"
#include "io/records.hpp"
#include "model/hessian.hpp"

namespace rbfnet::capi {
namespace {

std::vector<double> to_vector(const rbfnet_matrix& given, const char* name) {
  const Matrix<double> matrix = to_matrix(given, name);
  require(matrix.rows() <= 1 || matrix.cols() == 1, name, " must be one row or one column, but has ",
          matrix.rows(), " × ", matrix.cols(), " values");
  return {matrix.values().begin(), matrix.values().end()};
}

model::Readout to_readout(const rbfnet_readout* given) {
  const auto& [weights, bias, linear, counts, normalize] = dereference(given, "readout");
  model::Readout readout{to_matrix(weights, "weights"), to_vector(bias, "bias"), to_matrix(linear, "linear"),
                         as_integer(normalize, "normalize", 0, 1) == 1, to_vector(counts, "counts")};
  if (readout.bias.empty()) readout.bias.resize(readout.weights.cols());
  return readout;
}

std::filesystem::path as_path(const char* utf8) {
  const std::string_view text = &dereference(utf8, "path");
  return std::u8string(text.begin(), text.end());
}

// Returns `use(model)`, of a Model or a Formula.
auto with_model(const rbfnet_model* handle, auto use) {
  return std::visit(use, dereference(handle, "model").model);
}

// Python's own record begins with the name of the class.
[[noreturn]] void reject_class(const io::Archive& archive) {
  constexpr std::string_view kStart = R"({"class": ")";
  const std::string& record = archive.bytes("python");
  std::string name;
  for (std::size_t i = kStart.size(); i < record.size() && name.size() < 64 && std::isalnum(record[i] & 127);
       ++i)
    name += char(record[i] & 127);
  if (name == "RBFInterpolator")
    throw io::BadFile(
        "only Python can run this RBFInterpolator: C needs one that is global, has no NaN in its "
        "values, merges duplicates alike for all outputs, and was saved by rbfnet 0.3.0 or later");
  throw io::BadFile(concat("this file holds a ", name, ", which only Python can run"));
}

rbfnet_model load(const io::Archive& archive, Executor& executor) {
  if (io::has_formula(archive)) return {io::get_formula(archive, executor)};
  if (!archive.has("model/centers") && archive.has("python")) reject_class(archive);
  rbfnet_model loaded{io::get_model(archive, executor)};
  if (archive.has("uncertainty/anchors"))
    loaded.uncertainty = io::get_uncertainty(archive, std::get<model::Model>(loaded.model), executor);
  return loaded;
}

template <class Q>
View<const Q> as_queries(const auto& model, const Q* x, Index n_rows, Index n_features) {
  require(n_features == model.n_features(), "n_features must be the model's ", model.n_features(),
          ", but is ", n_features);
  return as_view(x, n_rows, n_features, "x");
}

int evaluate(const rbfnet_model* handle, int n_threads, auto job) {
  return guarded([&] {
    Executor executor(n_threads);
    with_model(handle, [&](const auto& model) { job(model, executor); });
  });
}

template <class Q>
int predict(const rbfnet_model* handle, const Q* x, Index n_rows, Index n_features, Q* out, Index out_len,
            int n_threads) {
  return evaluate(handle, n_threads, [&](const auto& model, Executor& executor) {
    const auto rows = as_queries(model, x, n_rows, n_features);
    const auto results = as_output(out, out_len, n_rows, model.n_outputs(), "out");
    require_apart({results, "out"}, {{rows, "x"}});
    model.predict(rows, results, executor);
  });
}

template <class Q>
int predict_with_std(const rbfnet_model* handle, const Q* x, Index n_rows, Index n_features, Q* values,
                     Index values_len, Q* spreads, Index spreads_len, int n_threads) {
  return guarded([&] {
    Executor executor(n_threads);
    require(dereference(handle, "model").uncertainty.has_value(),
            "the model has no error bars, which only a fitted regression has");
    const auto& model = std::get<model::Model>(handle->model);
    const auto rows = as_queries(model, x, n_rows, n_features);
    const auto means = as_output(values, values_len, n_rows, model.n_outputs(), "values");
    const auto deviations = as_output(spreads, spreads_len, n_rows, model.n_outputs(), "spreads");
    require_apart({means, "values"}, {{rows, "x"}});
    require_apart({deviations, "spreads"}, {{rows, "x"}, {means, "values"}});
    model.predict(rows, means, executor);
    handle->uncertainty->spread<Q>(model, rows, means, deviations, executor);
  });
}

template <class Q>
int differentiate(const rbfnet_model* handle, const Q* x, Index n_rows, Index n_features, Q* values,
                  Index values_len, Q* gradients, Index gradients_len, int n_threads) {
  return evaluate(handle, n_threads, [&](const auto& model, Executor& executor) {
    const auto rows = as_queries(model, x, n_rows, n_features);
    const auto results = as_output(values, values_len, n_rows, model.n_outputs(), "values");
    const auto slopes =
        as_output(gradients, gradients_len, n_rows, model.n_outputs() * n_features, "gradients");
    require_apart({results, "values"}, {{rows, "x"}});
    require_apart({slopes, "gradients"}, {{rows, "x"}, {results, "values"}});
    model.differentiate(rows, results, slopes, executor);
  });
}

template <class Q>
int hessian(const rbfnet_model* handle, const Q* x, Index n_rows, Index n_features, Q* out, Index out_len,
            int n_threads) {
  return evaluate(handle, n_threads, [&](const auto& model, Executor& executor) {
    const auto rows = as_queries(model, x, n_rows, n_features);
    const Index width = element_count(model.n_outputs() * n_features, n_features, "out");
    const auto results = as_output(out, out_len, n_rows, width, "out");
    require_apart({results, "out"}, {{rows, "x"}});
    write_hessians(model, rows, results, executor);
  });
}

}  // namespace
}  // namespace rbfnet::capi

using namespace rbfnet;
using namespace rbfnet::capi;

int rbfnet_create(const rbfnet_units* units, const rbfnet_readout* readout, rbfnet_model** model) {
  return make_handle(model, [&] {
    Executor executor;
    return rbfnet_model{rbfnet::model::Model(to_units(units), to_readout(readout), executor)};
  });
}

int rbfnet_load(const char* path, rbfnet_model** model) {
  return make_handle(model, [&] {
    Executor executor;
    return load(io::read_archive(as_path(path)), executor);
  });
}

int rbfnet_save(const rbfnet_model* model, const char* path) {
  return guarded([&] {
    const FloatMode mode;
    io::Archive archive;
    const auto* network = std::get_if<rbfnet::model::Model>(&dereference(model, "model").model);
    require(network, "an interpolator cannot be saved from C, which does not hold its values; copy its file");
    io::put_model(archive, *network);
    if (model->uncertainty) io::put_uncertainty(archive, *model->uncertainty);
    io::write_archive(archive, as_path(path));
  });
}

void rbfnet_free(rbfnet_model* model) { delete model; }

int64_t rbfnet_n_features(const rbfnet_model* model) {
  return guarded_value<Index>(
      -1, [&] { return with_model(model, [](const auto& own) { return own.n_features(); }); });
}

int64_t rbfnet_n_outputs(const rbfnet_model* model) {
  return guarded_value<Index>(
      -1, [&] { return with_model(model, [](const auto& own) { return own.n_outputs(); }); });
}

int64_t rbfnet_n_centers(const rbfnet_model* model) {
  return guarded_value<Index>(
      -1, [&] { return with_model(model, [](const auto& own) { return own.units().count(); }); });
}

int rbfnet_predict_f64(const rbfnet_model* model, const double* x, int64_t n_rows, int64_t n_features,
                       double* out, int64_t out_len, int n_threads) {
  return predict(model, x, n_rows, n_features, out, out_len, n_threads);
}

int rbfnet_predict_f32(const rbfnet_model* model, const float* x, int64_t n_rows, int64_t n_features,
                       float* out, int64_t out_len, int n_threads) {
  return predict(model, x, n_rows, n_features, out, out_len, n_threads);
}

int rbfnet_predict_with_std_f64(const rbfnet_model* model, const double* x, int64_t n_rows,
                                int64_t n_features, double* values, int64_t values_len, double* spreads,
                                int64_t spreads_len, int n_threads) {
  return predict_with_std(model, x, n_rows, n_features, values, values_len, spreads, spreads_len, n_threads);
}

int rbfnet_predict_with_std_f32(const rbfnet_model* model, const float* x, int64_t n_rows, int64_t n_features,
                                float* values, int64_t values_len, float* spreads, int64_t spreads_len,
                                int n_threads) {
  return predict_with_std(model, x, n_rows, n_features, values, values_len, spreads, spreads_len, n_threads);
}

int rbfnet_value_and_gradient_f64(const rbfnet_model* model, const double* x, int64_t n_rows,
                                  int64_t n_features, double* values, int64_t values_len, double* gradients,
                                  int64_t gradients_len, int n_threads) {
  return differentiate(model, x, n_rows, n_features, values, values_len, gradients, gradients_len, n_threads);
}

int rbfnet_value_and_gradient_f32(const rbfnet_model* model, const float* x, int64_t n_rows,
                                  int64_t n_features, float* values, int64_t values_len, float* gradients,
                                  int64_t gradients_len, int n_threads) {
  return differentiate(model, x, n_rows, n_features, values, values_len, gradients, gradients_len, n_threads);
}

int rbfnet_hessian_f64(const rbfnet_model* model, const double* x, int64_t n_rows, int64_t n_features,
                       double* out, int64_t out_len, int n_threads) {
  return hessian(model, x, n_rows, n_features, out, out_len, n_threads);
}

int rbfnet_hessian_f32(const rbfnet_model* model, const float* x, int64_t n_rows, int64_t n_features,
                       float* out, int64_t out_len, int n_threads) {
  return hessian(model, x, n_rows, n_features, out, out_len, n_threads);
}
