// Writes a command's report to standard output.
#pragma once

#include "cli/commands.h"

namespace ulna::cli {

void print_text(const RunReport& report);
void print_text(const BenchReport& report);
void print_text(const ProfileReport& report);
void print_text(const InspectReport& report);
void print_text(const BackendsReport& report);

void print_json(const RunReport& report);
void print_json(const BenchReport& report);
void print_json(const ProfileReport& report);
void print_json(const InspectReport& report);
void print_json(const BackendsReport& report);

/// Saves the slices in Chrome's trace event format.
void write_trace(const std::filesystem::path& path, const ProfileReport& report);

}  // namespace ulna::cli
