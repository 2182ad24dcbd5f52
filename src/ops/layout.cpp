#include "ulna/ops/layout.h"

#include <cstring>

#include "ops/rules.h"
#include "ops/walk.h"

namespace ulna::ops {
namespace {

void copy_all(TensorView x, MutableTensorView y) {
  std::copy_n(x.bytes(), x.type().bytes(), y.bytes());
}

template <size_t size>
void gather_run(const std::byte* x, Run run, std::byte* y) {
  for (int64_t i = 0; i < run.count; ++i) std::memcpy(y + i * size, x + run.at(i) * size, size);
}

/// Copies the elements of x's `run` to y's position `to` on.
void copy_run(TensorView x, Run run, MutableTensorView y, int64_t to) {
  if (run.step == 1) return copy_elements(x, run.first, y, to, run.count);
  const size_t size = size_of(y.type().dtype);
  std::byte* out = y.bytes() + to * size;
  switch (size) {
    case 1: return gather_run<1>(x.bytes(), run, out);
    case 2: return gather_run<2>(x.bytes(), run, out);
    case 4: return gather_run<4>(x.bytes(), run, out);
    default: return gather_run<8>(x.bytes(), run, out);
  }
}

bool reads_within(const Copy& op, int64_t elements) {
  __int128_t first = op.offset;
  __int128_t last = op.offset;
  for (int axis = 0; axis < op.shape.rank(); ++axis) {
    const __int128_t reach = __int128_t{op.shape[axis] - 1} * op.strides[axis];
    (reach < 0 ? first : last) += reach;
  }
  return first >= 0 && last < elements;
}

/// Pads a tensor one block at a time. A block is the elements that share all indices before an
/// axis.
struct Padder {
  const Pad& op;
  TensorView x;
  TensorView constant;
  MutableTensorView y;
  Dims x_strides = dense_strides(x.shape());
  Dims y_strides = dense_strides(y.shape());

