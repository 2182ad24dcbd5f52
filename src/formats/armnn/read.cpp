// Reads a .armnn file. FlatBuffers' verifier checks each part just before it is used.
#include <cstring>
#include <unordered_map>
#include <utility>

#include "core/text.h"
#include "formats/armnn/schema.h"
#include "formats/lowering/shapes.h"

namespace ulna::armnn {
namespace {

using schema::offset_of;

void require_sound(bool verified) {
  require(verified, "the .armnn file is damaged or truncated: a part of it lies outside it");
}

struct File {
  explicit File(std::span<const std::byte> bytes)
      : start(reinterpret_cast<const uint8_t*>(bytes.data())),
        verifier(start, std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1), 1,
                 UINT32_MAX),
        allowance(4 * bytes.size()) {}

  const flatbuffers::Table* root() const {
    require_sound(verifier.VerifyOffset(0) != 0);
    return flatbuffers::GetRoot<flatbuffers::Table>(start);
  }

  /// Parts may be shared, so a small file could otherwise stand for a vast network.
  void charge(size_t bytes) {
    require(bytes <= allowance, "the .armnn file is damaged: it uses the same parts too often");
    allowance -= bytes;
  }

  const uint8_t* start;
  flatbuffers::Verifier verifier;
  size_t allowance;
};

/// A table that is absent reads as one with no fields.
class Table {
 public:
  Table(File& file, const flatbuffers::Table* table) : file_(&file), table_(table) {
    if (table != nullptr)
      require_sound(table->VerifyTableStart(file.verifier) && file.verifier.EndTable());
  }

  explicit operator bool() const { return table_ != nullptr; }
  bool has(size_t field) const { return table_ && table_->CheckField(offset_of(field)); }

  template <class T>
  T get(size_t field, T fallback = {}) const {
    if (!has(field)) return fallback;
    require_sound(table_->VerifyField<T>(file_->verifier, offset_of(field), alignof(T)));
    return *table_->GetStruct<const T*>(offset_of(field));
  }
  bool flag(size_t field) const { return get<uint8_t>(field) != 0; }

  Table table(size_t field) const { return {*file_, pointer<flatbuffers::Table>(field)}; }

  /// A vector of elements of `width` bytes, in place.
  std::span<const std::byte> bytes(size_t field, size_t width) const {
    const auto* vector = pointer<flatbuffers::Vector<uint8_t>>(field);
    if (vector == nullptr) return {};
    require_sound(
        file_->verifier.VerifyVectorOrString(reinterpret_cast<const uint8_t*>(vector), width));
    file_->charge(vector->size() * width);
    return {reinterpret_cast<const std::byte*>(vector->Data()), vector->size() * width};
  }

  template <class T>
  std::vector<T> numbers(size_t field) const {
    const std::span<const std::byte> stored = bytes(field, sizeof(T));
    std::vector<T> values(stored.size() / sizeof(T));
    if (!values.empty()) std::memcpy(values.data(), stored.data(), stored.size());
    return values;
  }

  std::string text(size_t field) const {
    const std::span<const std::byte> stored = bytes(field, 1);
    return {reinterpret_cast<const char*>(stored.data()), stored.size()};
  }

  std::vector<Table> tables(size_t field) const {
    const std::span<const std::byte> offsets = bytes(field, sizeof(flatbuffers::uoffset_t));
    const auto* start = reinterpret_cast<const uint8_t*>(offsets.data());
    std::vector<Table> all;
    for (const uint8_t* at = start; at != start + offsets.size(); at += 4) {
      const flatbuffers::uoffset_t distance = file_->verifier.VerifyOffset(at, 0);
      require_sound(distance != 0);
      all.emplace_back(*file_, reinterpret_cast<const flatbuffers::Table*>(at + distance));
    }
    return all;
  }

 private:
  template <class T>
  const T* pointer(size_t field) const {
    if (!has(field)) return nullptr;
    require_sound(table_->VerifyOffset(file_->verifier, offset_of(field)));
    return table_->GetPointer<const T*>(offset_of(field));
  }

