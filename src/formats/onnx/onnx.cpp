#include "formats/onnx/onnx.h"

#include "core/text.h"
#include "formats/onnx/graph_reader.h"
#include "formats/onnx/ports.h"

namespace ulna::onnx {
namespace {

class OnnxSource final : public Source {
 public:
  OnnxSource(Subgraph main, UserOperators<Operator> users)
      : main_(std::move(main)), users_(std::move(users)) {
    for (const Annotation& input : main_.input_annotations) {
      require(input.dtype.has_value(),
              "input {:?} must have an element type; Ulna does not run maps or sparse inputs",
              input.name);
    }
  }

  std::vector<TensorInfo> inputs() const override {
    return describe_ports(main_.input_annotations);
  }
  std::vector<TensorInfo> outputs() const override {
    return describe_ports(main_.output_annotations);
  }

  std::vector<Value> trace(Builder& builder, std::span<const Value> inputs) const override {
    const std::vector<Item> arguments = items_of_ports(builder, main_.input_annotations, inputs);
    return ports_of_items(builder, main_.output_annotations, main_.trace(builder, arguments));
  }

 private:
  Subgraph main_;
  UserOperators<Operator> users_;  // The steps point into it.
};

}  // namespace

// Writers put the fields in order, and the first is the version of the format, a small number.
bool recognizes(std::span<const std::byte> bytes) {
  return bytes.size() >= 2 && bytes[0] == std::byte{0x08} && bytes[1] > std::byte{0} &&
         bytes[1] < std::byte{0x40};
}

std::unique_ptr<Source> read(SharedBytes file, const std::filesystem::path& path,
                             std::span<const CustomOperator> custom_operators) {
  const proto::Model model({reinterpret_cast<const char*>(file.bytes.data()), file.bytes.size()});
  TensorReader tensors(std::move(file.owner), path);
  UserOperators<Operator> users(custom_operators);
  Subgraph main = read_main_graph(model, tensors, users);
  return std::make_unique<OnnxSource>(std::move(main), std::move(users));
}

}  // namespace ulna::onnx
