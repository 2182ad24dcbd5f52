#include "formats/onnx/operators/common.h"

#include "formats/lowering/values.h"

namespace ulna::onnx {
namespace {

/// Zero for a type that does not saturate, or always does.
float largest_value(DType dtype) {
  switch (dtype) {
    case DType::float8_e4m3fn: return 448;
    case DType::float8_e4m3fnuz: return 240;
    case DType::float8_e5m2:
    case DType::float8_e5m2fnuz: return 57344;
    case DType::float8_e8m0fnu: return 0x1p127F;
    default: return 0;
  }
}

}  // namespace

Value cast(Builder& builder, Value x, DType to, bool saturate) {
  const DType from = builder.type(x).dtype;
  if (from == to) return x;
  if (is_coded_integer(to) && !is_integer(from)) x = builder.convert(x, {DType::int32});
  if (const float largest = largest_value(to); saturate && largest != 0) {
    if (from != DType::float64) x = lowering::to_float(builder, x);
    x = builder.clamp(x, to == DType::float8_e8m0fnu ? 1 / largest : -largest, largest);
  }
  return builder.convert(x, {to});
}

}  // namespace ulna::onnx