  File* file_;
  const flatbuffers::Table* table_;
};

template <class T>
T pick(std::span<const T> values, size_t number, std::string_view what) {
  require(number < values.size(), "Arm NN 24.05 has no {} number {}", what, number);
  return values[number];
}

TensorShape shape_from(const std::vector<uint32_t>& lengths) {
  return {detail::Rank(lengths.size()), lengths.data()};
}

Info read_info(const Table& table) {
  using namespace schema::info;
  require(static_cast<bool>(table), "a tensor has no type");
  TensorShape shape;
  const auto kind = static_cast<Dimensionality>(table.get<uint32_t>(dimensionality, 1));
  if (kind == Dimensionality::Scalar || kind == Dimensionality::NotSpecified) {
    shape = TensorShape(kind);
  } else {
    const std::vector<uint32_t> given = table.numbers<uint32_t>(lengths);
    const std::vector<uint8_t> known = table.numbers<uint8_t>(specified);
    shape = TensorShape(detail::Rank(given.size()), false);
    for (size_t i = 0; i < given.size(); ++i) {
      if (i >= known.size() || known[i]) shape.SetDimensionSize(i, given[i]);
    }
  }
  Info info(shape, pick(schema::data_types(), table.get<uint8_t>(type), "data type"),
            table.get<float>(scale, 1), table.get<int32_t>(offset), table.flag(is_constant));
  if (const std::vector<float> list = table.numbers<float>(scales); !list.empty()) {
    info.SetQuantizationScales(list);
    info.SetQuantizationDim(table.get<uint32_t>(axis));
  }
  return info;
}

/// The stored values of a constant, without their quantisation.
Constant read_elements(const Table& table, const Info& info, const SharedBytes& file) {
  const TensorType type = type_of(Info(info.GetShape(), info.GetDataType(), 0));
  // The union's tag only repeats the width, and Arm NN 20.08 leaves it out for QAsymmS8.
  SharedBytes stored{table.table(schema::tensor::data).bytes(0, size_of(type.dtype)), file.owner};
  require(stored.bytes.size() == type.bytes(), "the constant {} needs {} bytes, but has {}", type,
          type.bytes(), stored.bytes.size());
  require(type.dtype != DType::boolean ||
              std::ranges::all_of(stored.bytes, [](std::byte b) { return b <= std::byte{1}; }),
          "a boolean is neither 0 nor 1");
  if (stored.bytes.empty()) return Constant(Tensor(type));
  if (reinterpret_cast<uintptr_t>(stored.bytes.data()) % size_of(type.dtype) != 0) {
    stored = copy_bytes(stored.bytes);
  }
  return Constant(Tensor(type, stored.bytes.data(), stored.owner));
}

/// Old depthwise weights are [multiplier, channels, height, width], with a scale for each output
/// channel whatever axis they name. They become [1, height, width, channels * multiplier].
Weights read_weights(const Table& table, const SharedBytes& file, bool old_depthwise) {
  Info info = read_info(table.table(schema::tensor::info));
  info.SetConstant();
  Constant elements = read_elements(table, info, file);
  if (old_depthwise) {
    const Shape shape = elements.type().shape;
    lowering::require_rank(shape, 4, "the weight tensor");
    info.SetShape(tensor_shape({1, shape[2], shape[3], shape[0] * shape[1]}));
    if (info.HasPerAxisQuantization()) info.SetQuantizationDim(3);
    Builder builder;
    elements =
        *builder.graph().constant(builder.transpose(builder.constant(elements), {2, 3, 1, 0}));
  }
  const Tensor tensor = elements.value();
  return {info, Constant(Tensor(type_of(info), tensor.bytes(), tensor.storage()))};
}

void read_fields(const Table& table, std::span<const schema::Field> fields, uint32_t defaulted);

struct FieldReader {
  const Table& table;
  size_t field;

