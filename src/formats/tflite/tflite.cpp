#include "formats/tflite/tflite.h"

#include <utility>

#include "formats/tflite/file.h"
#include "formats/tflite/subgraph.h"
#include "formats/tflite/variables.h"

namespace ulna::tflite {
namespace {

constexpr int max_call_depth = 32;
constexpr size_t max_called_size = 1 << 20;

using TensorMaps = flatbuffers::Vector<flatbuffers::Offset<schema::TensorMap>>;

void require_depth(int depth) {
  require(depth <= max_call_depth, "subgraphs may call each other at most {} deep", max_call_depth);
}

std::vector<int32_t> tensors_of(const TensorMaps* maps) {
  std::vector<int32_t> indices;
  for (const schema::TensorMap* map : flat::tables(maps)) {
    indices.push_back(static_cast<int32_t>(map->tensor_index()));
  }
  return indices;
}

void rename(std::span<TensorInfo> infos, const TensorMaps* maps) {
  for (size_t i = 0; const schema::TensorMap* map : flat::tables(maps)) {
    infos[i++].name = flat::text(map->name());
  }
}

const schema::SignatureDef& find_signature(const File& file, std::string_view name) {
  std::string names;
  for (const schema::SignatureDef* signature : flat::tables(file.model().signature_defs())) {
    const std::string_view key = flat::text(signature->signature_key());
    if (key == name) return *signature;
    append_item(names, format("{:?}", key));
  }
  fail("there is no signature {:?}; the model has {}", name, names.empty() ? "none" : names);
}

/// Decodes each subgraph that operators call, once.
class Library {
 public:
  Library(const File& file, const UserOperators<Operator>& users)
      : file_(file),
        users_(users),
        definitions_(read_operator_codes(file, users)),
        entries_(flat::count(file.model().subgraphs())) {}

  const File& file() const { return file_; }

  const Operator& definition(const schema::Operator& op) const {
    const uint32_t code = op.opcode_index();
    if (code >= definitions_.size() || !definitions_[code]) refuse_operators(file_, users_);
    return *definitions_[code];
  }

  std::shared_ptr<const Subgraph> callee(int32_t index);

 private:
  struct Entry {
    bool begun = false;
    std::shared_ptr<const Subgraph> subgraph;
  };

  const File& file_;
  const UserOperators<Operator>& users_;
  std::vector<const Operator*> definitions_;
  std::vector<Entry> entries_;
  int open_calls_ = 0;
};

/// Decodes a subgraph, and checks that each tensor has a value by the time that it is read.
class SubgraphReader {
 public:
  SubgraphReader(Library& library, int64_t index)
      : library_(library),
        file_(library.file()),
        given_(flat::at(file_.model().subgraphs(), index, "subgraph")),
        tensors_(flat::count(given_.tensors())) {
    subgraph_.constants.resize(tensors_.size());
    subgraph_.inputs = flat::numbers(given_.inputs());
    subgraph_.outputs = flat::numbers(given_.outputs());
  }

  /// Makes this the model's own subgraph, with the signature's inputs and outputs if it has one.
  void expose(const schema::SignatureDef* signature) {
    is_exposed_ = true;
    if (signature != nullptr) {
      subgraph_.inputs = tensors_of(signature->inputs());
      subgraph_.outputs = tensors_of(signature->outputs());
    }
    for (const int32_t index : subgraph_.outputs) state(index).is_output = true;
  }

