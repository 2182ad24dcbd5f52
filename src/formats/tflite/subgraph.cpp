#include "formats/tflite/subgraph.h"

#include "core/text.h"
#include "graph/tracer.h"

namespace ulna::tflite {

std::string_view short_name(std::string_view name) {
  return name.substr(0, std::min<size_t>(name.find(';'), 120));
}

std::string describe_step(std::string_view kind, size_t position, std::string_view name) {
  std::string text = format("{} #{}", kind, position);
  if (!short_name(name).empty()) text += format(" {:?}", short_name(name));
  return text;
}

void Subgraph::Step::trace(Builder& builder, std::span<Value> values) const {
  std::vector<std::optional<Value>> operands;
  for (const int32_t tensor : inputs) {
    operands.push_back(tensor == omitted ? std::nullopt : std::optional(values[tensor]));
  }
  const Results results =
      lower(*definition, {builder, options, operands, output_types, intermediate_types}, label);
  for (size_t i = 0; i < operands.size(); ++i) {
    if (const std::optional<Value>& operand = operands[i]) values[inputs[i]] = *operand;
  }
  for (size_t i = 0; i < results.size(); ++i) values[outputs[i]] = results[i];
}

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

  for (; !remaining.empty(); remaining = remaining.subspan(1)) {
    remaining.front().trace(builder, values);
  }

  std::vector<Value> results;
  for (const int32_t tensor : outputs) results.push_back(values[tensor]);
  return results;
}

}  // namespace ulna::tflite
