// A whole backend, as a plug-in. It adds, subtracts and multiplies tensors of one shape, in float32
// or in 8 bits, and leaves everything else to the next backend.
//
//   ulna conform ./libulna_backend_example.so
//   ulna inspect net.tflite --backends ./libulna_backend_example.so,cpu
#include <ulna/ulna.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

namespace {

using ulna::DType;
using ulna::TensorView;
using ulna::Value;
using ulna::ops::Binary;
using ulna::ops::BinaryFn;

/// The arithmetic of docs/numerics.md, which gives every backend the same bits.
template <class T, class Function>
void combine(TensorView a, TensorView b, ulna::MutableTensorView y, Function function) {
  const auto real = [](TensorView x, int64_t i) {
    const ulna::Quantization& q = x.type().quantization;
    return (static_cast<float>(x.data<T>()[i]) - static_cast<float>(q.zero_point())) * q.scale();
  };
  const ulna::Quantization& q = y.type().quantization;
  const int64_t count = y.type().elements();
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (std::is_same_v<T, float>) {
      y.data<T>()[i] = function(a.data<T>()[i], b.data<T>()[i]);
    } else {
      const float steps = std::nearbyint(function(real(a, i), real(b, i)) * (1 / q.scale()));
      y.data<T>()[i] = static_cast<T>(std::clamp<float>(steps + static_cast<float>(q.zero_point()),
                                                        std::numeric_limits<T>::min(),
                                                        std::numeric_limits<T>::max()));
    }
  }
}

template <class T>
void combine(TensorView a, TensorView b, ulna::MutableTensorView y, BinaryFn fn) {
  if (fn == BinaryFn::add) return combine<T>(a, b, y, std::plus{});
  if (fn == BinaryFn::sub) return combine<T>(a, b, y, std::minus{});
  combine<T>(a, b, y, std::multiplies{});
}

class ExampleExecutable final : public ulna::Executable {
 public:
  explicit ExampleExecutable(const ulna::Graph& graph)
      : graph_(graph), places_(graph.value_count()) {
    for (size_t i = 0; i < graph.inputs().size(); ++i)
      places_[graph.inputs()[i].value.id] = {Place::input, i};
    for (size_t i = 0; i < graph.outputs().size(); ++i)
      places_[graph.outputs()[i].value.id] = {Place::output, i};

    for (const ulna::Node& node : graph.nodes()) {
      for (const Value input : node.inputs) {
        if (const ulna::Constant* constant = graph.constant(input)) {
          places_[input.id] = {Place::constant, constants_.size()};
          constants_.push_back(constant->value());
        }
      }
      const ulna::TensorType& type = graph.type(node.output());
      if (Place& place = places_[node.output().id]; place.kind == Place::scratch) {
        place.index = scratch_bytes_;
        scratch_bytes_ += (type.bytes() / ulna::buffer_alignment + 1) * ulna::buffer_alignment;
      }
      steps_.push_back({"example", "loop", node.op.name(), node.label, type});
    }
  }

  size_t scratch_bytes() const override { return scratch_bytes_; }

  void run(const ulna::Buffers& buffers) const override {
    for (size_t i = 0; i < steps_.size(); ++i) {
      buffers.checkpoint();
      ulna::run_step(buffers.profiler, steps_[i], 0, [&] { run_node(graph_.nodes()[i], buffers); });
    }
  }

 private:
  /// Where a value lives: at an offset in the scratch memory, or at a position among its kind.
  struct Place {
    enum Kind : uint8_t { scratch, input, output, constant };
    Kind kind = scratch;
    size_t index = 0;
  };

  std::byte* target(Value value, const ulna::Buffers& buffers) const {
    const auto [kind, index] = places_[value.id];
    return kind == Place::output ? buffers.outputs[index] : buffers.scratch + index;
  }

  const std::byte* source(Value value, const ulna::Buffers& buffers) const {
    const auto [kind, index] = places_[value.id];
    if (kind == Place::constant) return constants_[index].bytes();
    return kind == Place::input ? buffers.inputs[index] : target(value, buffers);
  }

  void run_node(const ulna::Node& node, const ulna::Buffers& buffers) const {
    const TensorView a(graph_.type(node.inputs[0]), source(node.inputs[0], buffers));
    const TensorView b(graph_.type(node.inputs[1]), source(node.inputs[1], buffers));
    const ulna::MutableTensorView y(graph_.type(node.output()), target(node.output(), buffers));
    const BinaryFn fn = node.op.as<Binary>()->fn;
    if (y.type().dtype == DType::float32) return combine<float>(a, b, y, fn);
    if (y.type().dtype == DType::int8) return combine<int8_t>(a, b, y, fn);
    combine<uint8_t>(a, b, y, fn);
  }

  ulna::Graph graph_;
  std::vector<Place> places_;  // By value id.
  std::vector<ulna::Tensor> constants_;
  std::vector<ulna::Step> steps_;
  size_t scratch_bytes_ = 0;
};

class ExampleBackend final : public ulna::Backend {
 public:
  explicit ExampleBackend(size_t min_bytes) : min_bytes_(min_bytes) {}

  std::string description() const override { return "adds, subtracts and multiplies"; }

  std::optional<std::string> refusal(const ulna::Graph& graph,
                                     const ulna::Node& node) const override {
    const auto* op = node.op.as<Binary>();
    if (!op || (op->fn != BinaryFn::add && op->fn != BinaryFn::sub && op->fn != BinaryFn::mul))
      return "it only adds, subtracts and multiplies";
    const ulna::TensorType& y = graph.type(node.output());
    const bool is_8_bit = y.quantization && ulna::size_of(y.dtype) == 1;
    if (y.dtype != DType::float32 && !is_8_bit) return "it takes float32 or quantised 8-bit values";
    for (const Value input : node.inputs) {
      if (graph.type(input).shape != y.shape) return "it does not broadcast";
      if (graph.type(input).dtype != y.dtype) return "it does not mix types";
    }
    return std::nullopt;
  }

  // A real device weighs the island's work against the copies at its borders.
  std::optional<std::string> island_refusal(const ulna::Island& island) const override {
    if (island.border_bytes >= min_bytes_) return std::nullopt;
    return "the tensors are too small to be worth it";
  }

  std::unique_ptr<ulna::Executable> compile(
      const ulna::Graph& graph, const ulna::CompileOptions& /*options*/) const override {
    return std::make_unique<ExampleExecutable>(graph);
  }

 private:
  size_t min_bytes_;
};

std::unique_ptr<ulna::Backend> make_example(const ulna::BackendOptions& options) {
  ulna::check_option_keys(options, {"min_bytes"});
  size_t min_bytes = 0;
  if (const auto found = options.find("min_bytes"); found != options.end()) {
    const std::string& text = found->second;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), min_bytes);
    if (error != std::errc() || end != text.data() + text.size())
      throw ulna::Error("min_bytes must be a whole number, but it is " + text);
  }
  return std::make_unique<ExampleBackend>(min_bytes);
}

}  // namespace

ULNA_PLUGIN("example", make_example);
