#pragma once

#include "ulna/graph.h"

namespace ulna {

/// Runs the rewrites that help every backend. Integer results keep their bits.
void optimize(Graph& graph);

}  // namespace ulna
