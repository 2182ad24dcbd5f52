#pragma once

#include <span>
#include <string>

#include "ulna/model.h"

namespace ulna::cli {

std::string to_graphviz(std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs,
                        std::span<const PlannedNode> nodes);

}  // namespace ulna::cli
