#include "ulna/backend.h"

#include <array>

#include "core/text.h"
#include "ulna/ops.h"
#include "ulna/ops/recurrent.h"

namespace ulna {
namespace {

constexpr std::array<std::string_view, 3> precision_names = {"float32", "bfloat16", "float16"};

}  // namespace

BackendState& BackendStates::of(const Backend& backend) {
  for (const auto& [owner, state] : states_) {
    if (owner == &backend) return *state;
  }
  return *states_.emplace_back(&backend, backend.make_state()).second;
}

std::string_view to_string(Precision precision) {
  return precision_names.at(static_cast<size_t>(precision));
}

Precision parse_precision(std::string_view name) {
  const auto* found = std::ranges::find(precision_names, name);
  require(found != precision_names.end(),
          "the precision must be float32, bfloat16 or float16, but it is {:?}", name);
  return static_cast<Precision>(found - precision_names.begin());
}

int64_t multiply_adds(const Graph& graph, const Node& node) {
  const auto input = [&](size_t index) -> const TensorType& {
    return graph.type(node.inputs[index]);
  };
  const auto rows = [](const TensorType& type) {
    return type.elements() / std::max<int64_t>(type.shape.back(), 1);
  };
  const auto product = [](int64_t a, int64_t b) {
    int64_t result = 0;
    return __builtin_mul_overflow(a, b, &result) ? INT64_MAX : result;
  };
  const TensorType& output = graph.type(node.output());
  if (node.op.is<ops::Conv>()) return product(rows(output), input(1).elements());
  if (node.op.is<ops::ConvTranspose>()) return product(rows(input(0)), input(1).elements());
  if (node.op.is<ops::MatMul>()) return product(output.elements(), input(0).shape.back());
  if (node.op.is<ops::Attention>()) {
    const int64_t keys = input(1).shape[input(1).rank() - 2];
    return product(product(rows(output), keys), input(0).shape.back() + output.shape.back());
  }
  if (const auto* recurrent = node.op.as<ops::Recurrent>()) {
    using enum ops::Recurrent::Role;
    int64_t per_step = 0;
    for (const auto role : {weights, projection}) {
      if (const auto* matrix = recurrent->find<Value>(node.inputs, role))
        per_step += graph.type(*matrix).elements();
    }
    return product(rows(output), per_step);
  }
  return 0;
}

std::unique_ptr<DeviceMemory> Backend::import_memory(void* /*handle*/, size_t /*bytes*/) const {
  fail("this backend has no memory of its own; give it a plain tensor");
}

void check_option_keys(const BackendOptions& options,
                       std::initializer_list<std::string_view> known) {
  for (const auto& option : options) {
    if (std::ranges::find(known, option.first) != known.end()) continue;
    std::string names;
    for (const std::string_view name : known) append_item(names, name);
    fail("there is no option {:?}; {}", option.first,
         names.empty() ? "it takes none" : "choose from " + names);
  }
}

}  // namespace ulna
