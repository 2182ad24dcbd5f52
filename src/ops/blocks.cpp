#include "ulna/ops/blocks.h"

#include "core/integers.h"
#include "ops/rules.h"

namespace ulna::ops {

TensorType DequantizeBlocks::infer(InputTypes inputs) const {
  require_inputs(inputs, 3);
  require(shape.rank() == 2 && block.rank() == 2,
          "the shape and the block must have two axes, but they are {} and {}", shape, block);
  TensorType result = {DType::float32, shape};
  result.validate();
  require(bits == 2 || bits == 4 || bits == 8, "an element must have 2, 4 or 8 bits, not {}", bits);
  for (const int64_t length : block) require_within(length, 1, max_elements, "block's length");
  require_within(row_step, 0, max_elements / std::max<int64_t>(shape[0], 1), "row step");

  const int64_t count = result.elements() == 0 ? 0 : (shape[0] - 1) * row_step + shape[1];
  const int64_t bytes = ceil_div(count * bits, 8);
  require(inputs[0].dtype == DType::uint8 && inputs[0].elements() >= bytes,
          "{} elements of {} bits need {} bytes of uint8, but the data is {}", shape, bits, bytes,
          inputs[0]);
  const TensorType blocks =
      result.with_shape({ceil_div(shape[0], block[0]), ceil_div(shape[1], block[1])});
  require(inputs[1] == blocks, "{} in blocks of {} needs the scales {}, but they are {}", shape,
          block, blocks, inputs[1]);
  require(inputs[2] == blocks || inputs[2] == blocks.with_shape({}),
          "the zero points must be {} or a float32 scalar, but they are {}", blocks, inputs[2]);
  return result;
}

void DequantizeBlocks::evaluate(Inputs inputs, Outputs outputs) const {
  const bool shares_zero_point = inputs[2].shape().empty();
  float* y = outputs[0].data<float>();
  for (int64_t row = 0; row < shape[0]; ++row) {
    int64_t index = row / block[0] * inputs[1].shape()[1];
    for (int64_t first = 0; first < shape[1]; first += block[1], ++index) {
      const float scale = inputs[1].data<float>()[index];
      const float zero_point = inputs[2].data<float>()[shares_zero_point ? 0 : index];
      for (int64_t column = first; column < std::min(first + block[1], shape[1]); ++column) {
        const auto q = static_cast<float>(stored(inputs[0].data<uint8_t>(), row, column));
        *y++ = (q - zero_point) * scale;
      }
    }
  }
}

}  // namespace ulna::ops
