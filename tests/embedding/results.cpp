// Calls all of the C++ interface on the rows in standard input, and prints each result as a named line.
#include <iomanip>
#include <iostream>
#include <iterator>
#include <rbfnet/rbfnet.hpp>

using rbfnet::Model, rbfnet::Rows;

template <class Values>
void print(const char* name, const Values& values) {
  std::cout << name << std::setprecision(17);
  for (const auto value : values) std::cout << ' ' << value;
  std::cout << '\n';
}

template <class Job>
void print_status(const char* name, Job job) try {
  job();
} catch (const rbfnet::Error& error) {
  std::cout << name << ' ' << error.status() << '\n';
}

template <class T>
void print_fits(Rows<T> x, Rows<T> y, const std::vector<double>& weights) {
  rbfnet::Options options;
  options.n_centers = 6;
  print("fit", Model::fit(x, y, options, weights).predict(x));
  std::vector<std::int32_t> labels;
  for (int i = 0; i < x.rows; ++i) labels.push_back((y.data[2 * i] > 0) + (y.data[2 * i] > 0.5));
  print("fit_classes", Model::fit_classes(x, labels, 3, options, weights).predict(x));

  options.center_rule = "random", options.sigma_rule = "neighbors", options.n_neighbors = 3;
  options.basis = "cauchy", options.norm = "manhattan", options.covariance = "spherical";
  options.ridge = 0.1, options.degree = 1, options.seed = 5;
  options.normalize = RBFNET_NORMALIZE_COUNTS, options.refine = RBFNET_REFINE_NO;
  print("fit_options", Model::fit(x, y, options).predict(x));
}

template <class T>
void print_all(const std::vector<double>& numbers) {
  const std::vector<T> data(numbers.begin(), numbers.end());
  const Rows x(data.data(), 100, 3), y(data.data() + 300, 100, 2);
  const std::vector<double> weights(numbers.begin() + 500, numbers.end()), inv_cov{2, 1, 0, 1, 2, 0, 0, 0, 1};

  rbfnet::Units units(Rows(numbers.data(), 7, 3));
  units.inv_cov = Rows(inv_cov, 3);
  print("distances", rbfnet::distances(units, x));
  print("squares", rbfnet::distances(units, x, true));
  units.sigma = Rows(weights.data(), 7, 1), units.basis = "matern32";
  print("activations", rbfnet::activations(units, x));

  rbfnet::Readout readout(Rows(numbers.data(), 7, 2));
  readout.bias = Rows(numbers.data(), 1, 2), readout.linear = Rows(numbers.data(), 3, 2);
  readout.counts = Rows(weights.data(), 7, 1), readout.normalize = true;
  const Model model(units, readout);
  model.save("made.rbf");
  print("shape", std::vector{model.n_centers(), model.n_features(), model.n_outputs()});
  print("predict", model.predict(x));
  print("values", model.value_and_gradient(x).values);
  print("gradients", model.value_and_gradient(x).gradients);
  print("hessians", model.hessian(x));
  print("spreads", Model::load("network.rbf").predict_with_std(x).second);
  print("scores", Model::load("classifier.rbf").predict(x));

  rbfnet::KMeansOptions options;
  options.seed = 3;
  const auto [centers, labels, counts, inertia, n_iter] = rbfnet::kmeans(x, 4, options, weights);
  print("centers", centers), print("labels", labels), print("counts", counts);
  print("progress", std::vector{inertia, double(n_iter)});
  print("lstsq", rbfnet::lstsq(x, y, 0.5));
  print_fits(x, y, weights);

  print_status("missing", [] { Model::load("missing.rbf"); });
  print_status("ragged", [&] { Rows(inv_cov, 2); });
  print_status("negative", [&] { model.predict(Rows(data.data(), -1, 3)); });
  print_status("short", [&] { Model::fit(x, y, {}, inv_cov); });
}

int main(int, char** argv) {
  std::cout << rbfnet::version() << ' ' << rbfnet::isa() << '\n';
  const std::vector<double> numbers(std::istream_iterator<double>(std::cin), {});
  argv[1] == std::string("float32") ? print_all<float>(numbers) : print_all<double>(numbers);
}
