#include "formats/tflite/subgraph.h"

namespace ulna::tflite {

std::vector<Value> Subgraph::trace(Builder& builder, std::span<const Value> arguments) const {
  std::vector<Value> values(constants.size());
  for (size_t tensor = 0; tensor < constants.size(); ++tensor) {
    if (const auto& constant = constants[tensor]) values[tensor] = builder.constant(*constant);
  }
  for (size_t i = 0; i < inputs.size(); ++i) values[inputs[i]] = arguments[i];

  std::vector<std::optional<Value>> operands;
  for (const Step& step : steps) {
    operands.clear();
    for (const int32_t tensor : step.inputs) {
      operands.push_back(tensor == omitted ? std::nullopt : std::optional(values[tensor]));
    }
    const Results results = lower(
        *step.definition,
        {builder, step.options, operands, step.output_types, step.intermediate_types}, step.label);
    for (size_t i = 0; i < operands.size(); ++i) {
      const std::optional<Value>& operand = operands[i];  // It may have been updated.
      if (operand) values[step.inputs[i]] = *operand;
    }
    for (size_t i = 0; i < results.size(); ++i) values[step.outputs[i]] = results[i];
  }

  std::vector<Value> results;
  for (const int32_t tensor : outputs) results.push_back(values[tensor]);
  return results;
}

}  // namespace ulna::tflite
