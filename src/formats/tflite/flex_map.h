#pragma once

#include <optional>
#include <string>

#include "ulna/custom.h"
#include "ulna/dims.h"

namespace ulna::tflite {

/// A custom operator's options, as a FlexBuffers map. A damaged map throws Error, as does a key
/// that is of the wrong kind, or missing with no default.
class FlexMap {
 public:
  explicit FlexMap(std::string bytes);

  /// Takes a boolean too. The value fits int32.
  int64_t integer(const char* key, std::optional<int64_t> otherwise = {}) const;
  float real(const char* key) const;
  std::string text(const char* key) const;
  Dims integers(const char* key) const;

 private:
  // The string's terminator ends a key that has none, which FlexBuffers' verifier lets through.
  std::string bytes_;
};

/// Adds the numbers, texts and flat lists of a FlexBuffers map. Returns whether the bytes are such
/// a map, and hold nothing else.
bool read_attributes(const std::string& bytes, std::map<std::string, AttributeValue>& attributes);

}  // namespace ulna::tflite
