// Every release and taking of the GIL goes through here.
//
// Once Python has begun to shut down, it ends any other thread that wants the GIL by unwinding its
// stack. That would run destructors without the GIL, and abort at the first noexcept frame, so such
// a thread is parked for good instead. nanobind's guards are noexcept themselves.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <array>

#include "core/text.h"

namespace ulna::python {

namespace nb = nanobind;

[[noreturn]] inline void park() {
  while (true) pause();
}

template <class Work>
auto or_park(const Work& work) {
  try {
    return work();
  } catch (const abi::__forced_unwind&) {
    park();
  }
}

class GilReleased {
 public:
  GilReleased() = default;
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased() {
    or_park([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

class GilHeld {
 public:
  GilHeld() {
    // There may be no interpreter left to make a thread's state in.
    if (Py_IsInitialized() == 0 && PyGILState_GetThisThreadState() == nullptr) park();
    state_ = or_park(PyGILState_Ensure);
  }
  GilHeld(const GilHeld&) = delete;
  GilHeld& operator=(const GilHeld&) = delete;
  ~GilHeld() {
    or_park([this] { PyGILState_Release(state_); });
  }

 private:
  PyGILState_STATE state_;
};

template <class Work>
auto without_gil(const Work& work) {
  const GilReleased released;
  return work();
}

template <class Work>
auto with_gil(const Work& work) {
  const GilHeld held;
  return or_park(work);
}

/// As `with_gil`, but an exception becomes an Error that starts with `prefix`. Those that ask the
/// program to stop, such as KeyboardInterrupt, pass.
template <class Work>
auto in_python(const Work& work, std::string_view prefix = "") {
  return with_gil([&] {
    try {
      return work();
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
      fail("{}{}", prefix, error.what());
    }
  });
}

/// Python code may give up the GIL. If the thread is parked then, no argument is dropped.
template <class... Objects>
nb::object call_python(nb::handle function, const Objects&... objects) {
  const std::array<PyObject*, sizeof...(objects)> arguments = {objects.ptr()...};
  PyObject* result = or_park([&] {
    return PyObject_Vectorcall(function.ptr(), arguments.data(), arguments.size(), nullptr);
  });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

}  // namespace ulna::python
