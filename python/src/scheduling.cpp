// The private half of ulna/_scheduling.py.
#include <pthread.h>

#include <atomic>
#include <tuple>

#include "embedding.h"
#include "ulna/scheduler.h"

namespace ulna::python {
namespace {

/// A thread that takes the GIL once Python has begun to shut down is parked, so exit waits for
/// these.
constinit std::atomic<int> live_callbacks = 0;

/// The same clock as time.monotonic.
double to_seconds(RunResult::Clock::time_point time) {
  return std::chrono::duration<double>(time.time_since_epoch()).count();
}

/// Hands a run's result to Python, from any thread.
class Callback {
 public:
  Callback(nb::callable function, std::shared_ptr<const Signature> signature, nb::object hooks)
      : function_(std::move(function)), signature_(std::move(signature)), hooks_(std::move(hooks)) {
    ++live_callbacks;
  }
  Callback(const Callback&) = delete;
  Callback& operator=(const Callback&) = delete;
  ~Callback() {
    with_gil([this] {
      function_.reset();
      signature_.reset();
      hooks_.reset();
    });
    --live_callbacks;
    live_callbacks.notify_all();
  }

  /// Needs the GIL.
  void call(const RunResult& result) const {
    // Python calls this within a `try`, so that an error in making the arrays reaches the future.
    const nb::object outputs = nb::cpp_function([&] {
      if (result.error) std::rethrow_exception(result.error);
      return signature_->results(result.outputs);
    });
    try {
      function_(result.status == RunStatus::cancelled ? nb::none() : outputs,
                to_seconds(result.submitted), to_seconds(result.started),
                to_seconds(result.finished));
    } catch (nb::python_error& error) {
      error.discard_as_unraisable(function_);
    }
  }

 private:
  nb::callable function_;
  std::shared_ptr<const Signature> signature_;
  nb::object hooks_;  // The run may outlive the Python model.
};

/// Dropping a Scheduler waits for its threads, which may be waiting for the GIL.
struct Workers {
  explicit Workers(int count) : scheduler(std::make_unique<Scheduler>(count)) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() {
    if (Py_IsInitialized() == 0) std::ignore = scheduler.release();  // A thread may be parked.
    without_gil([this] { scheduler.reset(); });
  }

  std::unique_ptr<Scheduler> scheduler;
};

template <class Runner>
Future submit(Workers& workers, Bound<Runner>& target, const nb::tuple& inputs, int priority,
              nb::handle timeout, nb::callable on_finish) {
  Request request{.priority = static_cast<Priority>(priority), .deadline = to_deadline(timeout)};
  std::vector<nb::object> held;
  for (const Tensor& input :
       target.signature->tensors({PySequence_Fast_ITEMS(inputs.ptr()), inputs.size()}, held)) {
    std::copy_n(input.bytes(), input.type().bytes(),
                request.inputs.emplace_back(input.type()).bytes());
  }
  request.on_finish =
      [callback = std::make_shared<Callback>(std::move(on_finish), target.signature, target.hooks)](
          const RunResult& result) { with_gil([&] { callback->call(result); }); };
  return workers.scheduler->submit(target.runner, std::move(request));
}

}  // namespace

void bind_scheduling(nb::module_& module) {
  using namespace nb::literals;
  pthread_atfork(nullptr, nullptr, [] { live_callbacks = 0; });
  nb::class_<Future>(module, "_Run").def("cancel", &Future::cancel);
  const auto define_submit = [&](nb::class_<Workers>& workers, auto function) {
    workers.def("submit", function, "target"_a, "inputs"_a, "priority"_a, "timeout"_a.none(),
                "on_finish"_a);
  };
  nb::class_<Workers> workers(module, "_Workers");
  workers.def(nb::init<int>());
  define_submit(workers, submit<Model>);
  define_submit(workers, submit<Session>);
  module.def("_wait_for_callbacks", [] {
    const GilReleased released;
    for (int live = live_callbacks; live > 0; live = live_callbacks) live_callbacks.wait(live);
  });
}

}  // namespace ulna::python
