#pragma once

#include <cstddef>

namespace armnnUtils {

class FloatingPointConverter {
 public:
  static void ConvertFloat32To16(const float* source, size_t count, void* result);
  static void ConvertFloat16To32(const void* source, size_t count, float* result);
};

}  // namespace armnnUtils
