// The extension module ulna._core. Keep ulna/_core.pyi in step with it; a test compares them.

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <memory>

#include "arrays.h"
#include "core/text.h"
#include "describe.h"
#include "embedding.h"
#include "hooks.h"
#include "ulna/convert.h"
#include "ulna/error.h"
#include "ulna/model.h"

namespace ulna::python {
namespace {

/// Takes the names of a call's keyword arguments, or null, and their values.
nb::handle find_timeout(PyObject* names, PyObject* const* values) {
  if (names == nullptr) return Py_None;
  for (const nb::handle name : nb::handle(names)) {
    if (!name.equal(nb::str("timeout"))) {
      fail("run has no argument {}; give inputs by name in one dict", nb::repr(name).c_str());
    }
  }
  return values[0];
}

/// `run` is a plain CPython method, which the interpreter calls directly. nanobind's dispatcher
/// would pack the arguments into a tuple, at a cost that shows on the smallest models.
template <class Runner>
PyObject* run(PyObject* self, PyObject* const* arguments, Py_ssize_t count,
              PyObject* names) noexcept {
  try {
    if (!nb::inst_ready(self)) throw Error("models come from ulna.load, and sessions from a model");
    Bound<Runner>& bound = *nb::inst_ptr<Bound<Runner>>(self);
    const nb::handle timeout = find_timeout(names, arguments + count);
    std::vector<nb::object> held;
    const std::vector<Tensor> inputs =
        bound.signature->tensors({arguments, arguments + count}, held);
    const std::vector<Tensor> outputs = run_interruptibly(
        timeout, [&](const RunOptions& options) { return bound.runner.run(inputs, options); });
    return bound.signature->results(outputs).release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const Error&) {
    translate_error(std::current_exception());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  } catch (const abi::__forced_unwind&) {
    park();  // NumPy gives up the GIL while it converts a large input.
  }
  return nullptr;
}

template <class Runner>
nb::class_<Bound<Runner>> bind_runner(const nb::module_& module, const char* name,
                                      const char* doc) {
  static std::array<PyMethodDef, 2> methods = {
      {{"run", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(run<Runner>)),
        METH_FASTCALL | METH_KEYWORDS,
        "run($self, /, *inputs, timeout=None)\n--\n\n"
        "Takes arrays in the model's order, or one dict by name. Returns a dict from each\n"
        "output's name to a fresh array, in the model's order. The GIL is released meanwhile.\n"
        "Raises TimedOut if it takes more than `timeout` seconds."}}};
  static std::array<PyType_Slot, 4> slots = {
      {{Py_tp_methods, methods.data()},
       {Py_tp_traverse, reinterpret_cast<void*>(traverse<Bound<Runner>>)},
       {Py_tp_clear, reinterpret_cast<void*>(clear<Bound<Runner>>)}}};
  return nb::class_<Bound<Runner>>(module, name, doc, nb::type_slots(slots.data()));
}

Model load_source(nb::handle source, const Options& options, const std::filesystem::path& origin) {
  if (PyObject_CheckBuffer(source.ptr()) != 0) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(source.ptr(), &buffer, PyBUF_SIMPLE) != 0) throw nb::python_error();
    const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&buffer, PyBuffer_Release);
    const std::span bytes(static_cast<const std::byte*>(buffer.buf), buffer.len);
    return without_gil([&] { return ulna::load(bytes, options, origin); });
  }
  std::filesystem::path path;
  if (!nb::try_cast(source, path)) throw nb::type_error("a model is loaded from a path or bytes");
  return without_gil([&] { return ulna::load(path, options); });
}

/// Takes an output's name, and an input's name or a pair of that and its initial value.
Tie to_tie(nb::handle output, nb::handle target, std::vector<nb::object>& held) {
  const bool is_pair = nb::isinstance<nb::tuple>(target) && nb::len(target) == 2;
  Tie tie;
  if (!nb::try_cast(output, tie.output) ||
      !nb::try_cast(is_pair ? nb::handle(target[0]) : target, tie.input)) {
    throw nb::type_error(
        "ties map an output's name to an input's name, or to (name, initial value)");
  }
  if (is_pair) tie.initial = view_as_tensor(target[1], {tie.input}, held);
  return tie;
}

Bound<Model> load(nb::handle source, std::optional<int> threads,
                  std::optional<std::vector<std::string>> backends, bool optimize,
                  const std::optional<nb::dict>& ties, std::optional<std::string> signature,
                  const Arena* arena, const std::optional<nb::callable>& planner,
                  const std::optional<std::filesystem::path>& path, const std::string& precision,
                  std::optional<std::map<std::string, BackendOptions>> backend_options,
                  nb::handle hints, nb::handle custom_operators, nb::handle observer,
                  bool stop_at_nan) {
  Options options{.optimize = optimize, .signature = std::move(signature).value_or("")};
  options.precision = parse_precision(precision);
  if (backend_options) options.backend_options = std::move(*backend_options);
  nb::list hooks = add_hooks(options, hints, custom_operators, observer);
  options.debug.stop_at_nan = stop_at_nan;
  if (threads) options.threads = *threads;
  if (backends) options.backends = std::move(*backends);
  std::vector<nb::object> held;
  for (const auto [output, target] : ties ? *ties : nb::dict()) {
    options.ties.push_back(to_tie(output, target, held));
  }
  if (arena != nullptr) options.arena = *arena;
  if (planner) {
    hooks.append(*planner);
    options.planner = to_planner(*planner);
  }
  const Model model = load_source(source, options, path.value_or(""));
  return {model, std::make_shared<const Signature>(model), hooks};
}

