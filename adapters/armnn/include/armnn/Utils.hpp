#pragma once

#include <iostream>

#include "armnn/TypesUtils.hpp"

#define ARMNN_FALLTHROUGH __attribute__((fallthrough))

namespace armnn {

enum class LogSeverity { Trace, Debug, Info, Warning, Error, Fatal };

/// Replaces the sinks of every level, and sends Ulna's own messages to them. There is no platform
/// log to send debug output to.
void ConfigureLogging(bool standard, bool debug, LogSeverity severity);

bool NeonDetected();
std::string GetVersion();

}  // namespace armnn
