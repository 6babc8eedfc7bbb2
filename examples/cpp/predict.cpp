// Reads rows from standard input and prints a saved model's outputs, computed as one batch.
#include <iomanip>
#include <iostream>
#include <iterator>
#include <rbfnet/rbfnet.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: predict MODEL < ROWS");
  const auto model = rbfnet::Model::load(argv[1]);
  const std::vector<double> x(std::istream_iterator<double>(std::cin), {});
  for (const double y : model.predict(rbfnet::Rows(x, model.n_features())))
    std::cout << std::setprecision(17) << y << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