nb::object plan(const Bound<Model>& model, const nb::args& arguments) {
  const std::vector<Shape> shapes =
      model.signature->shapes({PySequence_Fast_ITEMS(arguments.ptr()), arguments.size()});
  return describe(without_gil([&] { return model.runner.plan(shapes); }));
}

nb::dict list_backends() {
  nb::dict descriptions;
  for (const BackendInfo& backend : backends()) {
    descriptions[decode(backend.name)] =
        decode((backend.usable ? "" : "unusable: ") + backend.description);
  }
  return descriptions;
}

void bind_classes(nb::module_& module) {
  auto session_class =
      bind_runner<Session>(module, "Session",
                           "The memory and state for runs of one model, for one thread at a time.")
          .def(
              "reset", [](Bound<Session>& session) { session.runner.reset(); },
              "Returns the session to its state when new.");
  bind_memory(module, session_class);
  bind_sinks(module, session_class);

  bind_runner<Model>(module, "Model", "A loaded network, which many threads may use at once.")
      .def_prop_ro("inputs",
                   [](const Bound<Model>& model) { return describe(model.runner.inputs()); })
      .def_prop_ro("outputs",
                   [](const Bound<Model>& model) { return describe(model.runner.outputs()); })
      .def_prop_ro(
          "threads", [](const Bound<Model>& model) { return model.runner.options().threads; },
          "The most threads that one run uses.")
      .def(
          "session",
          [](const Bound<Model>& model) {
            return Bound<Session>{model.runner.session(), model.signature, model.hooks};
          },
          "Makes a session with its own memory and state.")
      .def(
          "reset", [](const Bound<Model>& model) { model.runner.reset(); },
          "Returns the state that `run` keeps to its start.")
      .def_rw("_recipe", &Bound<Model>::recipe)
      .def("_file",
           [](const Bound<Model>& model) {
             return nb::bytes(model.runner.file().data(), model.runner.file().size());
           })
      .def("plan", plan,
           "Says which backend runs each node. Takes shapes in the model's order, or one dict by\n"
           "name; inputs without one have their default shape.");
}

void convert_file(const std::filesystem::path& source, const std::filesystem::path& target,
                  const std::optional<std::map<std::string, std::vector<int64_t>>>& shapes) {
  NamedShapes named;
  if (shapes) {
    for (const auto& [name, lengths] : *shapes) named[name] = {lengths.begin(), lengths.end()};
  }
  without_gil([&] { convert(source, target, named); });
}

}  // namespace
}  // namespace ulna::python

NB_MODULE(_core, module) {
  using namespace ulna::python;
  using namespace nb::literals;

  import_numpy();
  nb::set_leak_warnings(false);  // A daemon thread may rightly hold a model at exit.

  bind_errors(module);
  bind_classes(module);
  bind_scheduling(module);
  module.attr("__version__") = decode(ulna::version());
  module.def(
      "load", load, "source"_a, nb::kw_only(), "threads"_a = nb::none(), "backends"_a = nb::none(),
      "optimize"_a = true, "ties"_a = nb::none(), "signature"_a = nb::none(),
      "arena"_a = nb::none(), "planner"_a = nb::none(), "path"_a = nb::none(),
      "precision"_a = "float32", "backend_options"_a = nb::none(), "hints"_a = nb::none(),
      "custom_operators"_a = nb::none(), "observer"_a = nb::none(), "stop_at_nan"_a = false,
      "Loads a model from a path or from a file's bytes.\n\n"
      "`threads` is the most that one run uses; the default is one for each usable CPU.\n"
      "Each node goes to the first of `backends` that accepts it. With `optimize` off, the\n"
      "graph runs as imported. `ties` maps an output to the input that it feeds in the next\n"
      "run, or to (input, initial value). `signature` picks one of a TFLite model's.\n"
      "Models that are given one `arena` share their working memory. `planner` takes the place of\n"
      "`plan_arena`. If bytes came from `path`, external data is read from beside it.\n"
      "`precision` lets backends multiply float32 values in \"bfloat16\" or \"float16\".\n"
      "`backend_options` maps a backend's name to its settings, whose values are strings.\n"
      "`hints` maps a primitive, or a pattern for nodes' origins, to the backend to try first.\n"
      "`custom_operators` lists CustomOperators. `observer` is called with a NodeRun after each\n"
      "node, and `stop_at_nan` raises Error at the first node that gives a NaN.");
  module.def("convert", convert_file, "source"_a, "target"_a, nb::kw_only(),
             "shapes"_a = nb::none(),
             "Writes a model file in the format that `target`'s extension names: .armnn.\n\n"
             "`shapes` maps the names of inputs whose lengths may vary to their shapes.");
  module.def("backends", list_backends, "Each backend's name, and what it runs on here.");
}
