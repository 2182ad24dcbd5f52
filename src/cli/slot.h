#pragma once

#include <vector>

#include "cli/options.h"

namespace ulna::cli {

/// A model's input, waiting for a value.
struct Slot {
  TensorInfo info;
  Shape shape;  ///< The one from --shape, or else the model's, with its dynamic lengths.

  bool varies() const;
  bool accepts(const Shape& candidate) const;
  /// The shape for data that does not bring its own.
  const Shape& usual_shape() const { return varies() ? info.default_shape : shape; }
  ElementType element() const { return {info.dtype, info.quantization}; }
};

/// Throws Error for a shape that names no input, or that its input does not take.
std::vector<Slot> input_slots(const Model& model, std::span<const NamedShape> shapes);

std::string list_names(std::span<const Slot> slots);

}  // namespace ulna::cli
