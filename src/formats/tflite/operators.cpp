#include "formats/tflite/operators.h"

#include <array>

#include "core/text.h"
#include "formats/tflite/flex_map.h"

namespace ulna::tflite {
namespace {

Results lower_custom(const CustomOperator& user, const Operation& operation) {
  CustomCall call{operation.builder,
                  {operation.inputs.begin(), operation.inputs.end()},
                  operation.outputs.size()};
  std::string bytes = operation.options<CustomOptions>().bytes;
  if (!read_attributes(bytes, call.attributes)) call.raw_options = std::move(bytes);
  return user.lower(call);
}

}  // namespace

std::span<const Family> families() {
  static const std::array all = {
      linear_operators(),  image_operators(),  elementwise_operators(), reduction_operators(),
      shape_operators(),   layout_operators(), index_operators(),       scatter_operators(),
      window_operators(),  random_operators(), signal_operators(),      recurrent_operators(),
      control_operators(), custom_operators(),
  };
  return all;
}

const Operator* find_operator(std::string_view name, bool custom) {
  for (const Family& family : families()) {
    const auto found = std::ranges::find(family.operators, name, &Operator::name);
    if (family.custom == custom && found != family.operators.end()) return &*found;
  }
  return nullptr;
}

Results lower(const Operator& definition, const Operation& operation, const Label& label) try {
  Builder& builder = operation.builder;
  builder.set_label(label);
  require(!operation.outputs.empty(), "it has no outputs");
  Results results =
      definition.user ? lower_custom(*definition.user, operation) : definition.lower(operation);
  require(results.size() == operation.outputs.size(), "it gives {} outputs, but the model lists {}",
          results.size(), operation.outputs.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const ElementType& declared = operation.outputs[i];
    require(builder.type(results[i]).dtype == declared.dtype,
            "output {} comes out as {}, but the model declares {}", i, builder.type(results[i]),
            declared.dtype);
    results[i] = builder.relabel(results[i], declared.quantization);
  }
  return results;
} catch (const Error& error) {
  fail("{}: {}", *label, error.what());
}

}  // namespace ulna::tflite
