// Reading FlatBuffers, in which any vector or string may be absent.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "core/text.h"

namespace ulna::flat {

/// The root table, or null unless all that it leads to lies within `bytes`, which start on an
/// 8-byte boundary. Other data may follow it, in any amount.
template <class Root>
const Root* verified_root(std::span<const std::byte> bytes, const char* identifier) {
  const auto* start = reinterpret_cast<const uint8_t*>(bytes.data());
  flatbuffers::Verifier verifier(start,
                                 std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  return verifier.VerifyBuffer<Root>(identifier) ? flatbuffers::GetRoot<Root>(start) : nullptr;
}

template <class T>
size_t count(const flatbuffers::Vector<T>* vector) {
  return vector ? vector->size() : 0;
}

/// Copies the bytes, since writers do not always align wide numbers.
template <class T>
std::vector<T> numbers(const flatbuffers::Vector<T>* vector) {
  std::vector<T> values(count(vector));
  if (!values.empty()) std::memcpy(values.data(), vector->Data(), values.size() * sizeof(T));
  return values;
}

inline Dims dims(const flatbuffers::Vector<int32_t>* vector) {
  return vector ? Dims(vector->data(), vector->data() + vector->size()) : Dims();
}

template <class T>
std::vector<const T*> tables(const flatbuffers::Vector<flatbuffers::Offset<T>>* vector) {
  std::vector<const T*> all;
  for (uint32_t i = 0; i < count(vector); ++i) all.push_back(vector->Get(i));
  return all;
}

/// Throws Error for an index outside the vector. `kind` names what it holds, as in "tensor".
template <class T>
const T& at(const flatbuffers::Vector<flatbuffers::Offset<T>>* vector, int64_t index,
            std::string_view kind) {
  require(index >= 0 && static_cast<size_t>(index) < count(vector),
          "the file is damaged: it refers to {} {}, but has only {}", kind, index, count(vector));
  return *vector->Get(static_cast<uint32_t>(index));
}

inline std::string_view text(const flatbuffers::String* string) {
  return string ? std::string_view(string->c_str(), string->size()) : std::string_view();
}

}  // namespace ulna::flat
