// The GIL around a call into the core.
//
// Once the interpreter is exiting, Python before 3.14 ends a daemon thread that asks for the GIL by unwinding
// its stack. Through pybind11's guards or an OpenMP region that aborts the process, so these park the thread
// instead.
#pragma once

#include <pybind11/pybind11.h>

namespace rbfnet::python {

class ReleasedGil {
 public:
  ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ~ReleasedGil();
};

// Only within a ReleasedGil, on its thread.
class RetakenGil {
 public:
  RetakenGil();
  RetakenGil(const RetakenGil&) = delete;
  ~RetakenGil();
};

// Runs Python's signal handlers, and throws what they raise.
void raise_pending_signal();

}  // namespace rbfnet::python
