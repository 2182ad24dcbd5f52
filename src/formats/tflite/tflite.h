#pragma once

#include <memory>
#include <string_view>

#include "core/memory.h"
#include "graph/source.h"
#include "ulna/custom.h"

namespace ulna::tflite {

/// Whether the bytes carry TFLite's file identifier.
bool recognizes(std::span<const std::byte> bytes);

/// Checks and decodes a .tflite file. Throws Error if it is damaged, or with every operator in it
/// that Ulna does not run. The caller names the file. With no `signature`, it is the main subgraph.
std::unique_ptr<Source> read(SharedBytes file, std::string_view signature,
                             std::span<const CustomOperator> custom_operators);

}  // namespace ulna::tflite