  template <class T>
  void operator()(T* number) const {
    *number = table.get<T>(field);
  }
  void operator()(bool* flag) const { *flag = table.flag(field); }
  void operator()(schema::Choice choice) const {
    const int value = pick(choice.values, table.get<uint8_t>(field), "choice");
    std::memcpy(choice.address, &value, sizeof(value));
  }
  template <class T>
  void operator()(std::vector<T>* list) const {
    *list = table.numbers<T>(field);
  }
  void operator()(detail::Margins* margins) const {
    const std::vector<uint32_t> flat = table.numbers<uint32_t>(field);
    require(flat.size() % 2 == 0, "its margins must come in pairs, but are {} numbers",
            flat.size());
    margins->clear();
    for (size_t i = 0; i < flat.size(); i += 2) margins->emplace_back(flat[i], flat[i + 1]);
  }
  void operator()(detail::ViewTable* rows) const {
    for (const Table& row : table.tables(field)) rows->push_back(row.numbers<uint32_t>(0));
  }
  void operator()(TensorShape* shape) const { *shape = shape_from(table.numbers<uint32_t>(field)); }
  void operator()(PermutationVector* order) const {
    const std::vector<uint32_t> axes = table.numbers<uint32_t>(field);
    *order = {axes.data(), detail::Rank(axes.size())};
  }
  void operator()(OriginsDescriptor* origins) const {
    read_fields(table.table(field), schema::fields_of(*origins), 0);
  }
};

void read_fields(const Table& table, std::span<const schema::Field> fields, uint32_t defaulted) {
  for (size_t field = 0; field < fields.size(); ++field) {
    if (table.has(field) || !(defaulted >> field & 1))
      std::visit(FieldReader{table, field}, fields[field]);
  }
}

/// The counts of a Concat or Splitter must be those of its tables.
void check_views(const std::vector<schema::Field>& fields, const OriginsDescriptor& origins) {
  for (const schema::Field& field : fields) {
    if (const auto* inner = std::get_if<OriginsDescriptor*>(&field)) {
      check_views(schema::fields_of(**inner), origins);
    } else if (const auto* rows = std::get_if<detail::ViewTable*>(&field)) {
      const auto fits = [&](const auto& row) { return row.size() == origins.GetNumDimensions(); };
      require((*rows)->size() == origins.GetNumViews() && std::ranges::all_of(**rows, fits),
              "its tables do not hold {} views of {} axes", origins.GetNumViews(),
              origins.GetNumDimensions());
    }
  }
}

std::unique_ptr<BaseDescriptor> read_descriptor(const Table& layer, const schema::Kind& kind) {
  if (kind.descriptor.make == nullptr) return nullptr;
  std::unique_ptr<BaseDescriptor> descriptor = kind.descriptor.make();
  if (!kind.descriptor.has_table()) return descriptor;
  std::vector<schema::Field> fields = kind.descriptor.fields(*descriptor);
  fields.resize(std::min(fields.size(), kind.descriptor.held));
  read_fields(layer.table(1), fields, kind.descriptor.defaulted);
  if (kind.type == LayerType::Concat) {
    check_views(fields, static_cast<const OriginsDescriptor&>(*descriptor));
  } else if (kind.type == LayerType::Splitter) {
    check_views(fields, static_cast<const ViewsDescriptor&>(*descriptor).GetOrigins());
  }
  return descriptor;
}

/// Slots carry their own indices, and may be listed in any order.
std::vector<Table> slots_in_order(const std::vector<Table>& listed) {
  std::vector<Table> slots = listed;
  std::vector<bool> seen(listed.size());
  for (const Table& slot : listed) {
    const size_t index = slot.get<uint32_t>(0);
    require(index < listed.size() && !seen[index], "slot {} is out of range, or listed twice",
            index);
    seen[index] = true;
    slots[index] = slot;
  }
  return slots;
}

/// Its connections name layers by the file's own indices, and it returns its own in `index`.
Layer read_layer(const Table& any, const SharedBytes& file, bool old_layouts, uint32_t& index) {
  const size_t tag = any.get<uint8_t>(schema::any_layer::tag);
  require(tag >= 1 && tag <= schema::kinds().size(), "Arm NN 24.05 has no layer of kind {}", tag);
  const schema::Kind& kind = schema::kinds()[tag - 1];
  const Table table = any.table(schema::any_layer::layer);
  Layer layer{kind.type};
  Table base = table.table(0);
  if (kind.type == LayerType::Input || kind.type == LayerType::Output) {
    layer.binding = base.get<int32_t>(schema::bindable::id);
    base = base.table(schema::bindable::base);
  }
  index = base.get<uint32_t>(schema::base::index);
  layer.name = base.text(schema::base::name);
  layer.descriptor = read_descriptor(table, kind);
  for (const Table& slot : slots_in_order(base.tables(schema::base::inputs))) {
    require(slot.has(schema::input_slot::connection), "an input slot is not connected");
    const auto link = slot.get<schema::Link>(schema::input_slot::connection);
    Connection& input = layer.inputs.emplace_back(Connection{link.layer, link.slot});
    if (slot.flag(schema::input_slot::is_overridden)) {
      input.view = read_info(slot.table(schema::input_slot::info));
    }
  }
  for (const Table& slot : slots_in_order(base.tables(schema::base::outputs))) {
    layer.outputs.push_back(read_info(slot.table(schema::output_slot::info)));
  }
  const Table holder = kind.nests_weights() ? table.table(kind.weights_field()) : table;
  for (size_t field = kind.nests_weights() ? 0 : kind.weights_field();
       const size_t place : kind.weights) {
    if (const Table tensor = holder.table(field++)) {
      layer.weights.resize(std::max(layer.weights.size(), place + 1));
      layer.weights[place] =
          read_weights(tensor, file,
                       old_layouts && place == 0 && kind.type == LayerType::DepthwiseConvolution2d);
    }
  }
  return layer;
}

/// Turns the weights that old files keep inside a layer into Constant layers.
void move_weights_out(Network& network, size_t index) {
  using enum LayerType;
  const LayerType type = network[index].type;
  if (type != Convolution2d && type != DepthwiseConvolution2d && type != FullyConnected) return;
  std::vector<std::optional<Weights>> tensors = std::exchange(network[index].weights, {});
  if (network[index].inputs.size() != 1 || tensors.empty() || !tensors[0]) return;
  for (std::optional<Weights>& tensor : tensors) {
    network[index].inputs.push_back({network.size()});
    network.push_back(
        {.type = LayerType::Constant, .outputs = {tensor->info}, .weights = {tensor}});
  }
}

}  // namespace

