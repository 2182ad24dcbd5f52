#include "formats/tflite/tflite.h"

#include <utility>

#include "formats/tflite/file.h"
#include "formats/tflite/subgraph.h"
#include "formats/tflite/variables.h"

namespace ulna::tflite {
namespace {

/// For messages. Converters join the names of all that they fuse, so it may be cut short.
std::string_view short_name(const schema::Tensor& tensor) {
  const std::string_view name = flat::text(tensor.name());
  return name.substr(0, std::min<size_t>(name.find(';'), 120));
}

/// Decodes a subgraph, and checks that each tensor has a value by the time that it is read.
class SubgraphReader {
 public:
  SubgraphReader(const File& file, const schema::SubGraph& given)
      : file_(file), given_(given), tensors_(flat::count(given.tensors())) {
    subgraph_.constants.resize(tensors_.size());
    subgraph_.inputs = flat::numbers(given.inputs());
    subgraph_.outputs = flat::numbers(given.outputs());
    for (const int32_t index : subgraph_.outputs) state(index).is_output = true;
  }

  Subgraph read() {
    const std::vector<const Operator*> definitions = read_operator_codes(file_, given_);
    for (const int32_t index : subgraph_.inputs) state(index).defined = true;
    for (size_t position = 0; const schema::Operator* op : flat::tables(given_.operators())) {
      Subgraph::Step step = read_step(*op, *definitions[op->opcode_index()], position++);
      if (step.definition->lower) subgraph_.steps.push_back(std::move(step));
    }
    for (const int32_t index : subgraph_.outputs) use(index);
    return std::move(subgraph_);
  }

  const Variables& variables() const { return variables_; }

  TensorInfo describe(int32_t index) {
    return about(index, [&](const schema::Tensor& tensor) {
      const auto [dtype, quantization] = read_element_type(tensor, state(index).is_output);
      const Shape saved = flat::dims(tensor.shape());
      const Shape signature = flat::dims(tensor.shape_signature());
      TensorInfo info{std::string(flat::text(tensor.name())), dtype, saved, saved, quantization};
      for (int axis = 0; axis < saved.rank(); ++axis) {
        if (saved[axis] == dynamic_length) info.default_shape[axis] = 1;
        if (signature.rank() == saved.rank() && signature[axis] == dynamic_length) {
          info.shape[axis] = dynamic_length;
        }
      }
      TensorType{dtype, info.default_shape}.validate();
      return info;
    });
  }

 private:
  struct TensorState {
    bool defined = false;
    bool is_output = false;
  };

  const schema::Tensor& tensor(int32_t index) const {
    return flat::at(given_.tensors(), index, "tensor");
  }

  TensorState& state(int32_t index) {
    tensor(index);
    return tensors_[index];
  }

  /// Calls `function` with a tensor, which any Error from it then names.
  template <class Function>
  std::invoke_result_t<Function, const schema::Tensor&> about(int32_t index, Function function) {
    const schema::Tensor& found = tensor(index);
    try {
      return function(found);
    } catch (const Error& error) {
      fail("tensor {} {:?}: {}", index, short_name(found), error.what());
    }
  }

  void use(int32_t index) {
    if (std::exchange(state(index).defined, true)) return;
    about(index, [&](const schema::Tensor& tensor) {
      std::optional<Tensor> elements = read_constant(file_, tensor);
      if (tensor.is_variable()) {
        require(!elements, "the file is damaged: it is a variable, but has constant contents");
        variables_.add_tensor(index, tensor);
        return;
      }
      if (!elements) fail("the file is damaged: it is read before anything gives it a value");
      subgraph_.constants[index].emplace(std::move(*elements));
    });
  }

  ElementType define(int32_t index) {
    TensorState& known = state(index);
    return about(index, [&](const schema::Tensor& tensor) {
      require(!std::exchange(known.defined, true),
              "the file is damaged: it is given a value twice");
      return read_element_type(tensor, known.is_output);
    });
  }

