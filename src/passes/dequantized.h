#pragma once

#include <optional>

#include "graph/rewriter.h"

namespace ulna::passes {

/// Whether backends compute on this type: 8 or signed 16 bits, with one scale.
inline bool is_quantized_activation(const ElementType& element) {
  const DType dtype = element.dtype;
  return element.quantization && !element.quantization.per_channel() &&
         (dtype == DType::int8 || dtype == DType::uint8 || dtype == DType::int16);
}

/// If a float32 value is a dequantised tensor, perhaps moved or padded with zeros since, adds the
/// same moves of the integers and returns those. Only a constant may be quantised per channel.
std::optional<Value> integers_behind(Rewriter& rewriter, Value value);

template <class T>
Op giving(T op, const ElementType& result) {
  op.result = result;
  return op;
}

/// The same Conv, ConvTranspose or MatMul, with another result type.
Op product_giving(const Op& product, const ElementType& result);

}  // namespace ulna::passes
