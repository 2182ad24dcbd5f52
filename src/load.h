// The first steps of loading, for converting a model and for the adapters.
#pragma once

#include <filesystem>
#include <memory>

#include "core/memory.h"
#include "graph/source.h"
#include "ulna/convert.h"
#include "ulna/model.h"

namespace ulna {

/// Decodes a file in any format. The path is empty for a model that was given as bytes.
ULNA_API std::unique_ptr<Source> read_source(SharedBytes file, const std::filesystem::path& path,
                                             const Options& options);
/// Copies the file first, so that it may be overwritten, as programs for Arm NN expect.
ULNA_API std::unique_ptr<Source> read_source(const std::filesystem::path& path);

/// A shape for each input: the given one, or else its default. Throws Error for a name that is no
/// input's, and for a shape that its input does not take.
ULNA_API std::vector<Shape> input_shapes(const Source& source, const NamedShapes& given);

}  // namespace ulna
