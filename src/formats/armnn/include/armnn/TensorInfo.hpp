#pragma once

#include <vector>

#include "armnn/Optional.hpp"
#include "armnn/Shapes.hpp"

namespace armnn {

/// A shape, an element type and its quantisation: one scale and offset, or a scale for each index
/// of an axis. With a scale of zero, 8- and 16-bit values are plain integers.
class TensorInfo {
 public:
  TensorInfo() = default;
  TensorInfo(const TensorShape& shape, DataType type, float scale = 1, int32_t offset = 0,
             bool constant = false)
      : shape_(shape), type_(type), scales_{scale}, offset_(offset), constant_(constant) {}
  TensorInfo(unsigned int rank, const unsigned int* lengths, DataType type, float scale = 1,
             int32_t offset = 0, bool constant = false)
      : TensorInfo(TensorShape(rank, lengths), type, scale, offset, constant) {}
  TensorInfo(const TensorShape& shape, DataType type, const std::vector<float>& scales,
             unsigned int axis, bool constant = false)
      : shape_(shape), type_(type), scales_(scales), axis_(axis), constant_(constant) {}
  TensorInfo(unsigned int rank, const unsigned int* lengths, DataType type,
             const std::vector<float>& scales, unsigned int axis, bool constant = false)
      : TensorInfo(TensorShape(rank, lengths), type, scales, axis, constant) {}

  bool operator==(const TensorInfo& other) const {
    return shape_ == other.shape_ && type_ == other.type_ && scales_ == other.scales_ &&
           offset_ == other.offset_ && axis_ == other.axis_ && constant_ == other.constant_;
  }
  bool operator!=(const TensorInfo& other) const { return !(*this == other); }

  const TensorShape& GetShape() const { return shape_; }
  TensorShape& GetShape() { return shape_; }
  void SetShape(const TensorShape& shape) { shape_ = shape; }
  unsigned int GetNumDimensions() const { return shape_.GetNumDimensions(); }
  unsigned int GetNumElements() const { return shape_.GetNumElements(); }
  unsigned int GetNumBytes() const { return GetNumElements() * GetDataTypeSize(type_); }

  DataType GetDataType() const { return type_; }
  void SetDataType(DataType type) { type_ = type; }
  bool IsConstant() const { return constant_; }
  void SetConstant(bool constant = true) { constant_ = constant; }

  bool IsQuantized() const { return IsQuantizedType(type_); }
  bool HasMultipleQuantizationScales() const { return scales_.size() > 1; }
  bool HasPerAxisQuantization() const {
    return axis_.has_value() || HasMultipleQuantizationScales();
  }
  std::vector<float> GetQuantizationScales() const { return scales_; }
  void SetQuantizationScales(const std::vector<float>& scales) { scales_ = scales; }
  float GetQuantizationScale() const { return scales_.empty() ? 1 : scales_[0]; }
  void SetQuantizationScale(float scale) { scales_.assign(1, scale); }
  int32_t GetQuantizationOffset() const { return offset_; }
  void SetQuantizationOffset(int32_t offset) { offset_ = offset; }
  Optional<unsigned int> GetQuantizationDim() const { return axis_; }
  void SetQuantizationDim(const Optional<unsigned int>& axis) { axis_ = axis; }

  /// Whether a stored value means the same in both.
  bool IsTypeSpaceMatch(const TensorInfo& other) const {
    if (type_ != other.type_) return false;
    return !IsQuantized() || HasMultipleQuantizationScales() ||
           (GetQuantizationScale() == other.GetQuantizationScale() && offset_ == other.offset_);
  }

 private:
  TensorShape shape_;
  DataType type_ = DataType::Float32;
  std::vector<float> scales_;
  int32_t offset_ = 0;
  Optional<unsigned int> axis_;
  bool constant_ = false;
};

}  // namespace armnn
