#include "gil.hpp"

#include <thread>

namespace rbfnet::python {
namespace {

thread_local PyThreadState* released_by = nullptr;

void release() { released_by = PyEval_SaveThread(); }

void retake() {
  try {
    PyEval_RestoreThread(released_by);
  } catch (...) {
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

}  // namespace

ReleasedGil::ReleasedGil() { release(); }
ReleasedGil::~ReleasedGil() { retake(); }
RetakenGil::RetakenGil() { retake(); }
RetakenGil::~RetakenGil() { release(); }

void raise_pending_signal() {
  const RetakenGil gil;
  if (PyErr_CheckSignals() != 0) throw pybind11::error_already_set();
}

}  // namespace rbfnet::python
