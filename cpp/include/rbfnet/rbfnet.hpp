// The C++ interface of rbfnet (C++17): ownership, exceptions and vectors over <rbfnet/rbfnet.h>, which
// documents the arguments. It is all inline, so any compiler and standard library can use one binary.
#pragma once

#include <rbfnet/rbfnet.h>

#include <cstdint>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace rbfnet {
inline namespace api {  // keeps these names apart from the library's own

class Error : public std::runtime_error {
 public:
  Error(int status, const std::string& message) : std::runtime_error(message), status_(status) {}
  int status() const noexcept { return status_; }  // an rbfnet_status

 private:
  int status_;
};

namespace detail {

inline void check(int status) {
  if (status != RBFNET_OK) throw Error(status, rbfnet_last_error());
}

// For the functions that fail without a status.
template <class Value>
Value checked(Value value, Value failure) {
  if (value == failure) check(RBFNET_INVALID_ARGUMENT);
  return value;
}

template <class T, class F32, class F64, class... Arguments>
void call(F32 in_float32, F64 in_float64, Arguments... arguments) {
  if constexpr (std::is_same_v<T, float>) {
    check(in_float32(arguments...));
  } else {
    check(in_float64(arguments...));
  }
}

// Empty for an impossible shape, which the library then reports.
template <class T>
std::vector<T> room_for(std::int64_t rows, std::int64_t cols) {
  const bool is_possible = rows > 0 && cols > 0 && rows <= PTRDIFF_MAX / std::int64_t(sizeof(T)) / cols;
  return std::vector<T>(is_possible ? std::size_t(rows * cols) : 0);
}

template <class Container>
std::int64_t length(const Container& values) {
  return std::int64_t(std::size(values));
}

inline void require_rows(const char* name, std::int64_t rows, std::int64_t expected) {
  if (rows != expected)
    throw Error(RBFNET_INVALID_ARGUMENT, std::string(name) + " must have " + std::to_string(expected) +
                                             " rows, but has " + std::to_string(rows));
}

inline const double* weights_or_null(const std::vector<double>& weights, std::int64_t n_rows) {
  if (weights.empty()) return nullptr;
  require_rows("sample_weight", length(weights), n_rows);
  return weights.data();
}

}  // namespace detail

// A view of the caller's row-major float or double matrix.
template <class T>
struct Rows {
  Rows(const T* first, std::int64_t n_rows, std::int64_t n_cols) : data(first), rows(n_rows), cols(n_cols) {}

  // All of a vector, array or span.
  template <class Container>
  Rows(const Container& values, std::int64_t n_cols)
      : Rows(std::data(values), n_cols > 0 ? detail::length(values) / n_cols : 0, n_cols) {
    if (rows * cols != detail::length(values))
      throw Error(RBFNET_INVALID_ARGUMENT,
                  std::to_string(std::size(values)) + " values do not make rows of " + std::to_string(cols));
  }

  operator rbfnet_matrix() const { return {data, rows, cols}; }

  const T* data;
  std::int64_t rows, cols;
};

template <class Container>
Rows(const Container& values, std::int64_t) -> Rows<std::decay_t<decltype(*std::data(values))>>;

struct Units : rbfnet_units {
  explicit Units(Rows<double> given_centers) : rbfnet_units{} { centers = given_centers; }
};

struct Readout : rbfnet_readout {
  explicit Readout(Rows<double> given_weights) : rbfnet_readout{} { weights = given_weights; }
};

struct Options : rbfnet_options {
  Options() : rbfnet_options{} { detail::check(rbfnet_default_options(this, sizeof(rbfnet_options))); }
};

struct KMeansOptions : rbfnet_kmeans_options {
  KMeansOptions() : rbfnet_kmeans_options{} {
    detail::check(rbfnet_default_kmeans_options(this, sizeof(rbfnet_kmeans_options)));
  }
};

template <class T>
struct ValueAndGradient {
  std::vector<T> values, gradients;
};

// Immutable and safe to share between threads. Copies share one network.
class Model {
 public:
  Model(const Units& units, const Readout& readout)
      : Model([&](rbfnet_model** made) { detail::check(rbfnet_create(&units, &readout, made)); }) {}

  static Model load(const std::string& path) {
    return Model([&](rbfnet_model** made) { detail::check(rbfnet_load(path.c_str(), made)); });
  }

  template <class T>
  static Model fit(Rows<T> x, Rows<T> y, const Options& options = {},
                   const std::vector<double>& sample_weight = {}) {
    detail::require_rows("y", y.rows, x.rows);
    return Model([&](rbfnet_model** made) {
      detail::call<T>(rbfnet_fit_f32, rbfnet_fit_f64, x.data, x.rows, x.cols, y.data, y.cols,
                      detail::weights_or_null(sample_weight, x.rows), &options, made);
    });
  }

  template <class T>
  static Model fit_classes(Rows<T> x, const std::vector<std::int32_t>& labels, std::int64_t n_classes,
                           const Options& options = {}, const std::vector<double>& sample_weight = {}) {
    detail::require_rows("labels", detail::length(labels), x.rows);
    return Model([&](rbfnet_model** made) {
      detail::call<T>(rbfnet_fit_classes_f32, rbfnet_fit_classes_f64, x.data, x.rows, x.cols, labels.data(),
                      n_classes, detail::weights_or_null(sample_weight, x.rows), &options, made);
    });
  }

  void save(const std::string& path) const { detail::check(rbfnet_save(handle(), path.c_str())); }

  const rbfnet_model* handle() const noexcept { return handle_.get(); }
  std::int64_t n_features() const { return detail::checked<std::int64_t>(rbfnet_n_features(handle()), -1); }
  std::int64_t n_outputs() const { return detail::checked<std::int64_t>(rbfnet_n_outputs(handle()), -1); }
  std::int64_t n_centers() const { return detail::checked<std::int64_t>(rbfnet_n_centers(handle()), -1); }
  std::string warnings() const { return detail::checked<const char*>(rbfnet_warnings(handle()), nullptr); }

  // The forms that write to the caller's arrays allocate nothing on small inputs.
  template <class T>
  void predict(Rows<T> x, T* out, std::int64_t out_len, int n_threads = 0) const {
    detail::call<T>(rbfnet_predict_f32, rbfnet_predict_f64, handle(), x.data, x.rows, x.cols, out, out_len,
                    n_threads);
  }

  template <class T>
  std::vector<T> predict(Rows<T> x, int n_threads = 0) const {
    auto out = detail::room_for<T>(x.rows, n_outputs());
    predict(x, out.data(), detail::length(out), n_threads);
    return out;
  }

  template <class T>
  void value_and_gradient(Rows<T> x, T* values, std::int64_t values_len, T* gradients,
                          std::int64_t gradients_len, int n_threads = 0) const {
    detail::call<T>(rbfnet_value_and_gradient_f32, rbfnet_value_and_gradient_f64, handle(), x.data, x.rows,
                    x.cols, values, values_len, gradients, gradients_len, n_threads);
  }

  template <class T>
  ValueAndGradient<T> value_and_gradient(Rows<T> x, int n_threads = 0) const {
    ValueAndGradient<T> result{detail::room_for<T>(x.rows, n_outputs()),
                               detail::room_for<T>(x.rows, n_outputs() * n_features())};
    auto& [values, gradients] = result;
    value_and_gradient(x, values.data(), detail::length(values), gradients.data(), detail::length(gradients),
                       n_threads);
    return result;
  }

  // The predictions, and the standard deviation of a new observation about each.
  template <class T>
  std::pair<std::vector<T>, std::vector<T>> predict_with_std(Rows<T> x, int n_threads = 0) const {
    auto values = detail::room_for<T>(x.rows, n_outputs()), spreads = values;
    detail::call<T>(rbfnet_predict_with_std_f32, rbfnet_predict_with_std_f64, handle(), x.data, x.rows,
                    x.cols, values.data(), detail::length(values), spreads.data(), detail::length(spreads),
                    n_threads);
    return {std::move(values), std::move(spreads)};
  }

  template <class T>
  std::vector<T> hessian(Rows<T> x, int n_threads = 0) const {
    auto out = detail::room_for<T>(x.rows, n_outputs() * n_features() * n_features());
    detail::call<T>(rbfnet_hessian_f32, rbfnet_hessian_f64, handle(), x.data, x.rows, x.cols, out.data(),
                    detail::length(out), n_threads);
    return out;
  }

 private:
  template <class Make, class = std::enable_if_t<std::is_invocable_v<Make, rbfnet_model**>>>
  explicit Model(Make make) {
    rbfnet_model* made = nullptr;
    make(&made);
    handle_.reset(made, rbfnet_free);
  }

  std::shared_ptr<rbfnet_model> handle_;
};

template <class T>
std::vector<T> distances(const Units& units, Rows<T> x, bool squared = false, int n_threads = 0) {
  auto out = detail::room_for<T>(x.rows, units.centers.rows);
  detail::call<T>(rbfnet_distances_f32, rbfnet_distances_f64, &units, x.data, x.rows, x.cols, squared,
                  out.data(), detail::length(out), n_threads);
  return out;
}

template <class T>
std::vector<T> activations(const Units& units, Rows<T> x, int n_threads = 0) {
  auto out = detail::room_for<T>(x.rows, units.centers.rows);
  detail::call<T>(rbfnet_activations_f32, rbfnet_activations_f64, &units, x.data, x.rows, x.cols, out.data(),
                  detail::length(out), n_threads);
  return out;
}

struct Clustering {
  std::vector<double> centers;
  std::vector<std::int32_t> labels;
  std::vector<double> counts;
  double inertia;
  std::int64_t n_iter;
};

template <class T>
Clustering kmeans(Rows<T> x, std::int64_t n_clusters, const KMeansOptions& options = {},
                  const std::vector<double>& sample_weight = {}) {
  using detail::length, detail::room_for;
  auto centers = room_for<double>(n_clusters, x.cols), counts = room_for<double>(n_clusters, 1);
  auto labels = room_for<std::int32_t>(x.rows, 1);
  rbfnet_clustering result{
      centers.data(), length(centers), labels.data(), length(labels), counts.data(), length(counts), 0, 0, 0};
  detail::call<T>(rbfnet_kmeans_f32, rbfnet_kmeans_f64, x.data, x.rows, x.cols, n_clusters,
                  detail::weights_or_null(sample_weight, x.rows), &options, &result);
  centers.resize(std::size_t(result.n_clusters * x.cols));
  counts.resize(std::size_t(result.n_clusters));
  return {std::move(centers), std::move(labels), std::move(counts), result.inertia, result.n_iter};
}

template <class T>
std::vector<T> lstsq(Rows<T> a, Rows<T> b, double ridge = 0, int n_threads = 0) {
  detail::require_rows("b", b.rows, a.rows);
  auto out = detail::room_for<T>(a.cols, b.cols);
  detail::call<T>(rbfnet_lstsq_f32, rbfnet_lstsq_f64, a.data, a.rows, a.cols, b.data, b.cols, ridge,
                  out.data(), detail::length(out), n_threads);
  return out;
}

inline std::string version() { return rbfnet_version(); }
inline std::string isa() { return detail::checked<const char*>(rbfnet_isa(), nullptr); }

}  // namespace api
}  // namespace rbfnet
