#include "hooks.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "arrays.h"
#include "core/fork.h"
#include "core/text.h"
#include "describe.h"
#include "ulna/builder.h"

namespace ulna::python {
namespace {

std::string text_of(nb::handle value, std::string_view role) {
  if (!nb::isinstance<nb::str>(value))
    throw nb::type_error(format("{} must be a string", role).c_str());
  return nb::borrow<nb::str>(value).c_str();
}

/// Copies, since Python may keep them beyond the call.
nb::tuple arrays_of(Inputs views) {
  nb::list arrays;
  for (const TensorView view : views) {
    Tensor copy(view.type());
    std::copy_n(view.bytes(), view.type().bytes(), copy.bytes());
    arrays.append(to_numpy(copy));
  }
  return nb::tuple(arrays);
}

nb::object origin_of(const Label& label) { return decode(label ? *label : ""); }

template <class T>
nb::object to_python(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return nb::cast(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return decode(value);
  } else if constexpr (std::is_same_v<T, Tensor>) {
    return arrays_of(std::array{value.view()})[0];
  } else {
    nb::list items;
    for (const auto& item : value) items.append(to_python(item));
    return items;
  }
}

/// One use of a custom operator. The engine adds the node to the message of an Error.
struct PythonCall {
  PyObject* definition;  // Borrowed from the model's hooks.
  Shared call;           // An instance of ulna._custom.Call.

  static constexpr std::string_view name = interpreted_primitive;

  std::vector<TensorType> infer(InputTypes inputs) const {
    return in_python([&] {
      nb::list given;
      for (const TensorType& type : inputs) given.append(describe(type));
      std::vector<TensorType> types;
      for (const nb::handle type : ask("infer", given)) types.push_back(to_type(type));
      return types;
    });
  }

  void evaluate(Inputs inputs, Outputs outputs) const {
    in_python([&] {
      const nb::list results(ask("evaluate", arrays_of(inputs)));
      require(results.size() == outputs.size(), "it gave {} outputs, but should give {}",
              results.size(), outputs.size());
      std::vector<nb::object> copies;
      for (size_t i = 0; i < outputs.size(); ++i) {
        const TensorType& type = outputs[i].type();
        const Tensor result = view_as_tensor(results[i], {"the result", type.dtype}, copies);
        require(result.dtype() == type.dtype && result.shape() == type.shape,
                "output {} should be {}, but it is {}", i, type, result.type());
        std::copy_n(result.bytes(), type.bytes(), outputs[i].bytes());
      }
    });
  }

  bool operator==(const PythonCall&) const = default;

 private:
  nb::object ask(const char* method, nb::handle inputs) const {
    return call_python(nb::getattr(*call, method), nb::handle(definition), inputs);
  }

  /// From a shape, the name of a dtype, and a Quantization or None.
  static TensorType to_type(nb::handle described) {
    TensorType type;
    for (const nb::handle length : described[0]) type.shape.push_back(nb::cast<int64_t>(length));
    const std::string dtype = text_of(described[1], "a dtype's name");
    while (to_string(type.dtype) != dtype) {
      require(type.dtype != DType::complex64, "Ulna has no tensors of {}", dtype);
      type.dtype = static_cast<DType>(static_cast<int>(type.dtype) + 1);
    }
    if (const nb::object given = described[2]; !given.is_none()) {
      type.quantization = {nb::cast<float>(given.attr("scale")),
                           nb::cast<int32_t>(given.attr("zero_point"))};
    }
    return type;
  }
};

std::vector<Value> lower(nb::handle definition, const CustomCall& call) {
  std::vector<Value> inputs;
  const Shared bound = in_python([&] {
    nb::list present;
    for (const std::optional<Value>& input : call.inputs) {
      present.append(input.has_value());
      if (input) inputs.push_back(*input);
    }
    nb::dict attributes;
    for (const auto& [key, value] : call.attributes)
      attributes[decode(key)] = std::visit([](const auto& held) { return to_python(held); }, value);
    if (!call.raw_options.empty())
      attributes["raw_options"] = nb::bytes(call.raw_options.data(), call.raw_options.size());
    const nb::object make = nb::module_::import_("ulna._custom").attr("Call");
    return share(call_python(make, present, attributes));
  });
  return call.builder.add_multiple(PythonCall{definition.ptr(), bound}, std::move(inputs));
}

class Recorder final : public Profiler {
 public:
  struct Slice {
    Step step;  // A copy, since the sink may run the session again and so free its plan.
    int thread;
    Clock::time_point start;
    Clock::time_point end;
  };