  Subgraph read() {
    // Operators that Ulna lacks are the first thing to report.
    for (const schema::Operator* op : flat::tables(given_.operators())) library_.definition(*op);
    for (const int32_t index : subgraph_.inputs) state(index).defined = true;
    for (size_t position = 0; const schema::Operator* op : flat::tables(given_.operators())) {
      Subgraph::Step step = read_step(*op, library_.definition(*op), position++);
      if (step.definition->lower || step.definition->user)
        subgraph_.steps.push_back(std::move(step));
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
        if (signature.rank() != saved.rank()) continue;
        // An output's saved length may be stale.
        if (signature[axis] == dynamic_length || (state(index).is_output && signature[axis] >= 0)) {
          info.shape[axis] = signature[axis];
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
      fail("tensor {} {:?}: {}", index, short_name(flat::text(found.name())), error.what());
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

  CallOptions read_calls(std::span<const int32_t> callees) {
    CallOptions options;
    for (const int32_t index : callees) {
      const Subgraph& callee = *options.subgraphs.emplace_back(library_.callee(index));
      subgraph_.depth = std::max(subgraph_.depth, callee.depth + 1);
      subgraph_.called_size += callee.called_size + callee.steps.size() + callee.constants.size();
    }
    require_depth(subgraph_.depth);
    require(subgraph_.called_size <= max_called_size,
            "its calls expand to more than {} operators and tensors, which is the limit",
            max_called_size);
    return options;
  }

  /// Finds the tensors that a step reads and writes.
  void connect(const schema::Operator& op, Subgraph::Step& step) {
    const std::string_view name = step.definition->name;
    if (name == "CALL_ONCE") {
      call_once(op);
    } else if (name == "VAR_HANDLE") {
      variables_.open_handle(op, subgraph_);
    } else if (name == "ASSIGN_VARIABLE") {
      require(step.inputs.size() == 2, "it needs 2 inputs, but has {}", step.inputs.size());
      use(step.inputs[1]);
      variables_.redirect_assign(step, read_element_type(tensor(step.inputs[1]), false));
    } else if (name == "READ_VARIABLE") {
      variables_.redirect_read(step);
      define_outputs(step);
    } else {
      for (const int32_t index : step.inputs) {
        if (index != Subgraph::omitted) use(index);
      }
      define_outputs(step);
    }
  }

  void define_outputs(Subgraph::Step& step) {
    for (const int32_t index : step.outputs) step.output_types.push_back(define(index));
  }

  void call_once(const schema::Operator& op) {
    const schema::CallOnceOptions* options = op.builtin_options_as_CallOnceOptions();
    require(options && is_exposed_, "it must be in the main subgraph, and name another");
    require(options->init_subgraph_index() != 0, "it cannot call the main subgraph");
    SubgraphReader reader(library_, options->init_subgraph_index());
    variables_.initialize(reader.read(), reader.variables());
  }

  Subgraph::Step read_step(const schema::Operator& op, const Operator& definition,
                           size_t position) {
    Subgraph::Step step{.definition = &definition,
                        .inputs = flat::numbers(op.inputs()),
                        .outputs = flat::numbers(op.outputs())};
    std::string label = describe_step(definition.name, position, "");
    try {
      if (!step.outputs.empty()) {
        label =
            describe_step(definition.name, position, flat::text(tensor(step.outputs[0]).name()));
      }
      const std::vector<int32_t> callees = read_callees(op);
      if (definition.user) {
        step.options = read_user_options(file_, op);
      } else {
        step.options = callees.empty() ? read_options(file_, op) : read_calls(callees);
      }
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

  Library& library_;
  const File& file_;
  const schema::SubGraph& given_;
  std::vector<TensorState> tensors_;
  Subgraph subgraph_;
  Variables variables_;
  bool is_exposed_ = false;
};

std::shared_ptr<const Subgraph> Library::callee(int32_t index) {
  flat::at(file_.model().subgraphs(), index, "subgraph");
  Entry& entry = entries_[index];
  if (entry.subgraph) return entry.subgraph;
  require(!std::exchange(entry.begun, true), "the file is damaged: subgraph {} calls itself",
          index);
  require_depth(++open_calls_);
  SubgraphReader reader(*this, index);
  entry.subgraph = std::make_shared<const Subgraph>(reader.read());
  require(reader.variables().empty(),
          "Ulna does not run variables in a called subgraph, such as {}", index);
  --open_calls_;
  return entry.subgraph;
}

class TfliteSource final : public Source {
 public:
  TfliteSource(const File& file, const schema::SignatureDef* signature,
               std::span<const CustomOperator> custom_operators)
      : users_(custom_operators) {
    Library library(file, users_);
    SubgraphReader reader(library, signature ? signature->subgraph_index() : 0);
    reader.expose(signature);
    main_ = reader.read();
    for (const int32_t index : main_.inputs) inputs_.push_back(reader.describe(index));
    for (const int32_t index : main_.outputs) outputs_.push_back(reader.describe(index));
    if (signature == nullptr) {
      read_metadata(file, inputs_, outputs_);
    } else {
      rename(inputs_, signature->inputs());
      rename(outputs_, signature->outputs());
    }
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
  UserOperators<Operator> users_;  // The steps point into it.
  Subgraph main_;
  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> outputs_;
  std::vector<StateTensor> state_;
};

}  // namespace

bool recognizes(std::span<const std::byte> bytes) {
  return bytes.size() >= 8 && schema::ModelBufferHasIdentifier(bytes.data());
}

std::unique_ptr<Source> read(SharedBytes file, std::string_view signature,
                             std::span<const CustomOperator> custom_operators) {
  const File checked(std::move(file));
  return std::make_unique<TfliteSource>(
      checked, signature.empty() ? nullptr : &find_signature(checked, signature), custom_operators);
}

}  // namespace ulna::tflite
