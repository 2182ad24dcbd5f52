#include "passes/passes.h"

#include "graph/rewriter.h"

namespace ulna {

void optimize(Graph& graph) { Rewriter::prune(graph); }

}  // namespace ulna
