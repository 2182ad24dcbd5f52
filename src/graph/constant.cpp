#include "ulna/constant.h"

#include <algorithm>
#include <array>
#include <map>
#include <memory_resource>
#include <mutex>
#include <optional>

#include "core/fork.h"
#include "core/memory.h"
#include "ulna/ops/layout.h"

namespace ulna {
namespace {

/// Up to this size, computing a constant again costs less than remembering it.
constexpr size_t small_bytes = 1024;
/// A recipe this deep is computed and kept, which bounds the work and the stack of `value()`.
constexpr int max_recipe_depth = 8;

bool is_small(const TensorType& type) { return type.bytes() <= small_bytes; }

/// Shape arithmetic comes here for each node of each trace, so the lists stay on the stack.
std::vector<Tensor> compute(const Op& op, std::span<const Constant> inputs,
                            std::span<const TensorType> types) {
  if (op.is<ops::Reshape, ops::Bitcast>() &&
      size_of(types[0].dtype) <= size_of(inputs[0].type().dtype)) {
    const Tensor x = inputs[0].value();
    return {Tensor(types[0], x.bytes(), x.storage())};
  }
  std::array<std::byte, 1024> stack;
  std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
  std::pmr::vector<Tensor> values(&memory);
  std::pmr::vector<TensorView> sources(&memory);
  std::pmr::vector<MutableTensorView> targets(&memory);
  values.reserve(inputs.size());
  sources.reserve(inputs.size());
  for (const Constant& input : inputs) sources.push_back(values.emplace_back(input.value()).view());
  std::vector<Tensor> outputs(types.begin(), types.end());
  for (Tensor& output : outputs) targets.push_back(output.mutable_view());
  op.evaluate(sources, targets);
  return outputs;
}

/// How many folds lead to a constant, through the first input of each.
int count_folds(const Constant& constant) {
  const std::optional<Constant::Recipe> recipe = constant.recipe();
  return recipe ? 1 + count_folds(recipe->inputs[0]) : 0;
}

}  // namespace

// A constant holds its inputs, but only observes what was made from it: that lives for as long as
// some plan uses it.
struct Constant::State {
  /// Once weights are packed, their pages in the model file are rarely read again.
  void release_sources() const {
    if (kept) release_file_pages(kept->storage(), type.bytes());
    for (const Constant& input : inputs) input.state_->release_sources();
  }

  /// The caller compares and drops them outside the lock, as both may run a user's code.
  std::vector<std::shared_ptr<State>> live_folds() {
    std::vector<std::shared_ptr<State>> live;
    const ForkSafeLock lock(mutex);
    std::erase_if(folds, [](const auto& fold) { return fold.expired(); });
    for (const auto& fold : folds) {
      if (auto known = fold.lock()) live.push_back(std::move(known));
    }
    return live;
  }

  TensorType type;
  std::optional<Tensor> kept;

  std::optional<Op> op;
  std::vector<Constant> inputs;
  int depth = 0;

  std::recursive_mutex mutex;  // Guards the rest. Deriving asks for the value under it.
  std::weak_ptr<std::byte> computed;
  std::vector<std::weak_ptr<State>> folds;
  std::map<std::string, std::weak_ptr<const void>> derived;
};

Constant::Constant(Tensor value) : state_(std::make_shared<State>()) {
  state_->type = value.type();
  state_->kept = std::move(value);
}

std::vector<Constant> Constant::fold(const Op& op, std::span<const Constant> inputs,
                                     std::span<const TensorType> types) {
  const auto largest = std::ranges::max_element(
      inputs, {}, [](const Constant& input) { return input.type().bytes(); });
  if (types.size() != 1 || inputs.empty() || (is_small(largest->type()) && is_small(types[0]))) {
    std::vector<Constant> outputs;
    for (Tensor& output : compute(op, inputs, types)) outputs.emplace_back(std::move(output));
    if (types.size() == 1 && inputs.size() == 1 && count_folds(inputs[0]) < max_recipe_depth) {
      outputs[0].state_->op = op;
      outputs[0].state_->inputs = {inputs[0]};
    }
    return outputs;
  }

  State& origin = *largest->state_;
  for (const std::shared_ptr<State>& known : origin.live_folds()) {
    if (known->op == op && std::ranges::equal(known->inputs, inputs)) return {Constant(known)};
  }

  const auto state = std::make_shared<State>();
  state->type = types[0];
  int depth = 0;
  for (const Constant& input : inputs) depth = std::max(depth, input.state_->depth + 1);
  // A recipe is computed under a lock, which delays forks.
  if (is_small(types[0]) || depth > max_recipe_depth || op.name() == interpreted_primitive) {
    state->kept = compute(op, inputs, types).front();
  }
  if (depth <= max_recipe_depth) {
    state->op = op;
    state->inputs.assign(inputs.begin(), inputs.end());
    state->depth = depth;
    const ForkSafeLock lock(origin.mutex);
    origin.folds.push_back(state);
  }
  return {Constant(state)};
}

const TensorType& Constant::type() const { return state_->type; }

std::optional<Constant::Recipe> Constant::recipe() const {
  if (!state_->op) return std::nullopt;
  return Recipe{*state_->op, state_->inputs};
}

Tensor Constant::value() const {
  if (state_->kept) return *state_->kept;
  const ForkSafeLock lock(state_->mutex);
  if (const auto storage = state_->computed.lock()) return {type(), storage.get(), storage};
  Tensor result = compute(state_->op.value(), state_->inputs, {&type(), 1}).front();
  state_->computed = result.storage();
  return result;
}

std::shared_ptr<const void> Constant::derive_erased(
    const std::string& key, const std::function<std::shared_ptr<const void>()>& make) const {
  const ForkSafeLock lock(state_->mutex);
  std::erase_if(state_->derived, [](const auto& entry) { return entry.second.expired(); });
  if (auto known = state_->derived[key].lock()) return known;
  // The result holds this constant, so that a later trace finds the same origin.
  using Holder = std::pair<std::shared_ptr<const void>, Constant>;
  const auto holder = std::make_shared<Holder>(make(), *this);
  std::shared_ptr<const void> result(holder, holder->first.get());
  state_->derived[key] = result;
  state_->release_sources();
  return result;
}

bool Constant::operator==(const Constant& other) const {
  if (state_ == other.state_) return true;
  if (!is_small(type()) || type() != other.type()) return false;
  const Tensor ours = value();
  const Tensor theirs = other.value();
  return std::equal(ours.bytes(), ours.bytes() + type().bytes(), theirs.bytes());
}

}  // namespace ulna
