#pragma once

#include <string_view>
#include <vector>

namespace ulna::cpu {

/// The names of the instruction sets that this CPU runs, lowest first.
std::vector<std::string_view> available_isas();

}  // namespace ulna::cpu
