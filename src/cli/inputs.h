// Makes a model's inputs from files. The readers in files/ know formats, and nothing of models.
#pragma once

#include <string_view>
#include <vector>

#include "cli/options.h"
#include "cli/slot.h"

namespace ulna::cli {

/// Reads a file for each slot, or one .npz for all. With no files, it makes up seeded values.
std::vector<Tensor> gather_inputs(std::span<const Slot> slots, const InputOptions& options);

/// Resizes, lays out and normalises the picture in `file`.
Tensor image_input(std::string_view file, const Slot& slot, const InputOptions& options);

/// Mixes down the recording in `file`, and cuts or pads it to the slot's length.
Tensor audio_input(std::string_view file, const Slot& slot, const InputOptions& options);

}  // namespace ulna::cli
