#include "cli/numbers.h"

#include <cmath>

#include "core/text.h"
#include "ulna/ops/elementwise.h"

namespace ulna::cli {

Tensor convert(const Tensor& tensor, const ElementType& to) {
  if (tensor.type().element() == to) return tensor;
  return Op(ops::Convert{to})({&tensor, 1}).front();
}

Tensor convert_exactly(const Tensor& tensor, DType to) {
  constexpr double first_inexact_integer = 0x1p53;
  const Tensor converted = convert(tensor, {to});
  const Tensor before = convert(tensor, {DType::float64});
  const Tensor after = convert(converted, {DType::float64});
  const std::span<const double> wanted = before.values<double>();
  const std::span<const double> stored = after.values<double>();
  for (size_t i = 0; i < wanted.size(); ++i) {
    const bool fits = is_float(to) ? std::isfinite(stored[i]) == std::isfinite(wanted[i])
                                   : stored[i] == wanted[i];
    require(fits, "value {} is {}, which {} cannot hold", i + 1, wanted[i], to);
    require(is_float(to) || std::abs(wanted[i]) < first_inexact_integer,
            "value {} is too large to convert exactly; give it in a .npy file of {}", i + 1, to);
  }
  return converted;
}

Tensor store_numbers(const Tensor& numbers, const ElementType& to, bool real,
                     std::string_view real_flag) {
  if (to.quantization && real) return convert(numbers, to);
  try {
    return convert_exactly(numbers, to.dtype);
  } catch (const Error& error) {
    if (!to.quantization) throw;
    fail("{}; if these are real values, add {}", error.what(), real_flag);
  }
}

Tensor with_type(const Tensor& tensor, TensorType type) {
  return {std::move(type), tensor.bytes(), tensor.storage()};
}

}  // namespace ulna::cli
