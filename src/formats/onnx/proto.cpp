// The numbers in each switch are those of the fields in onnx.proto.
#include "formats/onnx/proto.h"

#include <unordered_map>
#include <utility>

#include "formats/onnx/wire.h"
#include "formats/user_operators.h"

namespace ulna::onnx::proto {
namespace {

void read_opset(Bytes bytes, Opsets& opsets) {
  Text domain;
  int64_t version = 0;
  for (Message message(bytes); message.next();) {
    if (message.field() == 1)
      domain = domain_name(message.bytes());
    else if (message.field() == 2)
      version = message.integer();
  }
  opsets[domain] = version;
}

std::pair<Text, Text> read_entry(Bytes bytes) {
  std::pair<Text, Text> entry;
  for (Message message(bytes); message.next();) {
    if (const uint32_t field = message.field(); field <= 2) {
      (field == 1 ? entry.first : entry.second) = message.bytes();
    }
  }
  return entry;
}

/// Some exporters write -1 for a length that varies.
int64_t read_length(Bytes bytes) {
  for (Message message(bytes); message.next();) {
    if (message.field() == 1) return std::max(message.integer(), dynamic_length);
  }
  return dynamic_length;
}

void read_tensor_type(Bytes bytes, ValueInfo& info) {
  for (Message message(bytes); message.next();) {
    if (message.field() == 1) {
      info.type = message.integer();
    } else if (message.field() == 2) {
      Shape& shape = info.shape.emplace();
      for (Message dims(message.bytes()); dims.next();) {
        if (dims.field() == 1) shape.push_back(read_length(dims.bytes()));
      }
    }
  }
}

/// Returns the type of the contents of a sequence or an optional.
std::optional<Bytes> read_type(Bytes bytes, ValueInfo& info) {
  for (Message message(bytes); message.next();) {
    const uint32_t field = message.field();
    if (field == 1) read_tensor_type(message.bytes(), info);
    if (field != 4 && field != 9) continue;
    (field == 4 ? info.sequence : info.optional) = true;
    for (Message container(message.bytes()); container.next();) {
      if (container.field() == 1) return container.bytes();
    }
  }
  return std::nullopt;
}

/// The standard asks for this order, but graph editors do not always keep it. Nodes in a cycle stay
/// out of order, which the reader then reports.
std::vector<Node> in_order_of_use(std::vector<Node> nodes) {
  std::unordered_map<Text, size_t> producers;
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (const Text output : nodes[index].outputs) producers.emplace(output, index);
  }
  producers.erase("");
  std::vector<Node> ordered;
  ordered.reserve(nodes.size());
  std::vector<bool> seen(nodes.size());
  std::vector<std::pair<size_t, size_t>> path;  // Nodes, each with its next input to follow.
  const auto visit = [&](size_t index) {
    if (!seen[index]) path.emplace_back(index, 0);
    seen[index] = true;
  };
  for (size_t root = 0; root < nodes.size(); ++root) {
    for (visit(root); !path.empty();) {
      auto& [index, input] = path.back();
      if (input == nodes[index].inputs.size()) {
        ordered.push_back(std::move(nodes[index]));
        path.pop_back();
      } else if (const auto found = producers.find(nodes[index].inputs[input++]);
                 found != producers.end()) {
        visit(found->second);
      }
    }
  }
  return ordered;
}

}  // namespace

Tensor::Tensor(Bytes bytes) {
  for (Message message(bytes); message.next();) {
    switch (message.field()) {
      case 1: message.append(dims); break;
      case 2: type = message.integer(); break;
      case 4: message.append(floats); break;
      case 5:
      case 7:
      case 11: message.append(integers); break;
      case 8: name = message.bytes(); break;
      case 9: raw = message.bytes(); break;
      case 10: message.append(doubles); break;
      case 13: external.insert(read_entry(message.bytes())); break;
      case 14: is_external = message.integer() == 1; break;
      default: break;
    }
  }
}

