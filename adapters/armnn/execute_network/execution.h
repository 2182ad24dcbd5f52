#pragma once

#include <vector>

#include "flags.h"

namespace ulna::execute_network {

struct Outcome {
  std::vector<Tensor> outputs;  ///< Of the last iteration, as they were printed.
  bool too_slow = false;
};

/// Loads the model and runs every iteration, printing as it goes.
Outcome execute(const Job& job);

/// Writes the model as a .armnn file, and its drawing, where Arm NN does.
void serialize(const Job& job);

}  // namespace ulna::execute_network
