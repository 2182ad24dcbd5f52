#pragma once

#include "ulna/graph.h"

namespace ulna {

/// Runs the rewrites that help every backend. Integer arithmetic keeps its bits. Floats may round
/// otherwise, and so what is quantised from them may move by a step.
void optimize(Graph& graph);

}  // namespace ulna
