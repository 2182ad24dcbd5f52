// Tracing: a graph's steps, and what their lowerings ask of them.
#include "formats/onnx/operation.h"

#include "core/text.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"
#include "formats/onnx/operators.h"
#include "graph/tracer.h"
#include "ulna/custom.h"

namespace ulna::onnx {
namespace {

std::string_view kind_of(const Item& item) {
  if (item.is_tensor()) return "a tensor";
  return item.is_sequence() ? "a sequence" : "missing";
}

template <class T>
T only(const std::vector<T>& values, std::string_view role) {
  require(values.size() == 1, "{} must be one number, but there are {}", role, values.size());
  return values.front();
}

/// Leaves out graphs, and attributes of a kind that the reader does not keep.
std::map<std::string, AttributeValue> custom_attributes(const Attributes& attributes) {
  std::map<std::string, AttributeValue> all;
  for (const Attribute& attribute : attributes.all()) {
    const auto add = [&]<class T>(const T& held) {
      if constexpr (std::is_same_v<T, Constant>) {
        all.emplace(attribute.name, held.value());
      } else if constexpr (std::is_same_v<T, std::vector<float>>) {
        all.emplace(attribute.name, std::vector<double>(held.begin(), held.end()));
      } else if constexpr (std::is_constructible_v<AttributeValue, T>) {
        all.emplace(attribute.name, held);
      }
    };
    std::visit(add, attribute.contents);
  }
  return all;
}

Results lower_custom(const CustomOperator& user, const Operation& operation) {
  CustomCall call{
      operation.builder, {}, operation.output_count(), custom_attributes(operation.attributes)};
  for (size_t i = 0; i < operation.input_count(); ++i)
    call.inputs.push_back(operation.optional_input(i));
  const std::vector<Value> results = user.lower(call);
  for (const Value result : results) operation.builder.type(result);  // It refuses a stray value.
  return results;
}

void trace_step(const Step& step, Builder& builder, Scope& scope) try {
  builder.set_label(step.label);
  const Operation operation(builder, step, scope);
  const CustomOperator* user = step.definition->user;
  Results results = user ? lower_custom(*user, operation) : step.definition->lower(operation);
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    if (step.outputs[i] == omitted) continue;
    require(i < results.size(), "it gives {} outputs, but the model lists {}", results.size(),
            step.outputs.size());
    scope.set(step.outputs[i], std::move(results[i]));
  }
} catch (const Error& error) {
  fail("{}: {}", *step.label, error.what());
}

void list_reads(const Step& step, const Scope& scope, std::vector<Value>& read) {
  for (const Slot input : step.inputs) scope.list_tensors(input, read);
  for (const Attribute& attribute : step.attributes.all()) {
    const auto* graph = std::get_if<std::shared_ptr<const Subgraph>>(&attribute.contents);
    if (graph == nullptr) continue;
    for (const Subgraph::Capture& capture : (*graph)->captures)
      scope.list_tensors(capture.outer, read);
  }
}

}  // namespace

Value Item::tensor() const {
  if (!is_tensor()) fail("a value must be a tensor, but it is {}", kind_of(*this));
  return tensor_;
}

const std::vector<Value>& Item::sequence() const {
  if (!is_sequence()) fail("a value must be a sequence, but it is {}", kind_of(*this));
  return *sequence_;
}

const Item& Scope::get(Slot slot) {
  static const Item nothing;
  if (slot == omitted) return nothing;
  Item& item = items_[slot];
  if (const auto& known = weights(slot); known && item.is_nothing())
    item = builder_.constant(known->value);
  return item;
}

void Scope::list_tensors(Slot slot, std::vector<Value>& tensors) const {
  if (slot == omitted) return;
  const Item& item = items_[slot];
  if (item.is_tensor()) tensors.push_back(item.tensor());
  if (item.is_sequence())
    tensors.insert(tensors.end(), item.sequence().begin(), item.sequence().end());
}

Results Subgraph::trace(Builder& builder, std::span<const Item> arguments,
                        std::span<const Item> captured) const {
  require(arguments.size() == inputs.size() && captured.size() == captures.size(),
          "the graph has {} inputs, but is given {}", inputs.size(), arguments.size());
  Scope scope(*this, builder);
  for (size_t i = 0; i < inputs.size(); ++i) scope.set(inputs[i], arguments[i]);
  for (size_t i = 0; i < captures.size(); ++i) scope.set(captures[i].inner, captured[i]);
  std::span<const Step> remaining = steps;
  const LaterReads later_reads(builder, [&](std::vector<Value>& read) {
    for (const Step& step : remaining) list_reads(step, scope, read);
    for (const Slot output : outputs) scope.list_tensors(output, read);
  });
  for (; !remaining.empty(); remaining = remaining.subspan(1)) {
    trace_step(remaining.front(), builder, scope);
  }
  Results results;
  for (const Slot output : outputs) results.push_back(scope.get(output));
  return results;
}

const Item& Operation::item(size_t index) const {
  return scope_.get(index < input_count() ? step_.inputs[index] : omitted);
}

Value Operation::input(size_t index) const {
  const Item& found = item(index);
  if (!found.is_tensor()) fail("input {} must be a tensor, but it is {}", index, kind_of(found));
  return found.tensor();
}

std::optional<Value> Operation::optional_input(size_t index) const {
  return has_input(index) ? std::optional(input(index)) : std::nullopt;
}

std::vector<Value> Operation::all_inputs() const {
  std::vector<Value> values(input_count());
  for (size_t index = 0; index < values.size(); ++index) values[index] = input(index);
  return values;
}

std::optional<Value> Operation::packed_input(size_t index) const {
  if (!has_input(index)) return std::nullopt;
  const std::optional<Weights>& weights = scope_.weights(step_.inputs[index]);
  if (!weights || !weights->packed) return std::nullopt;
  return builder.constant(*weights->packed);
}

std::vector<int64_t> Operation::integers(size_t index, std::string_view role) const {
  return lowering::known_integers(builder, input(index), role);
}

int64_t Operation::integer(size_t index, std::string_view role) const {
  return only(integers(index, role), role);
}

Dims Operation::dims(size_t index, std::string_view role) const {
  const std::vector<int64_t> values = integers(index, role);
  return {values.begin(), values.end()};
}

std::vector<double> Operation::reals(size_t index, std::string_view role) const {
  const Tensor given = lowering::known_value(builder, input(index), role);
  const Tensor wide = Op(ops::Convert{{DType::float64}})({&given, 1}).front();
  const std::span<const double> values = wide.values<double>();
  return {values.begin(), values.end()};
}

double Operation::real(size_t index, std::string_view role) const {
  return only(reals(index, role), role);
}

std::vector<int64_t> Operation::attribute_or_input(std::string_view name, size_t index) const {
  if (has_input(index)) return integers(index, name);
  const std::span<const int64_t> values = attributes.integers(name);
  return {values.begin(), values.end()};
}

int Operation::axis(int64_t fallback) const {
  return lowering::normalize_axis(attributes.integer("axis", fallback), rank(0));
}

std::vector<Item> Operation::captured(const Subgraph& graph) const {
  std::vector<Item> items;
  items.reserve(graph.captures.size());
  for (const Subgraph::Capture& capture : graph.captures)
    items.push_back(scope_.get(capture.outer));
  return items;
}

Results Operation::call(const Subgraph& graph, std::span<const Item> arguments) const {
  Results results = graph.trace(builder, arguments, captured(graph));
  builder.set_label(label());
  return results;
}

}  // namespace ulna::onnx
