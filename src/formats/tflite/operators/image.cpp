// Pooling and resizing.
#include "core/text.h"
#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"
#include "formats/tflite/operators.h"
#include "formats/tflite/operators/common.h"

namespace ulna::tflite {
namespace {

using namespace lowering;

template <ops::PoolFn fn>
Results pool_2d(const Operation& op) {
  return {pool(op, fn, 2, op.options<WindowOptions>())};
}

Results l2_pool_2d(const Operation& op) {
  require(is_float(op.type(0).dtype), "the input must be a float, but is {}", op.type(0));
  const auto options = op.options<WindowOptions>();
  const ops::Pool average{ops::PoolFn::average, options.kernel,
                          window_over(op.shape(0), options.kernel, options)};
  const Value squares = binary(op.builder, ops::BinaryFn::mul, op.input(0), op.input(0));
  const Value root = unary(op.builder, ops::UnaryFn::sqrt, op.builder.add(average, {squares}));
  return {op.activate(root, options.activation)};
}

template <ops::ResizeMethod method>
Results resize(const Operation& op) {
  const auto options = op.options<ResizeOptions>();
  const Dims size = op.dims(1, "the new size");
  require(size.rank() == 2, "the new size must be a height and a width, but is {}", size);
  const ops::Resize resize{method, size[0], size[1], options.align_corners, options.half_pixel};
  return {op.builder.add(resize, {op.input(0)})};
}

constexpr Operator operators[] = {
    {"AVERAGE_POOL_2D", pool_2d<ops::PoolFn::average>},
    {"L2_POOL_2D", l2_pool_2d, "Floats only."},
    {"MAX_POOL_2D", pool_2d<ops::PoolFn::max>},
    {"RESIZE_BILINEAR", resize<ops::ResizeMethod::linear>},
    {"RESIZE_NEAREST_NEIGHBOR", resize<ops::ResizeMethod::nearest>},
};

}  // namespace

Family image_operators() { return {"Pooling and resizing", operators}; }

}  // namespace ulna::tflite
