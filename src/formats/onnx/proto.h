// The messages of onnx.proto, holding the fields that Ulna uses. Their text, and the messages that
// are parsed only on demand, are views of the file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "formats/onnx/subgraph.h"

namespace ulna::onnx::proto {

using Text = std::string_view;
/// A message that is not parsed yet.
using Bytes = std::string_view;
/// The version of each domain. ONNX's own has the empty name.
using Opsets = std::map<Text, int64_t>;

struct Tensor {
  explicit Tensor(Bytes bytes);

  Text name;
  std::vector<int64_t> dims;
  int64_t type = 0;
  // The elements are in one of these, or in the file that `external` describes.
  std::optional<Bytes> raw;
  std::vector<int64_t> integers;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::map<Text, Text> external;
  bool is_external = false;
};

struct SparseTensor {
  explicit SparseTensor(Bytes bytes);

  Bytes values;
  Bytes indices;
  std::vector<int64_t> dims;
};

struct Attribute {
  explicit Attribute(Bytes bytes);

  Text name;
  Text reference;  ///< In a function: the attribute of the call that this stands for.
  onnx::Attribute::Contents plain;  ///< Numbers or text.
  std::optional<Bytes> tensor;
  std::optional<Bytes> sparse_tensor;
  std::optional<Bytes> graph;
};

struct Node {
  explicit Node(Bytes bytes);

  Text name;
  Text domain;
  Text op_type;
  Text overload;
  std::vector<Text> inputs;
  std::vector<Text> outputs;
  std::vector<Attribute> attributes;
};

struct ValueInfo {
  explicit ValueInfo(Bytes bytes);

  Text name;
  int64_t type = 0;  ///< Zero where it is not given.
  std::optional<Shape> shape;
  bool sequence = false;
  bool optional = false;
};

struct Graph {
  explicit Graph(Bytes bytes);

  std::vector<Node> nodes;  ///< Each after those that give its inputs, whatever the file's order.
  std::vector<Bytes> initializers;
  std::vector<Bytes> sparse_initializers;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
};

struct Function {
  explicit Function(Bytes bytes);

  Text name;
  Text domain;
  Text overload;
  std::vector<Text> inputs;
  std::vector<Text> outputs;
  std::vector<Attribute> defaults;
  std::vector<Node> nodes;
  Opsets opsets;
};

struct Model {
  explicit Model(Bytes bytes);

  std::optional<Bytes> graph;
  Opsets opsets;
  std::vector<Function> functions;
};

}  // namespace ulna::onnx::proto
