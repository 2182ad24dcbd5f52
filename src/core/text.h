// Formatting and failing. Only text.cpp compiles the body of {fmt}, which keeps builds short.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <concepts>
#include <string>

#include "ulna/error.h"
#include "ulna/types.h"

/// Lets "{}" print a shape, a dtype or a tensor type.
template <class T>
  requires std::same_as<T, ulna::Dims> || std::same_as<T, ulna::DType> ||
           std::same_as<T, ulna::TensorType>
struct fmt::formatter<T> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(const T& value, format_context& context) const {
    const auto text = ulna::to_string(value);
    return std::copy(text.begin(), text.end(), context.out());
  }
};

namespace ulna {

std::string format_erased(fmt::string_view pattern, fmt::format_args arguments);
[[noreturn]] void fail_erased(fmt::string_view pattern, fmt::format_args arguments);

template <class... T>
std::string format(fmt::format_string<const T&...> pattern, const T&... arguments) {
  return format_erased(pattern, fmt::make_format_args(arguments...));
}

/// Throws Error with the formatted message.
template <class... T>
[[noreturn]] void fail(fmt::format_string<const T&...> pattern, const T&... arguments) {
  fail_erased(pattern, fmt::make_format_args(arguments...));
}

/// Fails unless the condition holds. The arguments are evaluated either way.
template <class... T>
void require(bool condition, fmt::format_string<const T&...> pattern, const T&... arguments) {
  if (!condition) [[unlikely]] {
    fail_erased(pattern, fmt::make_format_args(arguments...));
  }
}

/// Appends `item` to a list whose items `separator` divides.
inline void append_item(std::string& list, std::string_view item,
                        std::string_view separator = ", ") {
  if (!list.empty()) list += separator;
  list += item;
}

}  // namespace ulna
