#define FMT_HEADER_ONLY
#include "core/text.h"

#include <fmt/format.h>

namespace ulna {

std::string format_erased(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

void fail_erased(fmt::string_view pattern, fmt::format_args arguments) {
  throw Error(format_erased(pattern, arguments));
}

}  // namespace ulna
