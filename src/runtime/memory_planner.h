#pragma once

#include "ulna/memory.h"

namespace ulna {

/// A user's planner with each answer validated, or the default planner if there is none.
MemoryPlanner checked_planner(MemoryPlanner planner);

}  // namespace ulna
