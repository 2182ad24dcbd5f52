// Writes a .armnn file as Arm NN 24.05 lays it out.
#include <bit>
#include <cstring>

#include "core/text.h"
#include "formats/armnn/schema.h"

namespace ulna::armnn {
namespace {

using flatbuffers::FlatBufferBuilder;
using Part = flatbuffers::Offset<void>;  // A null one is left out.
using Entry = std::variant<Part, uint8_t, uint32_t, schema::Link>;

Entry number(float value) { return std::bit_cast<uint32_t>(value); }
Entry number(int32_t value) { return static_cast<uint32_t>(value); }
Entry number(size_t value) { return static_cast<uint32_t>(value); }
Entry flag(bool value) { return static_cast<uint8_t>(value); }

/// With an entry for each field, in order.
Part table(FlatBufferBuilder& out, const std::vector<Entry>& entries) {
  const flatbuffers::uoffset_t start = out.StartTable();
  for (size_t field = 0; const Entry& entry : entries) {
    const flatbuffers::voffset_t at = schema::offset_of(field++);
    if (const auto* part = std::get_if<Part>(&entry)) out.AddOffset(at, *part);
    if (const auto* byte = std::get_if<uint8_t>(&entry)) out.AddElement(at, *byte);
    if (const auto* word = std::get_if<uint32_t>(&entry)) out.AddElement(at, *word);
    if (const auto* link = std::get_if<schema::Link>(&entry)) out.AddStruct(at, link);
  }
  return {out.EndTable(start)};
}

template <class T>
Part list(FlatBufferBuilder& out, const std::vector<T>& values) {
  return out.CreateVector(values).Union();
}

std::vector<uint32_t> lengths_of(const TensorShape& shape) {
  std::vector<uint32_t> lengths;
  if (shape.GetDimensionality() == Dimensionality::NotSpecified) return lengths;
  for (unsigned axis = 0; axis < shape.GetNumDimensions(); ++axis) {
    lengths.push_back(shape.GetDimensionSpecificity(axis) ? shape[axis] : 0);
  }
  return lengths;
}

Part write_info(FlatBufferBuilder& out, const Info& info) {
  const std::span<const DataType> types = schema::data_types();
  const auto type = std::find(types.rbegin(), types.rend(), info.GetDataType());
  require(type != types.rend(), "it has a tensor of {}", element_of(info).dtype);
  const TensorShape& shape = info.GetShape();
  const std::vector<uint32_t> lengths = lengths_of(shape);
  std::vector<uint8_t> specified;
  for (size_t i = 0; i < lengths.size(); ++i) specified.push_back(shape.GetDimensionSpecificity(i));
  const Optional<unsigned> axis = info.GetQuantizationDim();
  return table(out, {list(out, lengths), static_cast<uint8_t>(types.rend() - type - 1),
                     number(info.GetQuantizationScale()), number(info.GetQuantizationOffset()),
                     axis ? list(out, info.GetQuantizationScales()) : Part(),
                     axis ? axis.value() : 0, static_cast<uint32_t>(shape.GetDimensionality()),
                     list(out, specified), flag(info.IsConstant())});
}

Part write_weights(FlatBufferBuilder& out, const Weights& weights) {
  const size_t bytes = weights.value->type().bytes();
  constexpr size_t room_for_tables = size_t{1} << 26;
  require(out.GetSize() + bytes < FLATBUFFERS_MAX_BUFFER_SIZE - room_for_tables,
          "the weights pass the format's limit of 2 GB");
  const Tensor tensor = weights.value->value();
  const size_t width = size_of(tensor.dtype());
  out.StartVector(bytes / width, width);
  out.PushBytes(reinterpret_cast<const uint8_t*>(tensor.bytes()), bytes);
  const Part data = table(out, {Part(out.EndVector(bytes / width))});
  return table(out,
               {write_info(out, weights.info), static_cast<uint8_t>(std::bit_width(width)), data});
}

Part write_fields(FlatBufferBuilder& out, std::span<const schema::Field> fields);

struct FieldWriter {
  FlatBufferBuilder& out;

