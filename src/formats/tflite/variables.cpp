#include "formats/tflite/variables.h"

namespace ulna::tflite {
namespace {

/// A file states the size of a variable without holding its bytes.
constexpr size_t max_variable_bytes = size_t{1} << 28;

}  // namespace

void Variables::add_tensor(int32_t index, const schema::Tensor& tensor) {
  const auto [dtype, quantization] = read_element_type(tensor, false);
  const TensorType type{dtype, flat::dims(tensor.shape()), quantization};
  type.validate();
  require(type.bytes() <= max_variable_bytes, "a variable may have {} bytes, but it is {}",
          max_variable_bytes, type);
  Tensor initial(type);
  // LiteRT starts only int8 at its zero point.
  const int32_t filler = dtype == DType::int8 ? quantization.zero_point() : 0;
  std::fill_n(initial.bytes(), type.bytes(), static_cast<std::byte>(filler));
  tensors_.push_back({index, std::string(flat::text(tensor.name())), Constant(std::move(initial))});
}

void Variables::open_handle(const schema::Operator& op, Subgraph& subgraph) {
  const schema::VarHandleOptions* options = op.builtin_options_as_VarHandleOptions();
  const std::vector<int32_t> outputs = flat::numbers(op.outputs());
  require(options && outputs.size() == 1, "the file is damaged: it needs a name and one output");
  std::string name(flat::text(options->container()));
  append_item(name, flat::text(options->shared_name()), ":");
  handles_[outputs[0]] = name;
  if (resources_.try_emplace(name, Resource{static_cast<int32_t>(subgraph.constants.size())})
          .second) {
    subgraph.constants.emplace_back();
  }
}

void Variables::initialize(Subgraph initializer, const Variables& assigned) {
  require(initializer.inputs.empty() && assigned.finish(initializer).empty(),
          "its subgraph must have no inputs and no state of its own");
  std::vector<std::string> names;
  initializer.outputs.clear();
  for (const auto& [name, resource] : assigned.resources_) {
    if (!resource.is_assigned) continue;
    names.push_back(name);
    initializer.outputs.push_back(resource.tensor);
  }
  Builder builder;
  const std::vector<Value> values = initializer.trace(builder, {});
  for (size_t i = 0; i < names.size(); ++i) {
    const Constant* value = builder.graph().constant(values[i]);
    if (!value) fail("it must give variable {:?} a constant value", names[i]);
    initial_values_.insert_or_assign(names[i], *value);
  }
}

const std::string& Variables::name_behind(const Subgraph::Step& step) const {
  const auto found = step.inputs.empty() ? handles_.end() : handles_.find(step.inputs[0]);
  require(found != handles_.end(), "its first input must come from a VAR_HANDLE in its subgraph");
  return found->second;
}

void Variables::redirect_read(Subgraph::Step& step) {
  const std::string& name = name_behind(step);
  Resource& resource = resources_.at(name);
  if (!resource.is_assigned) {
    const auto initial = initial_values_.find(name);
    require(initial != initial_values_.end(),
            "variable {:?} is read before CALL_ONCE or ASSIGN_VARIABLE gives it a value", name);
    resource.initial = initial->second;
  }
  step.inputs = {resource.tensor};
}

void Variables::redirect_assign(Subgraph::Step& step, const ElementType& element) {
  Resource& resource = resources_.at(name_behind(step));
  resource.is_assigned = true;
  step.inputs.erase(step.inputs.begin());
  step.outputs = {resource.tensor};
  step.output_types = {element};
}

std::vector<Variables::Carried> Variables::finish(Subgraph& subgraph) const {
  std::vector<Carried> state = tensors_;
  for (const auto& [name, resource] : resources_) {
    if (!resource.initial) continue;
    if (resource.is_assigned) {
      state.push_back({resource.tensor, name, *resource.initial});
    } else {
      subgraph.constants[resource.tensor] = resource.initial;
    }
  }
  return state;
}

}  // namespace ulna::tflite