SparseTensor::SparseTensor(Bytes bytes) {
  for (Message message(bytes); message.next();) {
    switch (message.field()) {
      case 1: values = message.bytes(); break;
      case 2: indices = message.bytes(); break;
      case 3: message.append(dims); break;
      default: break;
    }
  }
}

Attribute::Attribute(Bytes bytes) {
  int64_t kind = 0;
  float real = 0;
  int64_t integer = 0;
  Text text;
  std::vector<float> reals;
  std::vector<int64_t> integers;
  std::vector<std::string> texts;
  for (Message message(bytes); message.next();) {
    switch (message.field()) {
      case 1: name = message.bytes(); break;
      case 2: real = message.real(); break;
      case 3: integer = message.integer(); break;
      case 4: text = message.bytes(); break;
      case 5: tensor = message.bytes(); break;
      case 6: graph = message.bytes(); break;
      case 7: message.append(reals); break;
      case 8: message.append(integers); break;
      case 9: texts.emplace_back(message.bytes()); break;
      case 20: kind = message.integer(); break;
      case 21: reference = message.bytes(); break;
      case 22: sparse_tensor = message.bytes(); break;
      default: break;
    }
  }
  // Only the kind tells which it is, since a writer may leave out a zero or an empty list.
  enum Kind : uint8_t {
    a_real = 1,
    an_integer = 2,
    a_text = 3,
    some_reals = 6,
    some_integers = 7,
    some_texts = 8
  };
  switch (kind) {
    case a_real: plain = real; break;
    case an_integer: plain = integer; break;
    case a_text: plain = std::string(text); break;
    case some_reals: plain = std::move(reals); break;
    case some_integers: plain = std::move(integers); break;
    case some_texts: plain = std::move(texts); break;
    default: break;
  }
}

Node::Node(Bytes bytes) {
  for (Message message(bytes); message.next();) {
    switch (message.field()) {
      case 1: inputs.push_back(message.bytes()); break;
      case 2: outputs.push_back(message.bytes()); break;
      case 3: name = message.bytes(); break;
      case 4: op_type = message.bytes(); break;
      case 5: attributes.emplace_back(message.bytes()); break;
      case 7: domain = domain_name(message.bytes()); break;
      case 8: overload = message.bytes(); break;
      default: break;
    }
  }
}

ValueInfo::ValueInfo(Bytes bytes) {
  std::optional<Bytes> unread;
  for (Message message(bytes); message.next();) {
    if (message.field() == 1)
      name = message.bytes();
    else if (message.field() == 2)
      unread = message.bytes();
  }
  while (unread) unread = read_type(*unread, *this);
}

Graph::Graph(Bytes bytes) {
  for (Message message(bytes); message.next();) {
    switch (message.field()) {
      case 1: nodes.emplace_back(message.bytes()); break;
      case 5: initializers.push_back(message.bytes()); break;
      case 11: inputs.emplace_back(message.bytes()); break;
      case 12: outputs.emplace_back(message.bytes()); break;
      case 15: sparse_initializers.push_back(message.bytes()); break;
      default: break;
    }
  }
  nodes = in_order_of_use(std::move(nodes));
}

Function::Function(Bytes bytes) {
  for (Message message(bytes); message.next();) {
    switch (message.field()) {
      case 1: name = message.bytes(); break;
      case 4: inputs.push_back(message.bytes()); break;
      case 5: outputs.push_back(message.bytes()); break;
      case 7: nodes.emplace_back(message.bytes()); break;
      case 9: read_opset(message.bytes(), opsets); break;
      case 10: domain = domain_name(message.bytes()); break;
      case 11: defaults.emplace_back(message.bytes()); break;
      case 13: overload = message.bytes(); break;
      default: break;
    }
  }
}

Model::Model(Bytes bytes) {
  for (Message message(bytes); message.next();) {
    switch (message.field()) {
      case 7: graph = message.bytes(); break;
      case 8: read_opset(message.bytes(), opsets); break;
      case 25: functions.emplace_back(message.bytes()); break;
      default: break;
    }
  }
}

}  // namespace ulna::onnx::proto
