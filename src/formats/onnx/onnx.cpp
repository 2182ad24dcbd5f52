#include "formats/onnx/onnx.h"

#include "core/text.h"
#include "formats/onnx/graph_reader.h"

namespace ulna::onnx {
namespace {

TensorInfo describe(const Annotation& annotation, std::string_view kind) {
  require(!annotation.sequence,
          "{} {:?} is a sequence, but Ulna takes and gives only tensors; list its tensors instead",
          kind, annotation.name);
  const Shape shape = annotation.shape.value_or(Shape{});
  TensorInfo info{annotation.name, annotation.dtype.value_or(DType::float32), shape, shape};
  std::ranges::replace(info.default_shape, dynamic_length, 1);
  return info;
}

class OnnxSource final : public Source {
 public:
  explicit OnnxSource(Subgraph main) : main_(std::move(main)) {
    for (const Annotation& input : main_.input_annotations) {
      inputs_.push_back(describe(input, "input"));
      require(input.dtype.has_value(), "input {:?} must be a tensor with an element type",
              input.name);
      TensorType{.shape = inputs_.back().default_shape}.validate();
    }
    for (const Annotation& output : main_.output_annotations) {
      outputs_.push_back(describe(output, "output"));
    }
  }

  std::vector<TensorInfo> inputs() const override { return inputs_; }
  std::vector<TensorInfo> outputs() const override { return outputs_; }

  std::vector<Value> trace(Builder& builder, std::span<const Value> inputs) const override {
    const std::vector<Item> arguments(inputs.begin(), inputs.end());
    std::vector<Value> tensors;
    for (const Item& result : main_.trace(builder, arguments)) {
      require(result.is_tensor(),
              "output {:?} is a sequence or is empty, but Ulna gives only tensors",
              outputs_[tensors.size()].name);
      tensors.push_back(result.tensor());
    }
    return tensors;
  }

 private:
  Subgraph main_;
  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> outputs_;
};

}  // namespace

// Writers put the fields in order, and the first is the version of the format, a small number.
bool recognizes(std::span<const std::byte> bytes) {
  return bytes.size() >= 2 && bytes[0] == std::byte{0x08} && bytes[1] > std::byte{0} &&
         bytes[1] < std::byte{0x40};
}

std::unique_ptr<Source> read(SharedBytes file, const std::filesystem::path& path) {
  const proto::Model model({reinterpret_cast<const char*>(file.bytes.data()), file.bytes.size()});
  TensorReader tensors(std::move(file.owner), path);
  return std::make_unique<OnnxSource>(read_main_graph(model, tensors));
}

}  // namespace ulna::onnx
