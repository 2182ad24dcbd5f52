// A tensor as TFLite stores it, which a file's table or LiteRT's C struct can both describe.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/memory.h"
#include "ulna/tensor.h"

namespace ulna::tflite {

/// Elements narrower than a byte are widened to `dtype` as they are read.
struct Storage {
  DType dtype{};
  int packed_bits = 0;
};

struct Sparsity {
  struct Level {
    bool sparse = false;
    int64_t dense_size = 0;
    std::vector<int32_t> segments;
    std::vector<int32_t> indices;
  };

  std::vector<int32_t> order;
  Dims blocked_axes;
  std::vector<Level> levels;
};

/// The functions throw Error for what is damaged or unsupported.
struct ULNA_API StoredTensor {
  Storage storage;
  std::vector<float> scales{};
  std::vector<int64_t> zero_points{};
  int quantized_axis = 0;

  /// An int32 or int64 tensor keeps its scale only if it is an output of the model. Elsewhere it is
  /// an index, or a bias whose scale follows from the other operands and which old converters get
  /// wrong.
  ElementType element_type(bool is_model_output) const;

  /// A constant's elements. They stay in `buffer` unless they are misaligned, sparse or packed.
  Tensor elements(const Shape& shape, const SharedBytes& buffer,
                  const std::optional<Sparsity>& sparsity) const;
};

/// Expands the stored `values` of a sparse tensor.
Tensor densify(const TensorType& type, const Sparsity& sparsity, std::span<const std::byte> values);

}  // namespace ulna::tflite
