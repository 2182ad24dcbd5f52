#pragma once

#include <memory>

#include "graph/source.h"
#include "ulna/model.h"

namespace ulna {

/// The same model, with each tied input as state. Throws Error for a tie that does not fit it.
std::unique_ptr<Source> with_ties(std::unique_ptr<Source> source, std::span<const Tie> ties);

}  // namespace ulna
