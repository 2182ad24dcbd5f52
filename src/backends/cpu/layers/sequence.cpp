// Cheap element-wise nodes in a row, which would each wait for the cache if they ran apart.
#include "backends/cpu/layers/broadcast.h"
#include "backends/cpu/layers/storage.h"

namespace ulna::cpu {
namespace {

const ElementType plain_float = {DType::float32};
const ElementType plain_int = {DType::int32};

std::optional<Operation> binary_operation(ops::BinaryFn fn, bool is_integer, bool is_first) {
  using enum ops::BinaryFn;
  if (fn == add) return Operation{is_integer ? Operation::add_integer : Operation::add};
  if (is_integer) {
    return fn == sub && is_first ? std::optional(Operation{Operation::subtract_integer})
                                 : std::nullopt;
  }
  if (fn == mul) return Operation{Operation::multiply};
  if (fn == sub) return Operation{is_first ? Operation::subtract : Operation::subtract_from};
  if (fn == div && is_first) return Operation{Operation::divide};
  if (fn == prelu && is_first) return Operation{Operation::prelu};
  return std::nullopt;
}

std::optional<Operation> operation_of(const Graph& graph, const Node& node, size_t input) {
  const ElementType from = graph.type(node.inputs[input]).element();
  const ElementType to = graph.type(node.output()).element();
  if (node.op.is<ops::Convert>() && from == plain_int && to == plain_float)
    return Operation{Operation::to_float};
  if (from != to || (from != plain_float && from != plain_int)) return std::nullopt;
  if (const auto* binary = node.op.as<ops::Binary>()) {
    if (graph.type(node.inputs[1 - input]).element() != from) return std::nullopt;
    return binary_operation(binary->fn, from == plain_int, input == 0);
  }
  const auto* unary = node.op.as<ops::Unary>();
  if (!unary || from != plain_float) return std::nullopt;
  if (unary->fn == ops::UnaryFn::round) return Operation{Operation::round};
  if (unary->fn == ops::UnaryFn::clamp)
    return Operation{Operation::clamp, unary->alpha, unary->beta};
  return std::nullopt;
}

/// With a scale of one, the encoding does all that such a Convert does.
bool encodes_bytes(const Graph& graph, const Node& node) {
  const TensorType& to = graph.type(node.output());
  return node.op.is<ops::Convert>() && graph.type(node.inputs[0]).element() == plain_float &&
         real_storage_of(to) == Storage::bytes && to.quantization.scale() == 1;
}

class Sequence final : public Broadcast {
 public:
  Sequence(const Site& site, std::span<const Value> operands, std::vector<Operation> operations)
      : Broadcast(site, operands, encoding_of(site.output_type())),
        operations_(std::move(operations)) {
    cycles *= 1 + static_cast<double>(operations_.size()) / 8;
    step.kernel = "sequence";
  }

  bool absorb(const ops::Unary& activation) override {
    activation_ = activation;
    return true;
  }

 private:
  void apply(const Map& map) const override {
    kernels_->sequence(map, operations_.data(), std::ssize(operations_));
    if (activation_)
      kernels_->unary(*activation_, in_place(map.output, map.count * 4, map.rows, map.count));
  }

  std::vector<Operation> operations_;
  std::optional<ops::Unary> activation_;
};

}  // namespace

bool joins_sequence(const Graph& graph, const Node& node, size_t input) {
  if (!node.op.is<ops::Unary, ops::Binary, ops::Convert>()) return false;
  const TensorType& type = graph.type(node.inputs[input]);
  return type.elements() > 0 && type.shape == graph.type(node.output()).shape &&
         (encodes_bytes(graph, node) || operation_of(graph, node, input));
}

LayerPtr make_sequence(const Site& site, std::span<const Node* const> nodes) {
  if (site.output_type().element() == plain_int) return nullptr;
  const Graph& graph = site.graph;
  Value running = site.node.inputs[joins_sequence(graph, site.node, 0) ? 0 : 1];
  std::vector<Value> operands = {running};
  std::vector<Operation> operations;
  for (const Node* node : nodes) {
    const size_t input = node->inputs[0] == running ? 0 : 1;
    if (const std::optional<Operation> operation = operation_of(graph, *node, input))
      operations.push_back(*operation);
    if (node->inputs.size() == 2) operands.push_back(node->inputs[1 - input]);
    running = node->output();
  }
  return std::make_unique<Sequence>(site, operands, std::move(operations));
}

}  // namespace ulna::cpu
