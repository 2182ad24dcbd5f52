#pragma once

#include "ulna/builder.h"

namespace ulna::armnn {

/// Rewrites nodes that no one layer can stand for as several that layers can, where it knows how.
void expand_for_layers(Graph& graph);

/// A Copy as a slice, a transpose and a broadcast, in that order.
struct CopySteps {
  Shape view;  ///< Of the input.
  std::vector<Stride> slice;
  Dims order;
  Shape shape;  ///< After the transpose, with axes of length one where they are to be repeated.
  Dims repeats;
};

/// Throws Error if there are no such steps.
CopySteps steps_of(const ops::Copy& copy, const Shape& input);

}  // namespace ulna::armnn
