#include "runner.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "core/text.h"
#include "describe.h"

namespace ulna::python {
namespace {

// They live as long as the process.
PyObject* error_type = nullptr;
PyObject* timed_out_type = nullptr;

PyObject* add_error(const nb::module_& module, const char* name, const char* doc,
                    nb::handle bases) {
  PyObject* type =
      PyErr_NewExceptionWithDoc(format("ulna.{}", name).c_str(), doc, bases.ptr(), nullptr);
  if (type == nullptr) throw nb::python_error();
  module.attr(name) = nb::handle(type);
  return type;
}

}  // namespace

Shared share(nb::handle value) {
  return {new nb::object(nb::borrow(value)), [](const nb::object* held) {
            if (Py_IsInitialized() != 0) with_gil([held] { delete held; });
          }};
}

void bind_errors(const nb::module_& module) {
  error_type = add_error(module, "Error", "Any refusal or failure.", PyExc_Exception);
  timed_out_type =
      add_error(module, "TimedOut", "The run passed its timeout, and left the state as it was.",
                nb::make_tuple(nb::handle(error_type), nb::handle(PyExc_TimeoutError)));
  nb::register_exception_translator(translate_error);
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const TimedOut& error) {
    PyErr_SetObject(timed_out_type, decode(error.what()).ptr());
  } catch (const Error& error) {
    PyErr_SetObject(error_type, decode(error.what()).ptr());
  }
}

std::optional<RunOptions::Clock::time_point> to_deadline(nb::handle timeout) {
  if (timeout.is_none()) return std::nullopt;
  double seconds = 0;
  if (!nb::try_cast(timeout, seconds) || std::isnan(seconds)) {
    fail("a timeout is a number of seconds or None, but this is {}", nb::repr(timeout).c_str());
  }
  constexpr double longest = 1e9;  // Far more would overflow the clock.
  const std::chrono::duration<double> time(std::clamp(seconds, 0.0, longest));
  return RunOptions::Clock::now() + std::chrono::duration_cast<RunOptions::Clock::duration>(time);
}

// Taking the GIL may mean waiting for another thread, so it is done seldom, and only on the main
// thread, where alone Python runs handlers.
bool SignalWatch::poll() {
  if (++polls_ == 1) return false;  // The smallest models poll just once.
  timespec coarse{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &coarse);
  const auto now = std::chrono::seconds(coarse.tv_sec) + std::chrono::nanoseconds(coarse.tv_nsec);
  if (now < next_) return false;
  next_ = now + std::chrono::milliseconds(100);
  if (polls_ == 2 || gettid() != getpid()) return false;
  return with_gil([] { return PyErr_CheckSignals() != 0 || Py_MakePendingCalls() != 0; });
}

}  // namespace ulna::python
