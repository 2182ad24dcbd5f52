// What a failing case prints.
#pragma once

#include <string>

#include "conformance/draft.h"

namespace ulna::test {

/// A line for each node, with its attributes and types.
std::string describe(const Graph& graph);

/// Where and by how much the outputs differ beyond the tolerance. Empty if they do not.
std::string differences(std::span<const Tensor> actual, std::span<const Tensor> expected,
                        const Tolerance& tolerance);

/// Prints `text` if the process crashes before the next call.
void set_last_words(std::string text);

}  // namespace ulna::test
