#include "signature.h"

#include <algorithm>

#include "arrays.h"
#include "core/text.h"
#include "describe.h"

namespace ulna::python {
namespace {

/// A dict finds an interned key by its address, without comparing text.
std::vector<nb::str> interned_names(std::span<const TensorInfo> tensors) {
  std::vector<nb::str> names;
  for (const TensorInfo& tensor : tensors) {
    PyObject* name = decode(tensor.name).release().ptr();
    PyUnicode_InternInPlace(&name);
    names.push_back(nb::steal<nb::str>(name));
  }
  return names;
}

/// Like `dict()`, this takes anything with keys for a mapping, such as an open .npz file.
bool is_one_mapping(Arguments arguments) {
  if (arguments.size() != 1 || is_array(arguments[0])) return false;
  return nb::isinstance<nb::dict>(arguments[0]) || nb::hasattr(arguments[0], "keys");
}

Shape to_shape(nb::handle lengths) {
  Shape shape;
  for (const nb::handle item : lengths) {
    int64_t length = 0;
    if (!nb::try_cast(item, length)) {
      fail("a shape holds integers, but this one is {}", nb::repr(lengths).c_str());
    }
    shape.push_back(length);
  }
  return shape;
}

std::vector<nb::object> in_order(nb::handle arrays, std::span<const nb::str> names,
                                 std::string_view kind) {
  const bool by_name = nb::hasattr(arrays, "keys");
  const bool is_list = nb::isinstance<nb::list>(arrays) || nb::isinstance<nb::tuple>(arrays);
  bool fits = (by_name || is_list) && nb::len(arrays) == names.size();
  std::string listed;
  for (const nb::str& name : names) {
    append_item(listed, nb::repr(name).c_str());
    if (fits && by_name) fits = PySequence_Contains(arrays.ptr(), name.ptr()) == 1;
  }
  require(fits, "the {} must be a list or a dict with one array for each of [{}]", kind, listed);
  std::vector<nb::object> ordered;
  for (const nb::str& name : names) {
    ordered.push_back(by_name ? nb::object(arrays[name]) : nb::object(arrays[ordered.size()]));
  }
  return ordered;
}

}  // namespace

Signature::Signature(Model model)
    : model_(std::move(model)),
      input_names_(interned_names(model_.inputs())),
      output_names_(interned_names(model_.outputs())) {}

std::vector<Tensor> Signature::tensors(Arguments arguments, std::vector<nb::object>& held) const {
  const std::span<const TensorInfo> inputs = model_.inputs();
  const bool by_name = is_one_mapping(arguments);
  if (by_name) {
    held = look_up(arguments[0]);
  } else {
    require_count(arguments);
  }
  std::vector<Tensor> tensors;
  tensors.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const nb::handle value = by_name ? held[i].ptr() : arguments[i];
    if (!value.is_valid()) {
      fail("input '{}' is missing; the model takes {}", inputs[i].name, list_inputs());
    }
    tensors.push_back(view_as_tensor(value, inputs[i], held));
  }
  return tensors;
}

std::vector<Shape> Signature::shapes(Arguments arguments) const {
  std::vector<nb::object> given(input_names_.size());
  if (is_one_mapping(arguments)) {
    given = look_up(arguments[0]);
  } else if (!arguments.empty()) {
    require_count(arguments);
    std::ranges::transform(arguments, given.begin(),
                           [](PyObject* shape) { return nb::borrow(shape); });
  }
  std::vector<Shape> shapes;
  shapes.reserve(given.size());
  for (size_t i = 0; i < given.size(); ++i) {
    shapes.push_back(given[i].is_valid() ? to_shape(given[i]) : model_.inputs()[i].default_shape);
  }
  return shapes;
}

nb::dict Signature::results(std::span<const Tensor> outputs) const {
  nb::dict results;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (PyDict_SetItem(results.ptr(), output_names_[i].ptr(), to_numpy(outputs[i]).ptr()) != 0) {
      throw nb::python_error();
    }
  }
  return results;
}

std::vector<nb::object> Signature::input_arrays(nb::handle arrays) const {
  return in_order(arrays, input_names_, "inputs");
}

std::vector<nb::object> Signature::output_arrays(nb::handle arrays) const {
  return in_order(arrays, output_names_, "outputs");
}

std::vector<nb::object> Signature::look_up(nb::handle mapping) const {
  const nb::object entries =
      nb::isinstance<nb::dict>(mapping) ? nb::borrow(mapping) : nb::dict().type()(mapping);
  std::vector<nb::object> values(input_names_.size());
  size_t found = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = nb::borrow(PyDict_GetItem(entries.ptr(), input_names_[i].ptr()));
    if (values[i].is_valid()) ++found;
  }
  if (found == nb::len(entries)) return values;
  for (const nb::handle key : entries) {
    if (std::ranges::none_of(input_names_, [&](const nb::str& name) { return name.equal(key); })) {
      fail("there is no input {}; the model takes {}", nb::repr(key).c_str(), list_inputs());
    }
  }
  return values;
}

void Signature::require_count(Arguments arguments) const {
  if (arguments.size() == input_names_.size()) return;
  fail("the model takes {} input{} ({}), but it was given {}", input_names_.size(),
       input_names_.size() == 1 ? "" : "s", list_inputs(), arguments.size());
}

std::string Signature::list_inputs() const {
  std::string list;
  for (const TensorInfo& input : model_.inputs()) {
    append_item(list, format("'{}' {}{}", input.name, input.dtype, input.shape));
  }
  return list.empty() ? "none" : list;
}

}  // namespace ulna::python
