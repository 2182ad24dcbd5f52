#pragma once

#include <memory>

#include "graph/source.h"

namespace ulna {

/// A finished graph as a Source, whose shapes are all fixed.
std::unique_ptr<Source> source_of(Graph graph);

}  // namespace ulna
