#pragma once

#include <nanobind/nanobind.h>

#include <span>
#include <vector>

#include "ulna/model.h"

namespace ulna::python {

namespace nb = nanobind;

using Arguments = std::span<PyObject* const>;

/// A model's inputs and outputs as Python calls meet them, with every name converted beforehand.
class Signature {
 public:
  explicit Signature(Model model);

  /// Takes one array for each input, or one mapping by name. The tensors live as long as the
  /// arguments and whatever is added to `held`.
  std::vector<Tensor> tensors(Arguments arguments, std::vector<nb::object>& held) const;
  /// Takes one shape for each input, or one mapping by name. An input that is left out of the
  /// mapping, or of a call with no arguments, has its default shape.
  std::vector<Shape> shapes(Arguments arguments) const;
  nb::dict results(std::span<const Tensor> outputs) const;

  /// Both take a list in the model's order, or a mapping by name, and give the arrays in order.
  std::vector<nb::object> input_arrays(nb::handle arrays) const;
  std::vector<nb::object> output_arrays(nb::handle arrays) const;
  const Model& model() const { return model_; }
  nb::handle output_name(size_t index) const { return output_names_[index]; }

 private:
  /// The value of each input, or null where the mapping has none.
  std::vector<nb::object> look_up(nb::handle mapping) const;
  void require_count(Arguments arguments) const;
  std::string list_inputs() const;

  Model model_;
  std::vector<nb::str> input_names_;
  std::vector<nb::str> output_names_;
};

}  // namespace ulna::python
