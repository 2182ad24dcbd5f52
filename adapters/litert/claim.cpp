#include "litert/claim.h"

#include "core/text.h"

namespace ulna::litert {
namespace {

constexpr int32_t omitted = tflite::Subgraph::omitted;

struct Exclusion {
  std::string_view name;
  std::string_view reason;
};

constexpr std::string_view calls =
    "the interpreter calls subgraphs, and offers each of them in turn";
constexpr std::string_view keeps = "the interpreter keeps resource variables";
constexpr std::string_view draws = "Ulna would draw other random numbers";

/// Operators that Ulna runs from a file, but not on an interpreter's behalf.
constexpr Exclusion exclusions[] = {
    {"CALL_ONCE", calls},
    {"IF", calls},
    {"STABLEHLO_CASE", calls},
    {"STABLEHLO_COMPOSITE", calls},
    {"STABLEHLO_REDUCE_WINDOW", calls},
    {"WHILE", calls},
    {"ASSIGN_VARIABLE", keeps},
    {"READ_VARIABLE", keeps},
    {"VAR_HANDLE", keeps},
    {"MULTINOMIAL", draws},
    {"RANDOM_STANDARD_NORMAL", draws},
    {"RANDOM_UNIFORM", draws},
};

std::vector<int32_t> given_inputs(const abi::Node& node) {
  std::vector<int32_t> tensors;
  for (const int tensor : abi::items(node.inputs)) {
    if (tensor != omitted) tensors.push_back(tensor);
  }
  return tensors;
}

/// Lowers the nodes in order into one graph, which it then throws away. An interpreter's shapes are
/// only the file's until it allocates, so they count only for what Ulna does not compute.
class Trial {
 public:
  explicit Trial(abi::Context& context) : context_(context), values_(context.tensor_count) {}

  Claim run() && {
    const std::vector<int> plan = execution_plan(context_);
    claim_.tensors.resize(context_.tensor_count);
    for (const int tensor : graph_outputs(context_)) {
      claim_.tensors[tensor].is_graph_output = true;
      claim_.tensors[tensor].leaves_ulna = true;
    }
    for (const int index : plan) {
      for (const int tensor : given_inputs(host_node(context_, index).node)) {
        ++claim_.tensors[tensor].readers;
      }
    }
    for (const int index : plan) judge(index);
    return std::move(claim_);
  }

 private:
  void judge(int index) {
    const auto [node, registration] = host_node(context_, index);
    const std::string_view builtin = tflite::builtin_name(registration.builtin_code);
    const bool custom = builtin == "CUSTOM" && registration.custom_name != nullptr;
    const std::string_view name = custom ? registration.custom_name : builtin;
    const std::span<const int> outputs = abi::items(node.outputs);
    const auto label = std::make_shared<const std::string>(tflite::describe_step(
        custom ? format("{:?}", name) : std::string(name), index,
        outputs.empty() || outputs[0] == omitted ? "" : name_of(context_.tensors[outputs[0]])));
    try {
      take(index, read_step(node, name, custom, label), node);
      return;
    } catch (const Undecidable&) {
      claim_.refusals.push_back(format(
          "{}: only a run can show whether Ulna runs it, as it depends on the values of its inputs",
          *label));
    } catch (const Error& error) {
      const std::string_view reason = error.what();
      claim_.refusals.push_back(reason.starts_with(*label) ? std::string(reason)
                                                           : format("{}: {}", *label, reason));
    }
    for (const int tensor : given_inputs(node)) claim_.tensors[tensor].leaves_ulna = true;
  }

  Step read_step(const abi::Node& node, std::string_view name, bool custom, const Label& label) {
    const Exclusion* exclusion = std::ranges::find(exclusions, name, &Exclusion::name);
    if (exclusion != std::end(exclusions)) fail("{}", exclusion->reason);
    Step step{tflite::find_operator(name, custom), label};
    require(step.definition != nullptr, "Ulna does not have this operator");

    for (const int tensor : abi::items(node.inputs)) step.inputs.push_back(tensor);
    for (const int tensor : given_inputs(node)) admit(tensor);
    for (const int tensor : abi::items(node.outputs)) {
      require(tensor != omitted && !context_.tensors[tensor].is_variable,
              "an output is omitted or is a variable");
      step.outputs.push_back(tensor);
      step.output_types.push_back(element(tensor));
    }
    for (const int tensor : abi::items(node.intermediates)) {
      require(tensor != omitted, "an intermediate is omitted");
      step.intermediate_types.push_back(element(tensor));
    }
    if (custom) {
      const auto* bytes = static_cast<const char*>(node.custom_data);
      step.options = tflite::CustomOptions{{bytes, bytes + node.custom_data_size}};
    } else {
      const bool has_input = !step.inputs.empty() && step.inputs[0] != omitted;
      step.options = read_builtin_options(
          name, node.builtin_data, has_input ? builder_.shape(values_[step.inputs[0]]).rank() : 0);
    }
    return step;
  }

  ElementType element(int tensor) const {
    return element_of(context_.tensors[tensor], claim_.tensors[tensor].is_graph_output);
  }

  /// Gives a value to a tensor that no claimed node makes.
  void admit(int index) {
    const abi::Tensor& tensor = context_.tensors[index];
    Claim::TensorFacts& facts = claim_.tensors[index];
    // The interpreter may reorder nodes that only a variable connects.
    require(!tensor.is_variable || facts.readers == 1, "it shares the variable {:?}",
            name_of(tensor));
    if (values_[index] != Value{}) return;
    if (tensor.allocation == abi::Allocation::constant) {
      values_[index] = builder_.constant(facts.constant.emplace(constant_of(tensor)));
    } else {
      const TensorType type = TensorType{.shape = shape_of(tensor)}.with_element(element(index));
      values_[index] = builder_.input(std::to_string(index), type);
    }
  }

  void take(int index, Step step, const abi::Node& node) {
    const std::vector<int32_t> inputs = given_inputs(node);
    std::vector<Value> before;
    for (const int tensor : inputs) before.push_back(values_[tensor]);
    step.trace(builder_, values_);
    bool is_constant = true;
    bool overwrites = false;
    for (size_t i = 0; const int tensor : inputs) {
      is_constant &= claim_.tensors[tensor].constant.has_value();
      overwrites |= values_[tensor] != before[i] && !context_.tensors[tensor].is_variable;
      values_[tensor] = before[i++];
    }
    require(!overwrites, "it keeps state in an input that is not a variable");

    claim_.nodes.push_back(index);
    const auto folded = [&](int tensor) { return builder_.graph().constant(values_[tensor]); };
    if (is_constant && std::ranges::all_of(step.outputs, folded)) {
      for (const int tensor : step.outputs) claim_.tensors[tensor].constant = *folded(tensor);
    } else {
      claim_.steps.emplace(index, std::move(step));
    }
  }

  abi::Context& context_;
  WithoutData tracer_;
  Builder builder_{tracer_};
  std::vector<Value> values_;
  Claim claim_;
};

}  // namespace

Claim claim_nodes(abi::Context& context) { return Trial(context).run(); }

}  // namespace ulna::litert
