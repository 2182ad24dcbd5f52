#pragma once

#include <memory>

#include "core/memory.h"
#include "graph/source.h"

namespace ulna::tflite {

/// Whether the bytes carry TFLite's file identifier.
bool recognizes(std::span<const std::byte> bytes);

/// Checks and decodes a .tflite file. Throws Error if it is damaged, or with every operator in it
/// that Ulna does not run. The caller names the file.
std::unique_ptr<Source> read(SharedBytes file);

}  // namespace ulna::tflite
