#include "runtime/ties.h"

#include <algorithm>

#include "core/text.h"
#include "runtime/program.h"

namespace ulna {
namespace {

size_t index_of(const std::string& name, std::span<const TensorInfo> tensors, const char* kind) {
  const auto found = std::ranges::find(tensors, name, &TensorInfo::name);
  if (found != tensors.end()) return found - tensors.begin();
  std::string names;
  for (const TensorInfo& tensor : tensors) append_item(names, format("{:?}", tensor.name));
  fail("there is no {} {:?} to tie; the model has {}", kind, name, names);
}

Tensor real_zeros(const TensorInfo& input) {
  require(!input.any_rank, "input {:?} has no declared shape, so its tie needs an initial value",
          input.name);
  Builder builder;
  const Value zero =
      builder.convert(builder.constant(Tensor::scalar(0.0F)), {input.dtype, input.quantization});
  return builder.known(builder.broadcast(zero, input.default_shape));
}

class TiedSource final : public Source {
 public:
  TiedSource(std::unique_ptr<Source> source, std::span<const Tie> ties)
      : source_(std::move(source)),
        all_inputs_(completed(source_->inputs(), "input")),
        outputs_(completed(source_->outputs(), "output")),
        state_(source_->state()) {
    for (const Tie& tie : ties) {
      const size_t index = index_of(tie.input, all_inputs_, "input");
      require(!is_tied(index), "input {:?} is tied twice", tie.input);
      links_.push_back({index_of(tie.output, outputs_, "output"), index});
      const TensorInfo& input = all_inputs_[index];
      state_.push_back({input, tie.initial ? *tie.initial : real_zeros(input)});
    }
  }

  std::vector<TensorInfo> inputs() const override {
    std::vector<TensorInfo> free;
    for (size_t index = 0; index < all_inputs_.size(); ++index) {
      if (!is_tied(index)) free.push_back(all_inputs_[index]);
    }
    return free;
  }
  std::vector<TensorInfo> outputs() const override { return outputs_; }
  std::vector<StateTensor> state() const override { return state_; }

  // The free inputs come first, then the source's own state, and then the tied inputs.
  std::vector<Value> trace(Builder& builder, std::span<const Value> given) const override {
    const std::span<const Value> tied = given.last(links_.size());
    std::vector<Value> arguments(given.size());
    for (size_t i = 0; i < links_.size(); ++i) arguments[links_[i].input] = tied[i];
    for (size_t index = 0, next = 0; index < arguments.size(); ++index) {
      if (!is_tied(index)) arguments[index] = given[next++];
    }
    std::vector<Value> results = source_->trace(builder, arguments);
    for (const auto [output, input] : links_) {
      const TensorType& from = builder.type(results[output]);
      const TensorType& to = builder.type(arguments[input]);
      require(from.element() == to.element(),
              "output {:?} is {}, so it cannot be tied to input {:?}, {}", outputs_[output].name,
              from, all_inputs_[input].name, to);
      results.push_back(results[output]);
    }
    return results;
  }

 private:
  struct Link {
    size_t output;
    size_t input;
  };

  bool is_tied(size_t input) const { return std::ranges::count(links_, input, &Link::input) > 0; }

  std::unique_ptr<Source> source_;
  std::vector<TensorInfo> all_inputs_;
  std::vector<TensorInfo> outputs_;
  std::vector<StateTensor> state_;
  std::vector<Link> links_;
};

}  // namespace

std::unique_ptr<Source> with_ties(std::unique_ptr<Source> source, std::span<const Tie> ties) {
  if (ties.empty()) return source;
  return std::make_unique<TiedSource>(std::move(source), ties);
}

}  // namespace ulna
