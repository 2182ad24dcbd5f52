// Operators that draw random numbers.
#include "formats/lowering/random.h"

#include "formats/tflite/operators.h"

namespace ulna::tflite {
namespace {

using namespace lowering;

template <ops::Distribution distribution>
Results random_tensor(const Operation& op) {
  return {
      draw(op.builder, op.options<RandomOptions>().seed, distribution, op.dims(0, "the shape"))};
}

Results multinomial(const Operation& op) {
  return {draw_classes(op.builder, op.options<RandomOptions>().seed, op.input(0),
                       op.integer(1, "the number of samples"), op.outputs[0].dtype)};
}

constexpr Operator operators[] = {
    {"MULTINOMIAL", multinomial, own_numbers},
    {"RANDOM_STANDARD_NORMAL", random_tensor<ops::Distribution::normal>, own_numbers},
    {"RANDOM_UNIFORM", random_tensor<ops::Distribution::uniform>, own_numbers},
};

}  // namespace

Family random_operators() { return {"Random numbers", operators}; }

}  // namespace ulna::tflite
