// Bound buffers, shared arenas and memory planners.
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "core/text.h"
#include "embedding.h"

namespace ulna::python {
namespace {

using Triple = std::tuple<size_t, int, int>;

std::vector<Block> to_blocks(const std::vector<Triple>& triples) {
  std::vector<Block> blocks;
  for (const auto& [bytes, first, last] : triples) {
    require(bytes <= static_cast<size_t>(max_elements) * sizeof(double) && first <= last,
            "a block is (bytes, first step, last step), but this one is ({}, {}, {})", bytes, first,
            last);
    blocks.push_back({bytes, first, last});
  }
  return blocks;
}

/// The arena ends where the highest block does.
ArenaLayout layout_of(std::span<const Block> blocks, std::vector<size_t> offsets) {
  size_t bytes = 0;
  for (size_t i = 0; i < std::min(blocks.size(), offsets.size()); ++i) {
    bytes = std::max({bytes, offsets[i], offsets[i] + blocks[i].bytes});
  }
  return {std::move(offsets), bytes};
}

/// A session with the caller's arrays for its inputs and outputs.
class Binding {
 public:
  Binding(Bound<Session>& session, nb::handle inputs, nb::handle outputs)
      : owner_(nb::find(session)), session_(session) {
    const Signature& signature = *session.signature;
    input_arrays_ = signature.input_arrays(inputs);
    output_arrays_ = signature.output_arrays(outputs);
    for (const TensorInfo& info : signature.model().inputs()) {
      inputs_.push_back(view_in_place(input_arrays_[inputs_.size()], info, /*writes=*/false));
    }
    for (const TensorInfo& info : signature.model().outputs()) {
      outputs_.push_back(view_in_place(output_arrays_[outputs_.size()], info, /*writes=*/true));
    }
  }

  nb::dict run(nb::handle timeout) {
    const std::span<const TensorType> types =
        run_interruptibly(timeout, [&](const RunOptions& options) {
          return session_.runner.run_into(inputs_, outputs_, options);
        });
    nb::dict results;
    for (size_t i = 0; i < types.size(); ++i) {
      results[session_.signature->output_name(i)] =
          types[i].shape == outputs_[i].shape() ? output_arrays_[i]
                                                : view_start(output_arrays_[i], types[i].shape);
    }
    return results;
  }

  std::array<nb::object*, 1> references() { return {&owner_}; }

 private:
  nb::object owner_;
  Bound<Session>& session_;
  std::vector<nb::object> input_arrays_;
  std::vector<nb::object> output_arrays_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
};

}  // namespace

MemoryPlanner to_planner(nb::handle function) {
  return [function](std::span<const Block> blocks) {
    const auto ask = [&] {
      nb::list triples;
      for (const Block& block : blocks)
        triples.append(Triple(block.bytes, block.first, block.last));
      std::vector<size_t> offsets;
      require(nb::try_cast(call_python(function, triples), offsets),
              "the memory planner must return a sequence of offsets, none of them negative");
      return offsets;
    };
    return layout_of(blocks, in_python(ask, "the memory planner raised an exception: "));
  };
}

void bind_memory(nb::module_& module, nb::class_<Bound<Session>>& session_class) {
  using namespace nb::literals;
  nb::class_<Arena>(module, "Arena", "Working memory that models share. Their runs take turns.")
      .def(nb::init<>())
      .def_prop_ro("bytes", &Arena::bytes, "It grows to the largest need of a run.")
      .def("__reduce__", [](nb::handle self) { return nb::make_tuple(self.type(), nb::tuple()); });

  static std::array<PyType_Slot, 3> slots = {
      {{Py_tp_traverse, reinterpret_cast<void*>(traverse<Binding>)},
       {Py_tp_clear, reinterpret_cast<void*>(clear<Binding>)}}};
  nb::class_<Binding>(module, "Binding", "A session with arrays for its inputs and outputs.",
                      nb::type_slots(slots.data()))
      .def("run", &Binding::run, nb::kw_only(), "timeout"_a = nb::none(),
           "Reads and writes the arrays in place. Returns a dict from each output's name to its\n"
           "array, or to a view of the array's start if the output has another shape.");
  session_class.def(
      "bind",
      [](Bound<Session>& session, nb::handle inputs, nb::handle outputs) {
        return Binding(session, inputs, outputs);
      },
      "inputs"_a, "outputs"_a,
      "Takes two lists of arrays in the model's order, or two dicts by name. Nothing is copied.");

  module.def(
      "plan_arena",
      [](const std::vector<Triple>& blocks) { return plan_arena(to_blocks(blocks)).offsets; },
      "blocks"_a, "The default planner. Gives an offset for each (bytes, first step, last step).");
  module.def(
      "validate_layout",
      [](const std::vector<Triple>& triples, std::vector<size_t> offsets) {
        const std::vector<Block> blocks = to_blocks(triples);
        validate_layout(blocks, layout_of(blocks, std::move(offsets)));
      },
      "blocks"_a, "offsets"_a, "Raises Error unless a planner may give these offsets.");
  module.def(
      "largest_live_set",
      [](const std::vector<Triple>& blocks) { return largest_live_set(to_blocks(blocks)); },
      "blocks"_a, "The most bytes that one step needs, with each block padded to 64.");
}

}  // namespace ulna::python
