#include "formats/tflite/options.h"

#include <utility>

#include "core/text.h"

namespace ulna::tflite {

Activation to_activation(int code) {
  require(code >= 0 && code <= static_cast<int>(Activation::tanh),
          "Ulna does not run the fused activation {}", code);
  return static_cast<Activation>(code);
}

SpreadOptions to_spread(const Dims& before, const Dims& after, const Dims& between) {
  for (const Dims& list : {before, after, between}) {
    require(std::ranges::all_of(list, std::in_range<int32_t, int64_t>),
            "its options must fit int32, but hold {}", list);
  }
  Dims steps = between;
  for (int64_t& step : steps) ++step;
  return {before, after, steps};
}

std::optional<ops::ReduceFn> to_window_function(int code) {
  using enum ops::ReduceFn;
  constexpr ops::ReduceFn functions[] = {sum, product, min, max, /*all=*/min, /*any=*/max};
  if (code < 1 || code > std::ssize(functions)) return {};
  return functions[code - 1];
}

}  // namespace ulna::tflite
