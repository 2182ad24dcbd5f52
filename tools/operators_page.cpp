// Writes the tables that end docs/operators.md, or checks that they are current.
#include <cstdio>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>

#include "core/text.h"
#include "ulna/formats.h"

namespace {

constexpr std::string_view marker =
    "<!-- The build target `operators_page` writes the rest of this page. -->\n";

std::string tables() {
  std::string text;
  ulna::SupportedOperator previous;
  for (const ulna::SupportedOperator& row : ulna::supported_operators()) {
    if (row.format != previous.format) text += ulna::format("\n## {} operators\n", row.format);
    if (row.format != previous.format || row.family != previous.family) {
      text += ulna::format("\n### {}\n\n| Operator | Notes |\n|---|---|\n", row.family);
    }
    text += ulna::format("| `{}` | {} |\n", row.name, row.note);
    previous = row;
  }
  return text;
}

void run(bool write, const char* path) {
  std::ifstream file(path);
  const std::string page(std::istreambuf_iterator<char>(file), {});
  const size_t start = page.find(marker);
  ulna::require(start != std::string::npos, "{} is unreadable, or lacks the line {}", path, marker);
  const std::string current = page.substr(0, start + marker.size()) + tables();
  if (page == current) return;
  ulna::require(write, "{} is out of date; build the target operators_page", path);
  ulna::require((std::ofstream(path) << current).flush().good(), "cannot write {}", path);
}

}  // namespace

int main(int count, char** arguments) try {
  const std::string_view verb = count == 3 ? arguments[1] : "";
  ulna::require(verb == "write" || verb == "check", "usage: ulna_operators_page write|check PAGE");
  run(verb == "write", arguments[2]);
} catch (const ulna::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
