#include "ulna/ops/random.h"

#include <cmath>
#include <numbers>

#include "ops/portable_math.h"
#include "ops/rules.h"

namespace ulna::ops {
namespace {

// The generator is SplitMix64: a counter with this odd step, whose values are scrambled.
constexpr uint64_t step = 0x9e3779b97f4a7c15;

uint64_t scramble(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

/// The lowest 24 bits, as a number in [0, 1).
float fraction(uint64_t bits) { return static_cast<float>(bits & 0xffffff) * 0x1p-24F; }

/// Box and Muller's transform.
float normal(uint64_t bits) {
  const double radius = std::sqrt(-2 * portable::log(1 - fraction(bits >> 32)));
  return static_cast<float>(radius * portable::cos(2 * std::numbers::pi * fraction(bits)));
}

}  // namespace

TensorType Random::infer(InputTypes inputs) const {
  require_inputs(inputs, 2);
  require(inputs[0] == TensorType{} && inputs[1] == TensorType{},
          "the offset and the scale must be float32 scalars, but they are {} and {}", inputs[0],
          inputs[1]);
  require_known(distribution, Distribution::normal, "distribution");
  require(stream != nullptr, "it has no stream to draw from");
  return {DType::float32, shape};
}

void Random::evaluate(Inputs inputs, Outputs outputs) const {
  const float offset = *inputs[0].data<float>();
  const float scale = *inputs[1].data<float>();
  const int64_t count = shape.product();
  uint64_t counter = stream->fetch_add(count * step);
  const auto draw = distribution == Distribution::normal ? normal : fraction;
  for (float& value : std::span(outputs[0].data<float>(), count)) {
    value = offset + scale * draw(scramble(counter += step));
  }
}

}  // namespace ulna::ops
