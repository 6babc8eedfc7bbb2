// `evaluate FILE` prints what a saved model answers for the rows in standard input: a line of predictions,
// then one of values and one of gradients, in float32 and then in float64.
#include <iomanip>
#include <iostream>
#include <iterator>
#include <rbfnet/rbfnet.hpp>

template <class T>
void print_answers(const rbfnet::Model& model, const std::vector<double>& numbers) {
  const std::vector<T> data(numbers.begin(), numbers.end());
  const rbfnet::Rows x(data, model.n_features());
  const auto [values, gradients] = model.value_and_gradient(x);
  for (const auto& line : {model.predict(x), values, gradients}) {
    for (const T value : line) std::cout << std::setprecision(17) << value << ' ';
    std::cout << '\n';
  }
}

int main(int, char** argv) {
  const auto model = rbfnet::Model::load(argv[1]);
  const std::vector<double> numbers(std::istream_iterator<double>(std::cin), {});
  print_answers<float>(model, numbers);
  print_answers<double>(model, numbers);
}
