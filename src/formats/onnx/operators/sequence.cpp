// Sequences and optionals. They exist only while tracing, as lists of tensors or as nothing.
#include "core/integers.h"
#include "core/text.h"
#include "formats/lowering/layout.h"
#include "formats/lowering/shapes.h"
#include "formats/onnx/operators.h"

namespace ulna::onnx {
namespace {

using namespace lowering;

constexpr int64_t max_parts = 1 << 16;

Results sequence_of(std::vector<Value> tensors) { return {Item::of_sequence(std::move(tensors))}; }

/// A place in the sequence that is the first input, up to `last`, which is also the default.
int64_t position(const Operation& op, size_t index, int64_t last) {
  const int64_t length = std::ssize(op.item(0).sequence());
  const int64_t given = op.has_input(index) ? op.integer(index, "the position") : last;
  const int64_t place = given < 0 ? given + length : given;
  require(place >= 0 && place <= last, "a sequence of {} tensors has no position {}", length,
          given);
  return place;
}

Results empty(const Operation& /*op*/) { return sequence_of({}); }
Results construct(const Operation& op) { return sequence_of(op.all_inputs()); }

Results length(const Operation& op) {
  return {op.builder.constant(Tensor::scalar<int64_t>(std::ssize(op.item(0).sequence())))};
}

Results at(const Operation& op) {
  const std::vector<Value>& tensors = op.item(0).sequence();
  return {tensors[position(op, 1, std::ssize(tensors) - 1)]};
}

Results insert(const Operation& op) {
  std::vector<Value> tensors = op.item(0).sequence();
  tensors.insert(tensors.begin() + position(op, 2, std::ssize(tensors)), op.input(1));
  return sequence_of(std::move(tensors));
}

Results erase(const Operation& op) {
  std::vector<Value> tensors = op.item(0).sequence();
  tensors.erase(tensors.begin() + position(op, 1, std::ssize(tensors) - 1));
  return sequence_of(std::move(tensors));
}

/// A vector gives each part's length. A scalar gives that of all but a shorter last one.
std::vector<int64_t> part_lengths(const Operation& op, int64_t total) {
  if (op.has_input(1) && op.rank(1) > 0) return op.integers(1, "the lengths");
  const int64_t length = op.has_input(1) ? op.integer(1, "the length") : 1;
  require(length > 0 && total / length <= max_parts,
          "{} elements in parts of {} must make 0 to {} parts", total, length, max_parts);
  std::vector<int64_t> lengths(total / length, length);
  if (total % length != 0) lengths.push_back(total % length);
  return lengths;
}

Results split_to_sequence(const Operation& op) {
  const int axis = op.axis(0);
  std::vector<Value> parts =
      split(op.builder, op.input(0), axis, part_lengths(op, op.shape(0)[axis]));
  if (!op.has_input(1) && !op.attributes.flag("keepdims", true)) {
    for (Value& part : parts) part = op.builder.reshape(part, without_axes(op.shape(0), {axis}));
  }
  return sequence_of(std::move(parts));
}

Results concat_from_sequence(const Operation& op) {
  const std::vector<Value>& parts = op.item(0).sequence();
  const int64_t axis = op.attributes.integer("axis");
  require(!parts.empty(), "the sequence is empty");
  if (op.attributes.flag("new_axis")) return {stack(op.builder, parts, axis)};
  return {op.builder.add(ops::Concat{normalize_axis(axis, op.builder.shape(parts.front()).rank())},
                         parts)};
}

// Sequences give the body one tensor each at a time, and tensors are given whole.
Results map(const Operation& op) {
  const Subgraph& body = op.attributes.graph("body");
  const size_t count = op.item(0).sequence().size();
  std::vector<std::vector<Value>> mapped(body.outputs.size());
  for (size_t position = 0; position < count; ++position) {
    std::vector<Item> arguments;
    for (size_t i = 0; i < op.input_count(); ++i) {
      const Item& item = op.item(i);
      require(!item.is_sequence() || item.sequence().size() == count,
              "each sequence must have {} tensors, but input {} differs", count, i);
      arguments.push_back(item.is_sequence() ? item.sequence()[position] : item);
    }
    const Results results = op.call(body, arguments);
    for (size_t i = 0; i < results.size(); ++i) mapped[i].push_back(results[i].tensor());
  }
  Results sequences;
  for (std::vector<Value>& tensors : mapped)
    sequences.push_back(Item::of_sequence(std::move(tensors)));
  return sequences;
}

Results wrap(const Operation& op) { return {op.item(0)}; }

Results has_element(const Operation& op) {
  return {op.builder.constant(Tensor::scalar(op.has_input(0)))};
}

Results get_element(const Operation& op) {
  require(op.has_input(0), "the optional is empty");
  return {op.item(0)};
}

constexpr Operator operators[] = {
    {"ConcatFromSequence", concat_from_sequence},
    {"Optional", wrap},
    {"OptionalGetElement", get_element},
    {"OptionalHasElement", has_element},
    {"SequenceAt", at},
    {"SequenceConstruct", construct},
    {"SequenceEmpty", empty},
    {"SequenceErase", erase},
    {"SequenceInsert", insert},
    {"SequenceLength", length},
    {"SequenceMap", map},
    {"SplitToSequence", split_to_sequence},
};

}  // namespace

Family sequence_operators() { return {"Sequences and optionals", operators}; }

}  // namespace ulna::onnx
