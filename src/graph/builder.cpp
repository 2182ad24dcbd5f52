#include "ulna/builder.h"

#include <algorithm>

#include "core/text.h"
#include "graph/tracer.h"
#include "ulna/ops/control.h"

namespace ulna {
namespace {

void claim_name(std::unordered_set<std::string>& taken, const std::string& name, const char* kind) {
  require(taken.insert(name).second, "the graph already has an {} named \"{}\"; pick another name",
          kind, name);
}

}  // namespace

Value Builder::define(TensorType type, std::optional<Constant> constant, int32_t producer) {
  graph_.values_.push_back(
      std::make_shared<Graph::Definition>(Graph::Definition{std::move(type), std::move(constant)}));
  graph_.producers_.push_back(producer);
  return {static_cast<int32_t>(graph_.values_.size() - 1)};
}

const TensorType& Builder::type(Value value) const {
  require(value.id >= 0 && value.id < std::ssize(graph_.values_),
          "value {} is not part of this graph", value.id);
  return graph_.type(value);
}

Value Builder::input(std::string name, TensorType type) {
  type.validate();
  claim_name(input_names_, name, "input");
  const Value value = define(std::move(type), std::nullopt, -1);
  graph_.inputs_.push_back({std::move(name), value});
  return value;
}

Value Builder::constant(Constant constant) {
  TensorType type = constant.type();
  return define(std::move(type), std::move(constant), -1);
}

void Builder::output(std::string name, Value value) {
  type(value);
  claim_name(output_names_, name, "output");
  graph_.outputs_.push_back({std::move(name), value});
}

Tensor Builder::known(Value value) {
  const TensorType& wanted = type(value);
  if (const Constant* found = graph_.constant(value)) return found->value();
  if (tracer_ == nullptr) fail("this {} is known only at run time; make it a constant", wanted);
  return tracer_->decide(value);
}

Value Builder::add(Op op, std::vector<Value> inputs) {
  const std::string_view name = op.name();
  const std::vector<Value> outputs = add_multiple(std::move(op), std::move(inputs));
  require(outputs.size() == 1, "{} has {} outputs; use add_multiple", name, outputs.size());
  return outputs.front();
}

std::vector<Value> Builder::add_multiple(Op op, std::vector<Value> inputs) {
  std::vector<Value> outputs;
  try {
    operand_types_.clear();
    for (const Value input : inputs) operand_types_.push_back(type(input));
    std::vector<TensorType> types = op.infer(operand_types_);
    require(!types.empty(), "a primitive needs at least one output");
    for (const TensorType& inferred : types) inferred.validate();

    if (std::ranges::all_of(types, [](const TensorType& t) { return t.elements() == 0; })) {
      for (TensorType& empty : types) outputs.push_back(constant(Tensor(std::move(empty))));
      return outputs;
    }
    if (std::ranges::all_of(inputs, [&](Value input) { return graph_.constant(input); }) &&
        ops::is_pure(op)) {
      std::vector<Constant> operands;
      operands.reserve(inputs.size());
      for (const Value input : inputs) operands.push_back(*graph_.constant(input));
      for (Constant& folded : Constant::fold(op, operands, types)) {
        outputs.push_back(constant(std::move(folded)));
      }
      return outputs;
    }
    const auto position = static_cast<int32_t>(graph_.nodes_.size());
    for (TensorType& made : types) outputs.push_back(define(std::move(made), {}, position));
  } catch (const Error& error) {
    fail("{}: {}", op.name(), error.what());
  }
  graph_.nodes_.push_back({std::move(op), std::move(inputs), outputs, label_});
  return outputs;
}

}  // namespace ulna
