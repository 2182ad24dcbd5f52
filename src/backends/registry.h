#pragma once

#include <vector>

#include "ulna/model.h"

namespace ulna {

/// Those that `options.backends` names, in that order. Throws Error if one cannot be made, or if
/// backend options or hints name another.
std::vector<NamedBackend> make_backends(const Options& options);

}  // namespace ulna
