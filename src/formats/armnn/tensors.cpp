// Arm NN's tensor types as Ulna's, and the reverse.
#include "core/text.h"
#include "formats/armnn/network.h"

namespace ulna::armnn {
namespace {

/// In the order of DataType.
constexpr DType dtypes[] = {DType::float16,  DType::float32, DType::uint8, DType::int32,
                            DType::boolean,  DType::int16,   DType::int8,  DType::int8,
                            DType::bfloat16, DType::int64};

}  // namespace

ElementType element_of(const Info& info) {
  const auto number = static_cast<size_t>(info.GetDataType());
  require(number < std::size(dtypes), "there is no data type {}", number);
  const DType dtype = dtypes[number];
  if (!info.IsQuantized()) return {dtype};
  if (info.HasMultipleQuantizationScales()) {
    const Optional<unsigned> axis = info.GetQuantizationDim();
    require(axis && axis.value() < max_rank, "a list of scales needs the axis that it runs along");
    const std::vector<float> scales = info.GetQuantizationScales();
    return {dtype,
            {scales, std::vector(scales.size(), info.GetQuantizationOffset()),
             static_cast<int>(axis.value())}};
  }
  if (info.GetQuantizationScale() == 0) return {dtype};
  return {dtype, {info.GetQuantizationScale(), info.GetQuantizationOffset()}};
}

Shape shape_of(const TensorShape& shape) {
  require(shape.GetDimensionality() != Dimensionality::NotSpecified, "the rank is not specified");
  Shape lengths;
  if (shape.GetDimensionality() == Dimensionality::Scalar) return lengths;
  for (unsigned axis = 0; axis < shape.GetNumDimensions(); ++axis) {
    lengths.push_back(shape.GetDimensionSpecificity(axis) ? shape[axis] : dynamic_length);
  }
  return lengths;
}

TensorType type_of(const Info& info) {
  require(info.GetShape().AreAllDimensionsSpecified(), "its shape must be specified in full");
  const TensorType type =
      TensorType{.shape = shape_of(info.GetShape())}.with_element(element_of(info));
  type.validate();
  return type;
}

TensorShape tensor_shape(const Shape& shape) {
  if (shape.empty()) return TensorShape(Dimensionality::Scalar);
  require(std::cmp_less_equal(shape.rank(), MaxNumOfTensorDimensions) &&
              std::ranges::max(shape) <= UINT32_MAX,
          "Arm NN's tensors have at most {} axes, with 32-bit lengths, so not the shape {}",
          MaxNumOfTensorDimensions, shape);
  TensorShape lengths(shape.rank(), false);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != dynamic_length) lengths.SetDimensionSize(axis, shape[axis]);
  }
  return lengths;
}

Info info_of(const TensorType& type) {
  const auto* found = std::ranges::find(dtypes, type.dtype);
  require(found != std::end(dtypes), "Arm NN has no tensors of {}", type.dtype);
  const Quantization& quantization = type.quantization;
  Info info(tensor_shape(type.shape), static_cast<DataType>(found - dtypes),
            quantization ? quantization.scale() : 0, quantization.zero_point());
  if (quantization.per_channel()) {
    require(std::ranges::count(quantization.zero_points(), 0) == type.shape[quantization.axis()],
            "Arm NN has no zero points with a scale for each channel, as in {}", type);
    info.SetQuantizationScales({quantization.scales().begin(), quantization.scales().end()});
    info.SetQuantizationDim(quantization.axis());
  } else if (type.dtype == DType::int8) {
    info.SetDataType(DataType::QAsymmS8);
  }
  return info;
}

}  // namespace ulna::armnn
