#pragma once

#include "ulna/debug.h"
#include "ulna/graph.h"

namespace ulna {

/// Runs the rewrites that help every backend. Integer arithmetic keeps its bits. Floats may round
/// otherwise, and so what is quantised from them may move by a step. If there is an `allow`, only
/// the rewrites that it allows are made.
void optimize(Graph& graph, const std::function<bool(const Rewrite&)>& allow = {});

}  // namespace ulna
