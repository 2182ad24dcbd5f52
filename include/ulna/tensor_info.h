#pragma once

#include <string>
#include <vector>

#include "ulna/types.h"

namespace ulna {

/// What a model's metadata says about an input or output. Empty or zero where it says nothing.
struct TensorMetadata {
  /// An image's real values are (pixel - mean) / stddev: one value each, or one for each channel.
  std::vector<float> mean;
  std::vector<float> stddev;
  int sample_rate = 0;  ///< Of audio, in hertz.
  /// A file in the zip archive that ends the model file, with one label on each line.
  std::string labels_file;
  /// Whether the tensor's values index the labels, where otherwise its last axis does.
  bool labels_by_value = false;
};

/// An input or output of a model.
struct TensorInfo {
  std::string name;  ///< Unique among the inputs, or among the outputs.
  DType dtype = DType::float32;
  Shape shape;  ///< With `dynamic_length` where it may vary.
  Shape
      default_shape;  ///< With the lengths that the model was saved with, or ones, in those places.
  Quantization quantization;
  TensorMetadata metadata;
  bool any_rank = false;  ///< The file leaves even the rank open, so `shape` says nothing.
};

}  // namespace ulna
