// What the functions that run a model from Python share.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <memory>
#include <optional>

#include "gil.h"
#include "signature.h"
#include "ulna/model.h"

namespace ulna::python {

/// What a Python Model or Session holds.
template <class Runner>
struct Bound {
  Runner runner;
  std::shared_ptr<const Signature> signature;
  /// A list of the Python objects that the engine calls. The engine only borrows them, so that the
  /// garbage collector sees every owner. Whatever may run the model must hold this.
  nb::object hooks = nb::none();
  nb::object recipe = nb::none();  ///< How a model was loaded, for pickling it.

  std::array<nb::object*, 2> references() { return {&hooks, &recipe}; }
};

/// The garbage collector's slots for a class that lists its `references()`.
template <class T>
int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nb::inst_ready(self)) return 0;
  for (const nb::object* held : nb::inst_ptr<T>(self)->references()) Py_VISIT(held->ptr());
  return 0;
}

template <class T>
int clear(PyObject* self) {
  if (!nb::inst_ready(self)) return 0;
  for (nb::object* held : nb::inst_ptr<T>(self)->references()) held->reset();
  return 0;
}

/// A Python object that threads without the GIL may copy and drop.
using Shared = std::shared_ptr<const nb::object>;
Shared share(nb::handle value);

/// Adds Error and its subclasses to the module.
void bind_errors(const nb::module_& module);
/// Sets Python's error from an Error, and rethrows anything else.
void translate_error(const std::exception_ptr& thrown, void* payload = nullptr);

/// Takes None, or seconds from now.
std::optional<RunOptions::Clock::time_point> to_deadline(nb::handle timeout);

/// Lets Python's signal handlers run now and then while the GIL is released.
class SignalWatch {
 public:
  /// Returns whether a handler raised an exception, which is then Python's current error.
  bool poll();

 private:
  int64_t polls_ = 0;
  std::chrono::nanoseconds next_{};
};

/// Calls `run(options)` without the GIL. The timeout, or Ctrl-C, stops it.
template <class Run>
auto run_interruptibly(nb::handle timeout, const Run& run) {
  SignalWatch watch;
  const RunOptions options{to_deadline(timeout), [&watch] { return watch.poll(); }};
  try {
    return without_gil([&] { return run(options); });
  } catch (const Cancelled&) {
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    throw;
  }
}

}  // namespace ulna::python