  void pad_block(int axis, int64_t from, int64_t to) const {
    const int64_t length = x.shape()[axis];
    const int64_t before = op.before[axis];
    const int64_t stride = y_strides[axis];
    const int64_t inside = to + before * stride;
    if (x_strides[axis] == stride) {
      copy_elements(x, from, y, inside, length * stride);
    } else {
      for (int64_t i = 0; i < length; ++i) {
        pad_block(axis + 1, from + i * x_strides[axis], inside + i * stride);
      }
    }
    const int64_t end = inside + length * stride;
    if (op.mode == PadMode::constant) {
      copy_run(constant, {0, before * stride, 0}, y, to);
      copy_run(constant, {0, op.after[axis] * stride, 0}, y, end);
      return;
    }
    const TensorView padded(y.type(), y.bytes());
    const int64_t skip = op.mode == PadMode::reflect ? 1 : 0;
    for (int64_t i = 0; i < before; ++i) {
      copy_elements(padded, inside + (i + skip) * stride, y, inside - (i + 1) * stride, stride);
    }
    for (int64_t i = 0; i < op.after[axis]; ++i) {
      copy_elements(padded, end - (i + 1 + skip) * stride, y, end + i * stride, stride);
    }
  }
};

}  // namespace

TensorType Reshape::infer(InputTypes inputs) const {
  require_inputs(inputs, 1);
  require_per_tensor(inputs[0], "input");
  TensorType type = inputs[0].with_shape(shape);
  type.validate();
  require(type.elements() == inputs[0].elements(),
          "cannot reshape {} to {}: they have {} and {} elements", inputs[0].shape, shape,
          inputs[0].elements(), type.elements());
  return type;
}

void Reshape::evaluate(Inputs inputs, Outputs outputs) const { copy_all(inputs[0], outputs[0]); }

TensorType Bitcast::infer(InputTypes inputs) const {
  require_inputs(inputs, 1);
  require_known(to.dtype, DType::complex64, "dtype");
  to.validate();
  require(to.bytes() == inputs[0].bytes(), "cannot bit-cast {} to {}: they have {} and {} bytes",
          inputs[0], to, inputs[0].bytes(), to.bytes());
  require(to.dtype != DType::boolean || inputs[0].dtype == DType::boolean,
          "cannot bit-cast {} to booleans, whose bytes must be 0 or 1; use Convert", inputs[0]);
  return to;
}

void Bitcast::evaluate(Inputs inputs, Outputs outputs) const { copy_all(inputs[0], outputs[0]); }

TensorType Copy::infer(InputTypes inputs) const {
  require_inputs(inputs, 1);
  require_per_tensor(inputs[0], "input");
  TensorType type = inputs[0].with_shape(shape);
  type.validate();
  require(strides.rank() == shape.rank(), "the shape {} needs a stride for each axis, but has {}",
          shape, strides);
  for (const int64_t stride : strides)
    require_within(stride, -max_elements, max_elements, "stride");
  require(type.elements() == 0 || reads_within(*this, inputs[0].elements()),
          "the shape {} at strides {} from offset {} reaches outside {}", shape, strides, offset,
          inputs[0]);
  return type;
}

void Copy::evaluate(Inputs inputs, Outputs outputs) const {
  const auto copy = [&](Run out, const Walk::Runs& in) {
    copy_run(inputs[0], {offset + in[0].first, in[0].count, in[0].step}, outputs[0], out.first);
  };
  Walk(shape, {strides}).for_each(copy, max_elements);
}

TensorType Concat::infer(InputTypes inputs) const {
  require(!inputs.empty(), "it takes at least one input, but has none");
  require_axis(inputs[0], axis);
  require_per_tensor(inputs[0], "input");
  TensorType type = inputs[0];
  for (const TensorType& input : inputs.subspan(1)) {
    require_same_element(inputs[0], input);
    Shape others = input.shape;
    if (others.rank() == type.rank()) others[axis] = type.shape[axis];
    require(others == type.shape,
            "the shapes may differ only along axis {}, but they are {} and {}", axis,
            inputs[0].shape, input.shape);
    type.shape[axis] += input.shape[axis];
    type.validate();
  }
  return type;
}

void Concat::evaluate(Inputs inputs, Outputs outputs) const {
  const Shape& shape = outputs[0].shape();
  const int64_t total = shape.product();
  for (int64_t row = 0, position = 0; position < total; ++row) {
    for (const TensorView& input : inputs) {
      const int64_t length = input.shape().product(axis, shape.rank());
      copy_elements(input, row * length, outputs[0], position, length);
      position += length;
    }
  }
}

TensorType Pad::infer(InputTypes inputs) const {
  require_known(mode, PadMode::symmetric, "mode");
  require_inputs(inputs, 1, 2);
  const TensorType& x = inputs[0];
  require_per_tensor(x, "input");
  require(before.rank() == x.rank() && after.rank() == x.rank(),
          "{} needs padding for each axis, but has {} before and {} after", x, before, after);
  if (inputs.size() == 2) {
    require(mode == PadMode::constant, "mirrored padding takes no constant, but has {}", inputs[1]);
    require_same_element(x, inputs[1]);
    require(inputs[1].elements() == 1, "the constant must have one element, but it is {}",
            inputs[1]);
  }
  TensorType type = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t mirrored = std::max<int64_t>(0, x.shape[axis] - (mode == PadMode::reflect));
    for (const int64_t amount : {before[axis], after[axis]}) {
      require_within(amount, 0, max_elements, "padding");
      require(mode == PadMode::constant || amount <= mirrored,
              "axis {} of {} can mirror at most {} elements, but the padding is {}", axis, x.shape,
              mirrored, amount);
      type.shape[axis] += amount;
    }
  }
  type.validate();
  return type;
}

void Pad::evaluate(Inputs inputs, Outputs outputs) const {
  const TensorView x = inputs[0];
  const MutableTensorView y = outputs[0];
  if (x.type().elements() == y.type().elements()) return copy_all(x, y);
  alignas(int64_t) std::array<std::byte, sizeof(int64_t)> zero{};
  const TensorType scalar = x.type().with_shape({});
  if (scalar.quantization)
    store_one<int64_t>(scalar.quantization.zero_point(), {scalar, zero.data()}, 0);
  Padder{*this, x, inputs.size() == 2 ? inputs[1] : TensorView(scalar, zero.data()), y}.pad_block(
      0, 0, 0);
}

}  // namespace ulna::ops
