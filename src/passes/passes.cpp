#include "passes/passes.h"

#include <array>

#include "passes/rules.h"

namespace ulna {

void optimize(Graph& graph) {
  // Layout goes first to bring nodes together, and last to merge the Reshapes that the rest leave.
  static constexpr std::array rules = {
      passes::simplify_layout,  //
      passes::fold_pad,         //
      passes::hoist_clamp,      //
      passes::merge_clamps,     //
      passes::fold_affine,      //
      passes::tabulate,         //
      passes::simplify_layout,
  };
  Rewriter::prune(graph);
  for (const auto rule : rules) {
    while (Rewriter::apply(graph, rule)) {
    }
  }
}

}  // namespace ulna