bool recognizes(std::span<const std::byte> bytes) {
  if (bytes.size() < 8) return false;
  if (flatbuffers::BufferHasIdentifier(bytes.data(), schema::identifier)) return true;
  try {
    File file(bytes);
    const Table root(file, file.root());
    const std::vector<Table> layers = root.tables(schema::graph::layers);
    return !layers.empty() && layers[0].table(schema::any_layer::layer).table(0) &&
           !root.bytes(schema::graph::output_ids, sizeof(int32_t)).empty();
  } catch (const Error&) {
    return false;
  }
}

Network read(const SharedBytes& bytes) {
  File file(bytes.bytes);
  const Table root(file, file.root());
  const bool old_layouts =
      root.table(schema::graph::versions).get<uint32_t>(schema::versions::weights_layout) == 0;
  Network network;
  std::unordered_map<uint32_t, size_t> places;
  size_t place = 0;
  try {
    for (const Table& any : root.tables(schema::graph::layers)) {
      uint32_t index = 0;
      place = network.size();
      network.push_back(read_layer(any, bytes, old_layouts, index));
      require(places.emplace(index, place).second, "another layer has its index, {}", index);
    }
    for (place = 0; place < places.size(); ++place) {
      for (Connection& input : network[place].inputs) {
        const auto found = places.find(input.layer);
        require(found != places.end(), "it reads layer {}, which does not exist", input.layer);
        input.layer = found->second;
      }
      move_weights_out(network, place);
    }
  } catch (const Error& error) {
    fail("layer {}: {}", place, error.what());
  } catch (const InvalidArgumentException& error) {
    fail("layer {}: {}", place, error.what());
  }
  return network;
}

}  // namespace ulna::armnn
