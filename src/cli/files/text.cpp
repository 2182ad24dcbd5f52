#include "cli/files/text.h"

#include <algorithm>
#include <charconv>

#include "core/text.h"

namespace ulna::cli {
namespace {

constexpr std::string_view blanks = " \t";
// Parentheses are not among these, as a spreadsheet may mean a negative number by them.
constexpr std::string_view dividers = " \t,;[]{}\"'";

/// Removes and returns the text up to `end`, or all of it.
std::string_view take(std::string_view& text, size_t end) {
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(taken.size());
  return taken;
}

template <class Visit>
void for_each_line(std::string_view text, Visit visit) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  require(text.find('\0') == std::string_view::npos,
          "the file is UTF-16 or is not text; save it as UTF-8");
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  for (size_t number = 1; !text.empty(); ++number) {
    visit(take(text, text.find_first_of("\r\n")), number);
    take(text, text.starts_with("\r\n") ? 2 : 1);
  }
}

double parse_number(std::string_view word, size_t line) {
  constexpr size_t longest_quoted = 40;
  const bool plus = word.starts_with('+') && !word.starts_with("+-");
  const char* end = word.data() + word.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(word.data() + (plus ? 1 : 0), end, value);
  require(error == std::errc() && stop == end,
          "line {}: '{}' is not a number; remove it, or start the line with '# '", line,
          word.substr(0, longest_quoted));
  return value;
}

/// "1,2,3" is three values. In "1,5; 2,5" or "1,5 2,5", something else divides values as well, so
/// the bare commas may be decimal ones.
void parse_line(std::string_view text, size_t line, std::vector<double>& numbers) {
  // A comment takes a space, so that a spreadsheet's "#N/A" is not one.
  text = text.substr(0, text == "#" ? 0 : text.find("# "));
  take(text, text.find_first_not_of(dividers));
  std::string_view joined;  // The first two words with a bare comma between them.
  bool divided_otherwise = false;
  for (std::string_view previous, gap; !text.empty();) {
    const std::string_view word = take(text, text.find_first_of(dividers));
    numbers.push_back(parse_number(word, line));
    const bool could_be_one = gap == "," && previous.find('.') == std::string_view::npos &&
                              word.front() >= '0' && word.front() <= '9';
    if (could_be_one && joined.empty()) joined = {previous.data(), word.data() + word.size()};
    if (!gap.empty() && gap != "," && gap.find_first_of("[]{}") == std::string_view::npos) {
      divided_otherwise = true;
    }
    require(joined.empty() || !divided_otherwise,
            "line {}: '{}' may be one number or two; write decimals with a point, and divide all "
            "values in one way",
            line, joined);
    previous = word;
    gap = take(text, text.find_first_not_of(dividers));
  }
}

}  // namespace

std::vector<double> parse_numbers(std::string_view file) {
  std::vector<double> numbers;
  for_each_line(file, [&](std::string_view text, size_t line) { parse_line(text, line, numbers); });
  return numbers;
}

std::vector<std::string> parse_labels(std::string_view file) {
  std::vector<std::string> labels;
  for_each_line(file, [&](std::string_view text, size_t /*line*/) {
    take(text, text.find_first_not_of(blanks));
    labels.emplace_back(text.substr(0, text.find_last_not_of(blanks) + 1));
  });
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  require(!labels.empty(), "the file has no labels");
  return labels;
}

}  // namespace ulna::cli
