#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "core/memory.h"
#include "graph/source.h"
#include "ulna/custom.h"

namespace ulna::onnx {

/// ONNX has no signature, so this is a guess from the first field; ask other formats first.
bool recognizes(std::span<const std::byte> bytes);

/// Throws Error for a damaged file, or one that needs what Ulna lacks. External data is found
/// through `path`, which is empty for a model that was given as bytes.
std::unique_ptr<Source> read(SharedBytes file, const std::filesystem::path& path,
                             std::span<const CustomOperator> custom_operators);

}  // namespace ulna::onnx
