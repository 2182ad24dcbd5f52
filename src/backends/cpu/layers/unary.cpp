// Layers that map one tensor element by element.
#include <array>
#include <cstring>

#include "backends/cpu/layers/layers.h"
#include "backends/cpu/layers/storage.h"
#include "ops/quantized.h"

namespace ulna::cpu {
namespace {

/// Calls `function(input, output, count)` on runs of elements.
template <class Function>
class Elementwise final : public Layer {
 public:
  Elementwise(const Site& site, std::string_view kernel, double cycles_per_vector,
              Function function)
      : function_(std::move(function)),
        input_size_(size_of(site.input_type(0).dtype)),
        output_size_(size_of(site.output_type().dtype)) {
    const int64_t elements = site.output_type().elements();
    rows = row_count(site.output_type().shape);
    row_length_ = elements / rows;
    inputs = {Operand::in_step(site.node.inputs[0], rows)};
    cycles = cycles_per_vector * static_cast<double>(ceil_div(elements, site.target.lanes()));
    max_parts = row_length_;
    step.kernel = kernel;
  }

  void run(const Call& call) const override {
    const Range part = call.my_part(call.rows.size() * row_length_);
    function_(call.input(0, call.rows.begin) + part.begin * input_size_,
              call.output() + part.begin * output_size_, part.size());
  }

 private:
  Function function_;
  size_t input_size_;
  size_t output_size_;
  int64_t row_length_ = 0;
};

template <class Function>
LayerPtr elementwise(const Site& site, std::string_view kernel, double cycles_per_vector,
                     Function function) {
  return std::make_unique<Elementwise<Function>>(site, kernel, cycles_per_vector,
                                                 std::move(function));
}

LayerPtr recode(const Site& site, const Decoding& decoding, float divisor,
                const Encoding& encoding) {
  return elementwise(site, "convert", 3,
                     [=, convert = site.target.vectors->convert](const std::byte* from,
                                                                 std::byte* to, int64_t count) {
                       convert(from, decoding, divisor, to, encoding, count);
                     });
}

class DynamicQuantize final : public Layer {
 public:
  explicit DynamicQuantize(const Site& site)
      : kernels_(site.target.vectors),
        length_(site.input_type(0).shape[1]),
        symmetric_(site.op<ops::DynamicQuantize>().symmetric) {
    rows = site.input_type(0).shape[0];
    inputs = {Operand::in_step(site.node.inputs[0], rows)};
    cycles = static_cast<double>(site.input_type(0).bytes()) / 16;
    step.kernel = "dynamic quantize";
  }

  void run(const Call& call) const override {
    for (int64_t row = 0; row < call.rows.size(); ++row) {
      const std::byte* input = call.input(0, call.rows.begin + row);
      std::byte* output = call.output(0) + row * length_;
      const ops::DynamicRange range = quantize_row(*kernels_, input, length_, symmetric_, output);
      if (byte_dtype != DType::int8) kernels_->flip_signs(output, output, length_);
      as<float>(call.output(1))[row] = range.scale;
      as<float>(call.output(2))[row] = range.offset();
    }
  }

 private:
  const VectorKernels* kernels_;
  int64_t length_;
  bool symmetric_;
};

}  // namespace

LayerPtr make_unary(const Site& site) {
  const auto& op = site.op<ops::Unary>();
  const TensorType& type = site.input_type(0);
  if (has_unary_kernel(op, type)) {
    return elementwise(site, "unary", 4,
                       [op, unary = site.target.vectors->unary](const std::byte* from,
                                                                std::byte* to, int64_t count) {
                         unary(op, {to, 0, from, 0, 1, count * sizeof(float)});
                       });
  }
  if (op.fn != ops::UnaryFn::clamp || !real_storage_of(type) || type != site.output_type())
    return nullptr;
  Decoding steps = decoding_of(type);
  steps.scale = 1;
  return recode(site, steps, 1, encoding_of(type, op.alpha, op.beta));
}

LayerPtr make_convert(const Site& site) {
  const TensorType& from = site.input_type(0);
  const TensorType& to = site.output_type();
  if (is_sign_flip(from, to))
    return elementwise(site, "flip signs", 0.25, site.target.vectors->flip_signs);
  if (from.element() == ElementType{DType::int16} && to.element() == ElementType{DType::int32}) {
    // The sums of a single row's columns are its elements, widened.
    return elementwise(site, "widen", 1,
                       [sum = site.target.vectors->reduce_columns](const std::byte* row,
                                                                   std::byte* wide, int64_t count) {
                         sum({ops::ReduceFn::sum, Storage::shorts, row, 1, count, 0, wide});
                       });
  }
  if (from.dtype == DType::float16 && to.dtype == DType::float32) {
    return elementwise(site, "convert", 3, site.target.vectors->widen_halves);
  }
  if (from.dtype == DType::float32 && to.dtype == DType::float16) {
    return elementwise(site, "convert", 4, site.target.vectors->narrow_to_halves);
  }
  if (!storage_of(from) || !real_storage_of(to)) return nullptr;
  if (from.dtype == DType::int32 && from.quantization.zero_point() != 0) return nullptr;
  return recode(site, decoding_of(from), to.quantization.scale(), encoding_of(to));
}

LayerPtr make_table(const Site& site) {
  const Constant* constant = site.graph.constant(site.node.inputs[1]);
  const size_t size = size_of(site.input_type(0).dtype);
  if (constant == nullptr || size != size_of(site.output_type().dtype)) return nullptr;
  const Tensor table = constant->value();
  // The table starts with the lowest value, which for a signed type has only its top bit set.
  const auto lowest = static_cast<uint16_t>(range_of(site.input_type(0).dtype).lowest);
  if (size == 2) {
    return elementwise(site, "table", 16,
                       [table, lowest](const std::byte* from, std::byte* to, int64_t count) {
                         const auto* entries = as<uint16_t>(table.bytes());
                         for (int64_t i = 0; i < count; ++i)
                           as<uint16_t>(to)[i] = entries[as<uint16_t>(from)[i] ^ lowest];
                       });
  }
  std::array<std::byte, 256> entries{};
  std::rotate_copy(table.bytes(), table.bytes() + (lowest & 0xff), table.bytes() + 256,
                   entries.begin());
  return elementwise(site, "table", 2,
                     [entries, look_up = site.target.look_up](const std::byte* from, std::byte* to,
                                                              int64_t count) {
                       look_up(entries.data(), from, to, count);
                     });
}

LayerPtr make_dynamic_quantize(const Site& site) { return std::make_unique<DynamicQuantize>(site); }

}  // namespace ulna::cpu