  void record(const Step& step, int thread, Clock::time_point start,
              Clock::time_point end) override {
    const std::scoped_lock lock(mutex_);
    slices.push_back({step, thread, start, end});
  }

  std::vector<Slice> slices;

 private:
  std::mutex mutex_;
};

nb::dict profile(Bound<Session>& session, const nb::callable& sink, const nb::args& arguments) {
  std::vector<nb::object> held;
  const std::vector<Tensor> inputs =
      session.signature->tensors({PySequence_Fast_ITEMS(arguments.ptr()), arguments.size()}, held);
  Recorder recorder;
  const Profiler::Clock::time_point begin = Profiler::Clock::now();
  const std::vector<Tensor> outputs = run_interruptibly(nb::none(), [&](RunOptions options) {
    options.profiler = &recorder;
    return session.runner.run(inputs, options);
  });
  const nb::object make_slice = record("Slice");
  using Seconds = std::chrono::duration<double>;
  for (const auto& [step, thread, start, end] : recorder.slices) {
    sink(make_slice(decode(step.primitive), origin_of(step.origin), decode(step.backend),
                    decode(step.kernel), describe(step.output), step.multiply_adds, thread,
                    Seconds(start - begin).count(), Seconds(end - start).count()));
  }
  return session.signature->results(outputs);
}

/// A sink may not throw, so the main thread raises this as soon as it next runs Python code.
void raise_later(const nb::python_error& error) {
  const auto raise = [](void* held) {
    const nb::object exception = nb::steal(static_cast<PyObject*>(held));
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
    return -1;
  };
  if (Py_AddPendingCall(raise, error.value().ptr()) == 0) error.value().inc_ref();
}

void set_sink(const nb::handle sink, const nb::str& level) {
  static constexpr std::array<std::string_view, 3> names = {"debug", "info", "warning"};
  const auto* least = std::ranges::find(names, level.c_str());
  require(least != names.end(), "the level must be debug, info or warning, but it is {:?}",
          level.c_str());
  if (sink.is_none()) return set_log_sink({});
  const auto forward = [held = share(nb::cast<nb::callable>(sink))](LogLevel of,
                                                                    std::string_view message) {
    with_gil([&] {
      try {
        call_python(*held, decode(names[static_cast<size_t>(of)]), decode(message));
      } catch (nb::python_error& error) {
        const bool stops_program = !error.matches(PyExc_Exception) && gettid() == getpid();
        stops_program ? raise_later(error) : error.discard_as_unraisable(*held);
      }
    });
  };
  set_log_sink(forward, static_cast<LogLevel>(least - names.begin()));
}

}  // namespace

nb::list add_hooks(Options& options, nb::handle hints, nb::handle custom_operators,
                   nb::handle observer) {
  for (const nb::handle nodes : hints.is_none() ? nb::list() : nb::list(hints)) {
    options.hints.push_back(
        {text_of(nodes, "a hint's key"), text_of(hints[nodes], "a hint's backend")});
  }

  nb::list hooks;
  for (const nb::handle one :
       custom_operators.is_none() ? nb::list() : nb::list(custom_operators)) {
    hooks.append(one);
    options.custom_operators.push_back(
        {text_of(one.attr("domain"), "a domain"), text_of(one.attr("name"), "an operator's name"),
         [one](const CustomCall& call) { return lower(one, call); }});
  }

  if (observer.is_none()) return hooks;
  hooks.append(observer);
  options.debug.observer = [observer](const NodeRun& run) {
    with_gil([&] {
      call_python(observer, call_python(record("NodeRun"), decode(run.node.op.name()),
                                        origin_of(run.node.label), decode(run.backend),
                                        arrays_of(run.inputs), arrays_of(run.outputs)));
    });
  };
  return hooks;
}

void bind_sinks(nb::module_& module, nb::class_<Bound<Session>>& session_class) {
  session_class.def(
      "profile", profile,
      "As `run` with the arguments after `sink`, which is then called with each Slice.");
  using namespace nb::literals;
  module.def("set_log_sink", set_sink, "sink"_a.none(), "level"_a = "info",
             "Calls `sink(level, message)` for each message of `level` or above: \"debug\",\n"
             "\"info\" or \"warning\". With None, as at first, messages are dropped.");
  nb::module_::import_("atexit").attr("register")(module.attr("set_log_sink"), nb::none());
}

}  // namespace ulna::python
