// Arm NN's log lines, which all go to standard output.
#pragma once

#include "cli/terminal.h"
#include "core/text.h"

namespace ulna::execute_network {

template <class... T>
void info(fmt::format_string<const T&...> pattern, const T&... arguments) {
  cli::print_line("Info: " + ulna::format(pattern, arguments...));
}

template <class... T>
void warn(fmt::format_string<const T&...> pattern, const T&... arguments) {
  cli::print_line("Warning: " + ulna::format(pattern, arguments...));
}

}  // namespace ulna::execute_network
