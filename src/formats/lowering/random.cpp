#include "formats/lowering/random.h"

#include <random>

#include "formats/lowering/shapes.h"
#include "formats/lowering/values.h"

namespace ulna::lowering {

Value draw(Builder& builder, Seed seed, ops::Distribution distribution, const Shape& shape,
           float offset, float scale) {
  thread_local std::random_device entropy;
  const ops::Random random{distribution, shape};
  *random.stream = seed ? *seed : uint64_t{entropy()} << 32 | entropy();
  return builder.add(
      random, {builder.constant(Tensor::scalar(offset)), builder.constant(Tensor::scalar(scale))});
}

// Each sample is the first class whose running share of the whole passes a uniform number.
Value draw_classes(Builder& builder, Seed seed, Value logits, int64_t samples, DType dtype) {
  require_rank(builder.shape(logits), 2, "the input");
  const int64_t batch = builder.shape(logits)[0];
  const int64_t classes = builder.shape(logits)[1];
  const Value shares = builder.add(ops::Softmax{}, {to_float(builder, logits)});
  const Value running =
      builder.reshape(builder.add(ops::Scan{.axis = 1}, {shares}), {batch, 1, classes});
  const Value fractions = draw(builder, seed, ops::Distribution::uniform, {batch, samples, 1});
  const Value marks =
      binary(builder, ops::BinaryFn::mul, fractions, builder.slice(running, 2, {classes - 1, 1}));
  const Value passed = binary(builder, ops::BinaryFn::less, marks, running);
  return builder.reshape(builder.add(ops::ArgReduce{ops::ReduceFn::max, 2, dtype}, {passed}),
                         {batch, samples});
}

}  // namespace ulna::lowering
