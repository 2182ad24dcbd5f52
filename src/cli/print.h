// Writes a command's report to standard output.
#pragma once

#include "cli/commands.h"

namespace ulna::cli {

void print_text(const RunReport& report);
void print_text(const BenchReport& report);
void print_text(const ProfileReport& report);
void print_text(const InspectReport& report);
void print_text(const CompareReport& report);
void print_text(const ConformReport& report);
void print_text(const BackendsReport& report);

void print_json(const RunReport& report);
void print_json(const BenchReport& report);
void print_json(const ProfileReport& report);
void print_json(const InspectReport& report);
void print_json(const CompareReport& report);
void print_json(const ConformReport& report);
void print_json(const BackendsReport& report);

/// Saves the slices in Chrome's trace event format.
void write_trace(const std::filesystem::path& path, const ProfileReport& report);

/// What page.html shows, in a form that cannot end the script element around it.
std::string page_json(const std::string& model, const InspectReport& report,
                      const std::optional<ProfileReport>& profile, const std::string& no_profile);

}  // namespace ulna::cli
