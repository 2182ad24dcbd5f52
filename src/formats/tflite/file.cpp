#include "formats/tflite/file.h"

#include <map>

namespace ulna::tflite {
namespace {

constexpr uint32_t schema_version = 3;

struct OperatorName {
  std::string_view name;
  bool custom = false;
  int32_t code = 0;

  std::string describe() const {
    if (!custom) return name.empty() ? format("built-in {}", code) : std::string(name);
    const std::string_view start = name.substr(0, 100);
    return format("{} {:?}", name.starts_with("Flex") ? "TensorFlow's" : "custom", start);
  }
};

OperatorName name_of(const schema::OperatorCode& entry) {
  const int32_t code = std::max<int32_t>(entry.deprecated_builtin_code(),
                                         static_cast<int32_t>(entry.builtin_code()));
  const auto builtin = static_cast<schema::BuiltinOperator>(code);
  if (builtin == schema::BuiltinOperator::CUSTOM)
    return {flat::text(entry.custom_code()), true, code};
  return {builtin_name(code), false, code};
}

const schema::OperatorCode& code_of(const File& file, const schema::Operator& op) {
  return flat::at(file.model().operator_codes(), op.opcode_index(), "operator code");
}

const Operator* definition_of(const OperatorName& name, const UserOperators<Operator>& users) {
  const Operator* own = name.custom ? users.find("", name.name) : nullptr;
  return own ? own : find_operator(name.name, name.custom);
}

}  // namespace

std::string_view builtin_name(int32_t code) {
  return schema::EnumNameBuiltinOperator(static_cast<schema::BuiltinOperator>(code));
}

schema::BuiltinOperator read_builtin(const File& file, const schema::Operator& op) {
  return static_cast<schema::BuiltinOperator>(name_of(code_of(file, op)).code);
}

void refuse_operators(const File& file, const UserOperators<Operator>& users) {
  std::map<std::string, int> counts;
  for (const schema::SubGraph* subgraph : flat::tables(file.model().subgraphs())) {
    for (const schema::Operator* op : flat::tables(subgraph->operators())) {
      const OperatorName name = name_of(code_of(file, *op));
      require(name.name != "ethos-u",
              "Vela has compiled this model for an Ethos-U NPU, and only that can run it; use the "
              ".tflite file that was given to Vela");
      if (!definition_of(name, users)) ++counts[name.describe()];
    }
  }
  std::string list;
  for (const auto& [name, count] : counts) append_item(list, format("{} ({})", name, count));
  fail(
      "the model has operators that Ulna does not run: {}; docs/operators.md lists those that it "
      "does, and docs/custom-operators.md says how to add a custom one",
      list);
}

File::File(SharedBytes contents)
    : contents_(std::move(contents)),
      model_(flat::verified_root<schema::Model>(contents_.bytes, schema::ModelIdentifier())) {
  require(model_ != nullptr,
          "the file is truncated or damaged: it starts as a TFLite model, but its {} bytes do not "
          "hold a whole one; fetch or convert it again",
          contents_.bytes.size());
  require(model_->version() == schema_version,
          "the file has TFLite schema version {}, but Ulna reads version {}", model_->version(),
          schema_version);
}

std::span<const std::byte> File::locate(const flatbuffers::Vector<uint8_t>* inside, uint64_t offset,
                                        uint64_t size) const {
  if (flat::count(inside) > 0) return std::as_bytes(std::span(inside->data(), inside->size()));
  if (offset <= 1) return {};
  const size_t total = contents_.bytes.size();
  require(offset <= total && size <= total - offset,
          "the file is truncated or damaged: it has {} bytes, but should hold {} at offset {}; "
          "fetch or convert it again",
          total, size, offset);
  return contents_.bytes.subspan(offset, size);
}

std::span<const std::byte> File::buffer(uint32_t index) const {
  if (index == 0) return {};
  const schema::Buffer& buffer = flat::at(model_->buffers(), index, "buffer");
  return locate(buffer.data(), buffer.offset(), buffer.size());
}

std::span<const std::byte> File::custom_options(const schema::Operator& op) const {
  return locate(op.custom_options(), op.large_custom_options_offset(),
                op.large_custom_options_size());
}

std::vector<const Operator*> read_operator_codes(const File& file,
                                                 const UserOperators<Operator>& users) {
  std::vector<const Operator*> definitions;
  for (const schema::OperatorCode* code : flat::tables(file.model().operator_codes())) {
    definitions.push_back(definition_of(name_of(*code), users));
  }
  return definitions;
}

}  // namespace ulna::tflite
