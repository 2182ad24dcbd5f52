#pragma once

#include <filesystem>
#include <memory>

#include "formats/onnx/external_data.h"
#include "formats/onnx/proto.h"

namespace ulna::onnx {

/// Turns a file's tensors into constants, which use its bytes in place where they can.
class TensorReader {
 public:
  TensorReader(std::shared_ptr<const void> file, std::filesystem::path path)
      : file_(std::move(file)), external_(std::move(path)) {}

  Weights read(const proto::Tensor& tensor);
  Weights read(const proto::SparseTensor& sparse);

 private:
  /// The elements as ONNX's raw bytes, of which there must be `size`.
  SharedBytes stored_bytes(const proto::Tensor& tensor, DType dtype, size_t size);
  SharedBytes external_bytes(const proto::Tensor& tensor, size_t size);

  std::shared_ptr<const void> file_;
  ExternalData external_;
};

}  // namespace ulna::onnx
