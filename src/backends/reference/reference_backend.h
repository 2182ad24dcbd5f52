#pragma once

#include <memory>

#include "ulna/backend.h"

namespace ulna::reference {

/// Runs any node, one at a time, with its primitive's own plain evaluation.
std::unique_ptr<Backend> make_backend();

}  // namespace ulna::reference
