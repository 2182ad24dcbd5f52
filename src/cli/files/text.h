// Text files, in UTF-8 with or without a byte order mark, and with any system's line ends.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ulna::cli {

/// Takes numbers divided by commas, semicolons, spaces or lines. Square brackets, braces and quotes
/// are ignored, and "# " starts a comment. Throws Error where a comma might be a decimal one.
std::vector<double> parse_numbers(std::string_view file);

/// Takes one label on each line. Blank lines count, except at the end.
std::vector<std::string> parse_labels(std::string_view file);

}  // namespace ulna::cli
