#pragma once

#include "graph/source.h"
#include "runtime/stage.h"

namespace ulna {

/// What turns a source into plans.
struct Compiler {
  const Source& source;
  std::span<const TensorInfo> inputs;
  std::span<const NamedBackend> backends;
  const Options& options;
};

/// Completes a route whose stages so far have run in `workspace`, and have their answers. It
/// compiles the remaining stages, and runs all of them but the last. With no workspace, it throws
/// Undecidable at the first question.
Route complete_route(Route route, const Compiler& compiler, Workspace* workspace);

}  // namespace ulna
