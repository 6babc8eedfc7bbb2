// A libFuzzer target for the model loader; tests/fuzz/run builds and runs it.
#include <cstdint>
#include <string>

#include "io/formula_records.hpp"
#include "io/records.hpp"
#include "io/stream_records.hpp"
#include "model/hessian.hpp"

using namespace rbfnet;

namespace {

// Makes the size and the checksum right, or nearly every mutation would stop at them.
void seal(std::string& bytes) {
  if (bytes.size() < io::Archive::kHeaderSize + 4) return;
  const auto write = [&](std::size_t at, std::uint64_t value, int size) {
    for (int i = 0; i < size; ++i) bytes[at + i] = char(value >> 8 * i);
  };
  write(io::Archive::kHeaderSize - 8, bytes.size(), 8);
  write(bytes.size() - 4, io::checksum(std::string_view(bytes).substr(0, bytes.size() - 4)), 4);
}

// Whatever loads must also be safe to evaluate.
template <class T>
void evaluate(const auto& model, Index n_rows, Executor& executor) {
  const Matrix<T> X(n_rows, model.n_features(), 0.5);
  Matrix<T> values(n_rows, model.n_outputs()), gradients(n_rows, model.n_outputs() * model.n_features());
  model.template predict<T>(X, values.view(), executor);
  model.template differentiate<T>(X, values.view(), gradients.view(), executor);
  if (gradients.cols() > 100) return;
  Matrix<T> hessians(n_rows, gradients.cols() * model.n_features());
  write_hessians(model, X.view(), hessians.view(), executor);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string bytes(data, data + size);
  seal(bytes);
  try {
    Executor executor(1);
    const io::Archive archive = io::Archive::parse(bytes);
    const model::Model model = io::get_model(archive, executor);
    evaluate<float>(model, 1, executor);
    evaluate<double>(model, 13, executor);
    if (io::has_formula(archive)) evaluate<double>(io::get_formula(archive, executor), 3, executor);
    if (archive.has("sums/gram")) io::get_stream(archive, model, executor).flushed(executor)->solve(executor);
    const model::Uncertainty uncertainty = io::get_uncertainty(archive, model, executor);
    const Matrix<double> X(2, model.n_features(), 1), predictions(2, model.n_outputs());
    Matrix<double> spreads = predictions;
    uncertainty.spread<double>(model, X, predictions, spreads.view(), executor);
  } catch (const std::invalid_argument&) {
  } catch (const TooLarge&) {
  }
  return 0;
}
