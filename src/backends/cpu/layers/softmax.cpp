#include "backends/cpu/layers/layers.h"
#include "backends/cpu/layers/storage.h"
#include "ops/softmax_weights.h"

namespace ulna::cpu {
namespace {

class Softmax : public Layer {
 protected:
  explicit Softmax(const Site& site)
      : kernels_(site.target.vectors), length_(site.input_type(0).shape.back()) {
    const TensorType& type = site.input_type(0);
    rows = row_count(type.shape);
    per_row_ = type.elements() / length_ / rows;
    inputs = {Operand::in_step(site.node.inputs[0], rows)};
    cycles = static_cast<double>(type.elements() + 50 * rows * per_row_);
    step.kernel = "softmax";
  }

  const VectorKernels* kernels_;
  int64_t length_;
  int64_t per_row_ = 0;
};

class FloatSoftmax final : public Softmax {
 public:
  explicit FloatSoftmax(const Site& site) : Softmax(site), op_(site.op<ops::Softmax>()) {}

  void run(const Call& call) const override {
    kernels_->softmax(op_, as<float>(call.input(0, call.rows.begin)), as<float>(call.output()),
                      call.rows.size() * per_row_, length_);
  }

 private:
  ops::Softmax op_;
};

template <class T>
class QuantizedSoftmax final : public Softmax {
 public:
  explicit QuantizedSoftmax(const Site& site)
      : Softmax(site),
        encoding_(encoding_of(site.output_type())),
        result_scale_(site.output_type().quantization.scale()) {
    const float scale = site.input_type(0).quantization.scale();
    const float beta = site.op<ops::Softmax>().beta;
    weights_.resize(size_t{1} << (8 * sizeof(T)));
    for (int64_t distance = 0; distance < std::ssize(weights_); ++distance) {
      weights_[distance] = ops::softmax_weight(distance, scale, beta);
      if (weights_[distance] == 0) break;
    }
    reserve_scratch(length_ * sizeof(int32_t));
  }

  void run(const Call& call) const override {
    constexpr Storage storage = sizeof(T) == 1 ? Storage::bytes : Storage::shorts;
    const std::byte* input = call.input(0, call.rows.begin);
    std::byte* output = call.output();
    auto* const weights = as<int32_t>(call.scratch);
    for (int64_t row = 0; row < call.rows.size() * per_row_; ++row) {
      int32_t peak = 0;
      kernels_->reduce_rows({ops::ReduceFn::max, storage, input, 1, length_, 0, &peak});
      int64_t sum = 0;
      for (int64_t i = 0; i < length_; ++i) sum += weights[i] = weights_[peak - as<T>(input)[i]];
      const Decoding decoding = {Storage::ints, 0, ops::softmax_multiplier(sum, result_scale_)};
      kernels_->convert(call.scratch, decoding, 1, output, encoding_, length_);
      input += length_ * sizeof(T);
      output += length_ * size_of(encoding_.storage);
    }
  }

 private:
  Encoding encoding_;
  float result_scale_;
  std::vector<int32_t> weights_;
};

}  // namespace

LayerPtr make_softmax(const Site& site) {
  const auto& op = site.op<ops::Softmax>();
  const std::optional<Storage> storage = real_storage_of(site.input_type(0));
  if (!storage || !real_storage_of(site.output_type()) || !(op.beta > 0)) return nullptr;
  if (storage == Storage::floats) return std::make_unique<FloatSoftmax>(site);
  if (op.log) return nullptr;
  if (storage == Storage::bytes) return std::make_unique<QuantizedSoftmax<Byte>>(site);
  // For a few elements, computing their weights costs less than a table of 65,536.
  constexpr int64_t few = 64;
  return site.input_type(0).elements() > few ? std::make_unique<QuantizedSoftmax<int16_t>>(site)
                                             : nullptr;
}

}  // namespace ulna::cpu
