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

}  // namespace

FlexMap::FlexMap(std::string bytes) : bytes_(std::move(bytes)) {
  std::vector<uint8_t> visited;  // Keeps the time linear where parts are shared.
  require(bytes_.size() < FLATBUFFERS_MAX_BUFFER_SIZE &&
              flexbuffers::VerifyBuffer(start_of(bytes_), bytes_.size(), &visited) &&
              root_of(bytes_).IsMap(),
          "its {} bytes of options are not a FlexBuffers map", bytes_.size());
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
