#include "cli/slot.h"

#include <algorithm>

#include "core/text.h"

namespace ulna::cli {

bool Slot::varies() const { return std::ranges::find(shape, dynamic_length) != shape.end(); }

bool Slot::accepts(const Shape& candidate) const {
  return std::ranges::equal(shape, candidate, [](int64_t wanted, int64_t given) {
    return wanted == dynamic_length || wanted == given;
  });
}

std::vector<Slot> input_slots(const Model& model, std::span<const NamedShape> shapes) {
  std::vector<Slot> slots;
  for (const TensorInfo& info : model.inputs()) slots.push_back({info, info.shape});
  for (const NamedShape& given : shapes) {
    const auto slot = std::ranges::find_if(slots, [&](const Slot& candidate) {
      return given.name.empty() ? slots.size() == 1 : given.name == candidate.info.name;
    });
    require(slot != slots.end(), "--shape must name one of the inputs ({}), but it names '{}'",
            list_names(slots), given.name);
    require(slot->accepts(given.shape), "input '{}' must have the shape {}, but --shape gives {}",
            slot->info.name, slot->shape, given.shape);
    TensorType{slot->info.dtype, given.shape}.validate();
    slot->shape = given.shape;
  }
  return slots;
}

std::string list_names(std::span<const Slot> slots) {
  std::string names;
  for (const Slot& slot : slots) append_item(names, format("'{}'", slot.info.name));
  return names;
}

}  // namespace ulna::cli