  Entry operator()(const bool* value) const { return flag(*value); }
  Entry operator()(const uint32_t* value) const { return *value; }
  Entry operator()(const int32_t* value) const { return number(*value); }
  Entry operator()(const float* value) const { return number(*value); }
  Entry operator()(schema::Choice choice) const {
    int value = 0;
    std::memcpy(&value, choice.address, sizeof(value));
    const auto found = std::ranges::find(choice.values, value);
    require(found != choice.values.end(), "the format has no number for its function {}", value);
    return static_cast<uint8_t>(found - choice.values.begin());
  }
  template <class T>
  Entry operator()(const std::vector<T>* values) const {
    return list(out, *values);
  }
  Entry operator()(const detail::Margins* margins) const {
    std::vector<uint32_t> flat;
    for (const auto& [before, after] : *margins) flat.insert(flat.end(), {before, after});
    return list(out, flat);
  }
  Entry operator()(const detail::ViewTable* rows) const {
    std::vector<Part> parts;
    for (const std::vector<uint32_t>& row : *rows) parts.push_back(table(out, {list(out, row)}));
    return list(out, parts);
  }
  Entry operator()(const TensorShape* shape) const { return list(out, lengths_of(*shape)); }
  Entry operator()(const PermutationVector* order) const {
    return list(out, std::vector(order->begin(), order->end()));
  }
  Entry operator()(OriginsDescriptor* origins) const {
    return write_fields(out, schema::fields_of(*origins));
  }
};

Part write_fields(FlatBufferBuilder& out, std::span<const schema::Field> fields) {
  std::vector<Entry> entries;
  for (const schema::Field& field : fields) entries.push_back(std::visit(FieldWriter{out}, field));
  return table(out, entries);
}

Part write_base(FlatBufferBuilder& out, const Layer& layer, size_t index, uint32_t type) {
  std::vector<Part> inputs;
  for (const auto& [from, slot, view] : layer.inputs) {
    const schema::Link link{static_cast<uint32_t>(from), static_cast<uint32_t>(slot)};
    inputs.push_back(table(out, {number(inputs.size()), link, flag(view.has_value()),
                                 view ? write_info(out, *view) : Part()}));
  }
  std::vector<Part> outputs;
  for (const Info& info : layer.outputs) {
    outputs.push_back(table(out, {number(outputs.size()), write_info(out, info)}));
  }
  const Part base = table(out, {number(index), out.CreateString(layer.name).Union(), type,
                                list(out, inputs), list(out, outputs)});
  const bool bindable = layer.type == LayerType::Input || layer.type == LayerType::Output;
  return bindable ? table(out, {base, number(layer.binding)}) : base;
}

Part write_layer(FlatBufferBuilder& out, const Layer& layer, size_t index) {
  const std::span<const schema::Kind> kinds = schema::kinds();
  const auto kind = std::ranges::find_if(
      kinds, [&](const schema::Kind& k) { return k.type == layer.type && !k.obsolete; });
  require(kind != kinds.end(), "the format has no such layer");
  if (layer.type == LayerType::Lstm || layer.type == LayerType::UnidirectionalSequenceLstm) {
    require(static_cast<const LstmDescriptor&>(*layer.descriptor).m_HiddenStateScale == 0,
            "the format has no room for an integer LSTM's scales");
  }
  std::vector<Entry> entries = {write_base(out, layer, index, kind->number)};
  if (kind->descriptor.has_table()) {
    // The fields are listed for reading too, and so not as const. Nothing here changes them.
    auto fields = kind->descriptor.fields(const_cast<BaseDescriptor&>(*layer.descriptor));
    fields.resize(std::min(fields.size(), kind->descriptor.held));
    entries.emplace_back(write_fields(out, fields));
  }
  std::vector<Entry> tensors;
  for (const size_t place : kind->weights) {
    const bool given = place < layer.weights.size() && layer.weights[place];
    tensors.emplace_back(given ? write_weights(out, *layer.weights[place]) : Part());
  }
  if (kind->nests_weights()) tensors = {table(out, tensors)};
  entries.insert(entries.end(), tensors.begin(), tensors.end());
  return table(out, {static_cast<uint8_t>(kind - kinds.begin() + 1), table(out, entries)});
}

}  // namespace

std::vector<std::byte> write(const Network& network) {
  FlatBufferBuilder out;
  std::vector<Part> layers;
  std::vector<int32_t> input_ids;
  std::vector<int32_t> output_ids;
  std::string refusals;
  for (size_t index = 0; index < network.size(); ++index) {
    const Layer& layer = network[index];
    if (layer.type == LayerType::Input) input_ids.push_back(layer.binding);
    if (layer.type == LayerType::Output) output_ids.push_back(layer.binding);
    try {
      layers.push_back(write_layer(out, layer, index));
    } catch (const Error& error) {
      append_item(refusals, format("{} ({})", label_of(layer, index), error.what()), "; ");
    }
  }
  require(refusals.empty(), "a .armnn file cannot hold {}", refusals);
  const Part versions = table(out, {1U, 1U, 1U});
  out.Finish(table(out, {list(out, layers), list(out, input_ids), list(out, output_ids), versions}),
             schema::identifier);
  const auto* start = reinterpret_cast<const std::byte*>(out.GetBufferPointer());
  return {start, start + out.GetSize()};
}

}  // namespace ulna::armnn