  /// Finds the tensors that a step reads and writes.
  void connect(const schema::Operator& op, Subgraph::Step& step) {
    const std::string_view name = step.definition->name;
    if (name == "CALL_ONCE") return call_once(op);
    if (name == "VAR_HANDLE") return variables_.open_handle(op, subgraph_);
    if (name == "ASSIGN_VARIABLE") {
      require(step.inputs.size() == 2, "it needs 2 inputs, but has {}", step.inputs.size());
      use(step.inputs[1]);
      return variables_.redirect_assign(step, read_element_type(tensor(step.inputs[1]), false));
    }
    if (name == "READ_VARIABLE") {
      variables_.redirect_read(step);
    } else {
      for (const int32_t index : step.inputs) {
        if (index != Subgraph::omitted) use(index);
      }
    }
    for (const int32_t index : step.outputs) step.output_types.push_back(define(index));
  }

  void call_once(const schema::Operator& op) {
    const schema::CallOnceOptions* options = op.builtin_options_as_CallOnceOptions();
    require(options && &given_ == &file_.main(),
            "it must be in the main subgraph, and name another");
    require(options->init_subgraph_index() != 0, "it cannot call the main subgraph");
    SubgraphReader reader(
        file_, flat::at(file_.model().subgraphs(), options->init_subgraph_index(), "subgraph"));
    variables_.initialize(reader.read(), reader.variables());
  }

  Subgraph::Step read_step(const schema::Operator& op, const Operator& definition,
                           size_t position) {
    Subgraph::Step step{.definition = &definition,
                        .inputs = flat::numbers(op.inputs()),
                        .outputs = flat::numbers(op.outputs())};
    std::string label = format("{} #{}", definition.name, position);
    try {
      const std::string_view name = step.outputs.empty() ? "" : short_name(tensor(step.outputs[0]));
      if (!name.empty()) label += format(" {:?}", name);
      step.options = read_options(file_, op);
      for (const int32_t index : flat::numbers(op.intermediates())) {
        step.intermediate_types.push_back(read_element_type(tensor(index), false));
      }
      connect(op, step);
    } catch (const Error& error) {
      fail("{}: {}", label, error.what());
    }
    step.label = std::make_shared<const std::string>(std::move(label));
    return step;
  }

  const File& file_;
  const schema::SubGraph& given_;
  std::vector<TensorState> tensors_;
  Subgraph subgraph_;
  Variables variables_;
};

class TfliteSource final : public Source {
 public:
  explicit TfliteSource(const File& file) {
    SubgraphReader reader(file, file.main());
    main_ = reader.read();
    for (const int32_t index : main_.inputs) inputs_.push_back(reader.describe(index));
    for (const int32_t index : main_.outputs) outputs_.push_back(reader.describe(index));
    read_metadata(file, inputs_, outputs_);
    for (const auto& [tensor, name, initial] : reader.variables().finish(main_)) {
      const TensorType& type = initial.type();
      state_.push_back(
          {{name, type.dtype, type.shape, type.shape, type.quantization}, initial.value()});
      main_.inputs.push_back(tensor);
      main_.outputs.push_back(tensor);
    }
  }

  std::vector<TensorInfo> inputs() const override { return inputs_; }
  std::vector<TensorInfo> outputs() const override { return outputs_; }
  std::vector<StateTensor> state() const override { return state_; }
  std::vector<Value> trace(Builder& builder, std::span<const Value> inputs) const override {
    return main_.trace(builder, inputs);
  }

 private:
  Subgraph main_;
  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> outputs_;
  std::vector<StateTensor> state_;
};

}  // namespace

bool recognizes(std::span<const std::byte> bytes) {
  return bytes.size() >= 8 && schema::ModelBufferHasIdentifier(bytes.data());
}

std::unique_ptr<Source> read(SharedBytes file) {
  return std::make_unique<TfliteSource>(File(std::move(file)));
}

}  // namespace ulna::tflite
