#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "ulna/dims.h"
#include "ulna/export.h"

namespace ulna {

/// Shapes for a model's inputs, by name. An empty name stands for a model's only input.
using NamedShapes = std::map<std::string, Shape>;

/// Writes the model file `from` as `to`, in the format that its extension names: ".armnn". Inputs
/// have their default shapes, except for those in `shapes`. Throws Error, naming the operators that
/// the format cannot hold, and then leaves any file at `to` as it was.
ULNA_API void convert(const std::filesystem::path& from, const std::filesystem::path& to,
                      const NamedShapes& shapes = {});

}  // namespace ulna
