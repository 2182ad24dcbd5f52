#include "formats/tflite/subgraph.h"

#include "core/text.h"
#include "graph/tracer.h"

namespace ulna::tflite {

std::vector<Value> Subgraph::trace(Builder& builder, std::span<const Value> arguments) const {
  require(arguments.size() == inputs.size(), "the subgraph has {} inputs, but is given {}",
          inputs.size(), arguments.size());
  std::vector<Value> values(constants.size());
  for (size_t tensor = 0; tensor < constants.size(); ++tensor) {
    if (const auto& constant = constants[tensor]) values[tensor] = builder.constant(*constant);
  }
  for (size_t i = 0; i < inputs.size(); ++i) values[inputs[i]] = arguments[i];

  std::span<const Step> remaining = steps;
  const LaterReads later_reads(builder, [&](std::vector<Value>& read) {
    for (const Step& step : remaining) {
      for (const int32_t tensor : step.inputs) {
        if (tensor != omitted) read.push_back(values[tensor]);
      }
    }
    for (const int32_t tensor : outputs) read.push_back(values[tensor]);
  });

  std::vector<std::optional<Value>> operands;
  for (; !remaining.empty(); remaining = remaining.subspan(1)) {
    const Step& step = remaining.front();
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
