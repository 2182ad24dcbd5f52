#include "describe.h"

#include "arrays.h"

namespace ulna::python {
namespace {

template <class Range, class Convert>
nb::tuple tuple_of(const Range& items, Convert convert) {
  nb::list list;
  for (const auto& item : items) list.append(convert(item));
  return nb::tuple(list);
}

template <class Range>
nb::tuple tuple_of(const Range& numbers) {
  return tuple_of(numbers, [](auto number) { return number; });
}

nb::object value_if(bool present, nb::object value) {
  return present ? std::move(value) : nb::none();
}

nb::object text_if_any(std::string_view text) { return value_if(!text.empty(), decode(text)); }

nb::tuple describe_shape(const Shape& shape) {
  return tuple_of(
      shape, [](int64_t length) { return value_if(length != dynamic_length, nb::int_(length)); });
}

nb::object describe_quantization(const Quantization& quantization) {
  if (!quantization) return nb::none();
  return record("Quantization")(
      tuple_of(quantization.scales()), tuple_of(quantization.zero_points()),
      value_if(quantization.per_channel(), nb::int_(quantization.axis())));
}

nb::object describe_metadata(const TensorMetadata& metadata) {
  return record("Metadata")(tuple_of(metadata.mean), tuple_of(metadata.stddev),
                            value_if(metadata.sample_rate != 0, nb::int_(metadata.sample_rate)),
                            text_if_any(metadata.labels_file), metadata.labels_by_value);
}

nb::object describe_type(const TensorType& type) {
  return record("TensorType")(describe_shape(type.shape), to_numpy(type.dtype),
                              describe_quantization(type.quantization));
}

nb::object describe_node(const PlannedNode& node) {
  return record("PlannedNode")(decode(node.primitive), decode(node.origin),
                               tuple_of(node.inputs, describe_type),
                               tuple_of(node.outputs, describe_type), decode(node.backend),
                               text_if_any(node.fallback_reason), node.multiply_adds);
}

}  // namespace

nb::object record(const char* name) { return nb::module_::import_("ulna._records").attr(name); }

nb::object describe(const TensorType& type) { return describe_type(type); }

nb::str decode(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::tuple describe(std::span<const TensorInfo> tensors) {
  return tuple_of(tensors, [](const TensorInfo& tensor) {
    return record("TensorInfo")(
        decode(tensor.name), value_if(!tensor.any_rank, describe_shape(tensor.shape)),
        describe_shape(tensor.default_shape), to_numpy(tensor.dtype),
        describe_quantization(tensor.quantization), describe_metadata(tensor.metadata));
  });
}

nb::object describe(const PlanSummary& plan) {
  return record("Plan")(tuple_of(plan.nodes, describe_node), tuple_of(plan.outputs, describe_type),
                        plan.arena_bytes);
}

}  // namespace ulna::python
