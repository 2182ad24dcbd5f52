// Random numbers, fresh for each run. A seed makes the series of runs repeat.
#pragma once

#include <optional>
#include <string_view>

#include "ulna/builder.h"

namespace ulna::lowering {

using Seed = std::optional<uint64_t>;

/// For the table of operators.
constexpr std::string_view own_numbers = "A seed repeats Ulna's own numbers.";

/// offset + scale * r for each element, in float32.
Value draw(Builder& builder, Seed seed, ops::Distribution distribution, const Shape& shape,
           float offset = 0, float scale = 1);

/// Draws classes [batch, samples] by their logits [batch, classes].
Value draw_classes(Builder& builder, Seed seed, Value logits, int64_t samples, DType dtype);

}  // namespace ulna::lowering
