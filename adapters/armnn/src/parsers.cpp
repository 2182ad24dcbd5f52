// The two parsers, the deserializer and the serializer.
#include <iterator>

#include "adapter.h"
#include "armnnDeserializer/IDeserializer.hpp"
#include "armnnOnnxParser/IOnnxParser.hpp"
#include "armnnSerializer/ISerializer.hpp"
#include "armnnTfLiteParser/ITfLiteParser.hpp"
#include "core/files.h"
#include "load.h"

namespace armnn::detail {
namespace {

using Shapes = std::map<std::string, TensorShape>;

ulna::SharedBytes shared(std::vector<uint8_t> bytes) {
  const auto owner = std::make_shared<const std::vector<uint8_t>>(std::move(bytes));
  return {std::as_bytes(std::span(*owner)), owner};
}

void list_bindings(const layers::Network& network, Bindings& inputs, Bindings& outputs) {
  inputs = outputs = {};
  for (const layers::Layer& layer : network) {
    if (layer.type == LayerType::Input) {
      inputs.names.push_back(layer.name);
      inputs.points.emplace_back(layer.binding, layer.outputs[0]).second.SetConstant();
    } else if (layer.type == LayerType::Output) {
      const auto& [from, slot, view] = layer.inputs[0];
      outputs.names.push_back(layer.name);
      outputs.points.emplace_back(layer.binding, view.value_or(network[from].outputs[slot]));
    }
  }
}

INetworkPtr parse(std::shared_ptr<const ulna::Source> model, const Shapes& given, Bindings& inputs,
                  Bindings& outputs) {
  ulna::NamedShapes shapes;
  for (const auto& [name, shape] : given) shapes[name] = layers::shape_of(shape);
  Parsed parsed{std::move(model)};
  parsed.shapes = ulna::input_shapes(*parsed.model, shapes);
  parsed.whole = layers::wrap(parsed.model, parsed.shapes);
  list_bindings(parsed.whole, inputs, outputs);
  return network_of(std::move(parsed));
}

INetworkPtr parse_bytes(const std::vector<uint8_t>& bytes, const Shapes& shapes, Bindings& inputs,
                        Bindings& outputs) {
  return throwing<ParseException>(
      [&] { return parse(ulna::read_source(shared(bytes), {}, {}), shapes, inputs, outputs); });
}

INetworkPtr parse_file(const char* name, const Shapes& shapes, Bindings& inputs,
                       Bindings& outputs) {
  const std::filesystem::path path = &Given(name, "the path");
  if (std::error_code error; !std::filesystem::exists(path, error)) {
    throw FileNotFoundException(ulna::format("{}: there is no such file", name));
  }
  return throwing<ParseException>([&] {
    return ulna::about_file(
        path, [&] { return parse(ulna::read_source(path), shapes, inputs, outputs); });
  });
}

[[noreturn]] void refuse_text() {
  throw ParseException(
      "Ulna does not read ONNX models in protobuf's text format; make a binary file with "
      "onnx.save(onnx.load(\"model.prototxt\"), \"model.onnx\")");
}

}  // namespace

const BindingPointInfo& Bindings::Find(const std::string& name) const {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return points[found - names.begin()];
  std::string known;
  for (const std::string& other : names) ulna::append_item(known, ulna::format("{:?}", other));
  throw ParseException(ulna::format("no tensor here is named {:?}; choose from [{}]", name, known));
}

}  // namespace armnn::detail

using namespace armnn;
using namespace armnn::detail;
using armnnDeserializer::IDeserializer;
using armnnOnnxParser::IOnnxParser;
using armnnSerializer::ISerializer;
using armnnTfLiteParser::ITfLiteParser;

INetworkPtr ITfLiteParser::CreateNetworkFromBinaryFile(const char* path) {
  return parse_file(path, {}, inputs_, outputs_);
}

INetworkPtr ITfLiteParser::CreateNetworkFromBinary(const std::vector<uint8_t>& bytes) {
  return parse_bytes(bytes, {}, inputs_, outputs_);
}

const ITfLiteParser& ITfLiteParser::Of(size_t subgraph) const {
  if (subgraph < GetSubgraphCount()) return *this;
  throw ParseException(
      ulna::format("there is no subgraph {}; a parsed model has only 0", subgraph));
}

INetworkPtr IOnnxParser::CreateNetworkFromBinaryFile(const char* path, const Shapes& shapes) {
  return parse_file(path, shapes, inputs_, outputs_);
}

INetworkPtr IOnnxParser::CreateNetworkFromBinary(const std::vector<uint8_t>& bytes,
                                                 const Shapes& shapes) {
  return parse_bytes(bytes, shapes, inputs_, outputs_);
}

INetworkPtr IOnnxParser::CreateNetworkFromTextFile(const char*, const Shapes&) { refuse_text(); }
INetworkPtr IOnnxParser::CreateNetworkFromString(const std::string&, const Shapes&) {
  refuse_text();
}

INetworkPtr IDeserializer::CreateNetworkFromBinary(const std::vector<uint8_t>& bytes) {
  return throwing<ParseException>([&] {
    const ulna::SharedBytes file = shared(bytes);
    ulna::require(layers::recognizes(file.bytes), "these {} bytes are not a .armnn file",
                  bytes.size());
    const Snapshot snapshot = completed({layers::read(file)});
    layers::sorted(snapshot.network);  // It checks the connections.
    list_bindings(snapshot.network, inputs_, outputs_);
    return network_of(snapshot);
  });
}

INetworkPtr IDeserializer::CreateNetworkFromBinary(std::istream& stream) {
  return CreateNetworkFromBinary(std::vector<uint8_t>(std::istreambuf_iterator<char>(stream), {}));
}

void ISerializer::Serialize(const INetwork& network) {
  file_.clear();
  const std::vector<std::byte> bytes = throwing<InvalidArgumentException>(
      [&] { return layers::write(snapshot_of(network, Use::saving, true).network); });
  file_.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

bool ISerializer::SaveSerializedToStream(std::ostream& stream) {
  return !file_.empty() && stream.write(file_.data(), std::ssize(file_)).good();
}
