#include "formats/tflite/flex_map.h"

#include <flatbuffers/flexbuffers.h>

#include <cmath>
#include <utility>

#include "core/text.h"

namespace ulna::tflite {
namespace {

const uint8_t* start_of(const std::string& bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

flexbuffers::Reference root_of(const std::string& bytes) {
  return flexbuffers::GetRoot(start_of(bytes), bytes.size());
}

int64_t to_integer(flexbuffers::Reference value, const char* key) {
  require((value.IsNumeric() || value.IsBool()) && std::abs(value.AsDouble()) <= INT32_MAX,
          "the option {} must be an int32", key);
  return value.AsInt64();
}

bool is_map(const std::string& bytes) {
  std::vector<uint8_t> visited;  // Keeps the time linear where parts are shared.
  return bytes.size() < FLATBUFFERS_MAX_BUFFER_SIZE &&
         flexbuffers::VerifyBuffer(start_of(bytes), bytes.size(), &visited) &&
         root_of(bytes).IsMap();
}

/// Parts of a map may be shared, so what they expand to is counted against a budget.
class AttributeReader {
 public:
  explicit AttributeReader(size_t bytes) : budget_(bytes * 64) {}

  std::string text(std::string_view given) {
    spend(given.size());
    return std::string(given);
  }

  std::optional<AttributeValue> read(flexbuffers::Reference value) {
    if (is_integer(value)) return value.AsInt64();
    if (value.IsFloat()) return value.AsDouble();
    if (value.IsString()) return text_of(value);
    if (value.IsTypedVector()) return list(value.AsTypedVector());
    if (value.IsFixedTypedVector()) return list(value.AsFixedTypedVector());
    if (value.IsUntypedVector()) return list(value.AsVector());
    return std::nullopt;
  }

 private:
  static bool is_integer(flexbuffers::Reference x) { return x.IsIntOrUint() || x.IsBool(); }

  std::string text_of(flexbuffers::Reference x) {
    return text({x.AsString().c_str(), x.AsString().size()});
  }

  void spend(size_t amount) {
    require(amount <= budget_, "its options expand to more than 64 times their size");
    budget_ -= amount;
  }

  template <class List>
  std::optional<AttributeValue> list(List items) {
    spend(items.size());
    std::vector<int64_t> integers;
    std::vector<double> reals;
    std::vector<std::string> texts;
    for (size_t i = 0; i < items.size(); ++i) {
      if (is_integer(items[i])) integers.push_back(items[i].AsInt64());
      if (is_integer(items[i]) || items[i].IsFloat()) reals.push_back(items[i].AsDouble());
      if (items[i].IsString()) texts.push_back(text_of(items[i]));
    }
    if (integers.size() == items.size()) return integers;
    if (reals.size() == items.size()) return reals;
    if (texts.size() == items.size()) return texts;
    return std::nullopt;
  }

  size_t budget_;
};

}  // namespace

bool read_attributes(const std::string& bytes, std::map<std::string, AttributeValue>& attributes) {
  if (!is_map(bytes)) return false;
  const flexbuffers::Map map = root_of(bytes).AsMap();
  if (map.Keys().size() != map.size()) return false;
  AttributeReader reader(bytes.size());
  for (size_t i = 0; i < map.size(); ++i) {
    if (std::optional<AttributeValue> value = reader.read(map.Values()[i]))
      attributes.emplace(reader.text(map.Keys()[i].AsKey()), std::move(*value));
  }
  return attributes.size() == map.size();
}

FlexMap::FlexMap(std::string bytes) : bytes_(std::move(bytes)) {
  require(is_map(bytes_), "its {} bytes of options are not a FlexBuffers map", bytes_.size());
}

int64_t FlexMap::integer(const char* key, std::optional<int64_t> otherwise) const {
  const flexbuffers::Reference value = root_of(bytes_).AsMap()[key];
  return value.IsNull() && otherwise ? *otherwise : to_integer(value, key);
}

float FlexMap::real(const char* key) const {
  const flexbuffers::Reference value = root_of(bytes_).AsMap()[key];
  require(value.IsNumeric(), "the option {} must be a number", key);
  return value.AsFloat();
}

std::string FlexMap::text(const char* key) const {
  const flexbuffers::Reference value = root_of(bytes_).AsMap()[key];
  require(value.IsString(), "the option {} must be text", key);
  return value.AsString().str();
}

Dims FlexMap::integers(const char* key) const {
  const flexbuffers::Reference value = root_of(bytes_).AsMap()[key];
  require(value.IsTypedVector() || value.IsUntypedVector(), "the option {} must be a list", key);
  Dims dims;
  const auto append = [&](const auto& list) {
    for (size_t i = 0; i < list.size(); ++i) dims.push_back(to_integer(list[i], key));
  };
  if (value.IsTypedVector()) {
    append(value.AsTypedVector());
  } else {
    append(value.AsVector());
  }
  return dims;
}

}  // namespace ulna::tflite
