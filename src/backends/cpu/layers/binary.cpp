// Binary and Select.
#include "backends/cpu/layers/broadcast.h"
#include "backends/cpu/layers/storage.h"

namespace ulna::cpu {
namespace {

/// Whether no quantised result can reach 2^30 steps.
bool is_bounded(const Site& site) {
  const auto reach = [&](size_t input) {
    return 0x1p16 * site.input_type(input).quantization.scale();
  };
  const double limit = 0x1p30 * site.output_type().quantization.scale();
  const ops::BinaryFn fn = site.op<ops::Binary>().fn;
  if (fn == ops::BinaryFn::add || fn == ops::BinaryFn::sub)
    return reach(0) + reach(1) < std::min(limit, 1e30);
  return fn == ops::BinaryFn::mul && is_8_bit(site.output_type().dtype) &&
         reach(0) * reach(1) * 0x1p-16 < std::min(limit, 1e30);
}

class Binary final : public Broadcast {
 public:
  Binary(const Site& site, const Encoding& encoding)
      : Broadcast(site, site.node.inputs, encoding), fn_(site.op<ops::Binary>().fn) {
    map_.is_bounded = is_bounded(site);
    step.kernel = "binary";
  }

 private:
  void apply(const Map& map) const override { kernels_->binary(fn_, map); }

  ops::BinaryFn fn_;
};

class Select final : public Broadcast {
 public:
  explicit Select(const Site& site) : Broadcast(site, site.node.inputs, {}) {
    step.kernel = "select";
  }

 private:
  void apply(const Map& map) const override { kernels_->select(map); }
};

}  // namespace

LayerPtr make_binary(const Site& site) {
  if (site.input_type(0).element() == ElementType{DType::int32} &&
      site.op<ops::Binary>().fn <= ops::BinaryFn::mul) {
    return std::make_unique<Binary>(site, Encoding{Storage::ints});
  }
  const std::optional<Storage> storage = real_storage_of(site.input_type(0));
  if (!storage || storage != real_storage_of(site.input_type(1))) return nullptr;
  using enum ops::BinaryFn;
  switch (site.op<ops::Binary>().fn) {
    case add:
    case sub:
    case mul:
    case div:
    case min:
    case max:
    case squared_difference:
    case prelu:
      if (storage != real_storage_of(site.output_type())) return nullptr;
      return std::make_unique<Binary>(site, encoding_of(site.output_type(), site.low, site.high));
    case equal:
    case not_equal:
    case less:
    case less_equal:
      if (storage != Storage::floats) return nullptr;
      return std::make_unique<Binary>(site, Encoding{Storage::bytes, 0, 0, 1});
    default: return nullptr;
  }
}

LayerPtr make_select(const Site& site) {
  return size_of(site.output_type().dtype) == 4 ? std::make_unique<Select>(site) : nullptr;
}

}  // namespace ulna::cpu
