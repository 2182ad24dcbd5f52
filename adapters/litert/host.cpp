#include "litert/host.h"

#include <cstdlib>
#include <utility>

#include "core/text.h"
#include "formats/tflite/stored_tensor.h"

namespace ulna::litert {
namespace {

void check(abi::Status status, std::string_view request) {
  require(status == abi::Status::ok, "the interpreter refused to {}", request);
}

template <class To, class From>
To copy_items(const abi::Array<From>* array) {
  const std::span<const From> values = abi::items(array);
  return To(values.begin(), values.end());
}

using OwnedArray = std::unique_ptr<abi::IntArray, decltype(&std::free)>;

template <class Range>
OwnedArray make_array(const Range& values) {
  const auto count = static_cast<int>(values.end() - values.begin());
  auto* array =
      static_cast<abi::IntArray*>(std::malloc(sizeof(abi::IntArray) + count * sizeof(int)));
  if (array == nullptr) throw std::bad_alloc();
  array->size = count;
  std::copy(values.begin(), values.end(), reinterpret_cast<int*>(array + 1));
  return {array, std::free};
}

tflite::Storage storage_of(abi::Type type) {
  using enum abi::Type;
  switch (type) {
    case float16: return {DType::float16};
    case bfloat16: return {DType::bfloat16};
    case float32: return {DType::float32};
    case float64: return {DType::float64};
    case int2: return {DType::int8, 2};
    case int4: return {DType::int8, 4};
    case int8: return {DType::int8};
    case int16: return {DType::int16};
    case int32: return {DType::int32};
    case int64: return {DType::int64};
    case uint8: return {DType::uint8};
    case uint16: return {DType::uint16};
    case uint32: return {DType::uint32};
    case uint64: return {DType::uint64};
    case boolean: return {DType::boolean};
    case complex64: return {DType::complex64};
  }
  fail("Ulna does not support the TfLiteType {} of one of its tensors", static_cast<int>(type));
}

tflite::StoredTensor describe(const abi::Tensor& tensor) {
  const tflite::Storage storage = storage_of(tensor.type);
  const auto [kind, parameters] = tensor.quantization;
  if (kind == abi::QuantizationKind::none) return {storage};
  require(kind == abi::QuantizationKind::affine,
          "tensor {:?} is quantised neither per tensor nor per channel", name_of(tensor));
  const auto& affine = *static_cast<const abi::AffineQuantization*>(parameters);
  return {storage, copy_items<std::vector<float>>(affine.scales),
          copy_items<std::vector<int64_t>>(affine.zero_points), affine.axis};
}

std::optional<tflite::Sparsity> sparsity_of(const abi::Sparsity* given) {
  if (given == nullptr) return {};
  using Indices = std::vector<int32_t>;
  tflite::Sparsity sparsity{copy_items<Indices>(given->order),
                            copy_items<Dims>(given->blocked_axes)};
  for (const abi::SparseLevel& level : std::span(given->levels, given->level_count)) {
    sparsity.levels.push_back({level.format != 0, level.dense_size,
                               copy_items<Indices>(level.segments),
                               copy_items<Indices>(level.indices)});
  }
  return sparsity;
}

}  // namespace

std::vector<int> execution_plan(abi::Context& context) {
  abi::IntArray* plan = nullptr;
  check(context.get_execution_plan(&context, &plan), "list its nodes");
  return copy_items<std::vector<int>>(plan);
}

HostNode host_node(abi::Context& context, int index) {
  abi::Node* node = nullptr;
  abi::Registration* registration = nullptr;
  check(context.get_node(&context, index, &node, &registration), "describe a node");
  return {*node, *registration};
}

// The interface has no call for this, but they are what leaves a partition of every node.
std::vector<int> graph_outputs(abi::Context& context) {
  abi::Partition* partitions = nullptr;
  int count = 0;
  const OwnedArray all = make_array(execution_plan(context));
  check(context.preview_partitions(&context, all.get(), &partitions, &count), "preview partitions");
  std::vector<int> outputs;
  for (const abi::Partition& partition : std::span(partitions, count)) {
    for (const int tensor : abi::items(partition.outputs)) outputs.push_back(tensor);
  }
  return outputs;
}

void replace_nodes(abi::Context& context, std::span<const int> nodes,
                   const abi::Registration& kernel, abi::Delegate& delegate) {
  check(context.replace_nodes(&context, kernel, make_array(nodes).get(), &delegate),
        "hand over its nodes");
}

std::string_view name_of(const abi::Tensor& tensor) { return tensor.name ? tensor.name : ""; }

Shape shape_of(const abi::Tensor& tensor) { return copy_items<Shape>(tensor.dims); }

DType dtype_of(const abi::Tensor& tensor) {
  const auto [dtype, packed_bits] = storage_of(tensor.type);
  require(packed_bits == 0, "Ulna supports {}-bit integers only in constants", packed_bits);
  return dtype;
}

ElementType element_of(const abi::Tensor& tensor, bool is_graph_output) {
  return {dtype_of(tensor), describe(tensor).element_type(is_graph_output).quantization};
}

Tensor constant_of(const abi::Tensor& tensor) {
  const std::span bytes(static_cast<const std::byte*>(tensor.data), tensor.bytes);
  return describe(tensor).elements(shape_of(tensor), {bytes}, sparsity_of(tensor.sparsity));
}

void resize(abi::Context& context, abi::Tensor& tensor, const Shape& shape) {
  for (const int64_t length : shape) {
    require(std::in_range<int>(length), "the interpreter cannot hold the shape {}", shape);
  }
  check(context.resize_tensor(&context, &tensor, make_array(shape).release()), "resize a tensor");
}

void make_dynamic(abi::Tensor& tensor) {
  using enum abi::Allocation;
  if (tensor.allocation != dynamic && tensor.allocation != precomputed) tensor.data = nullptr;
  tensor.allocation = dynamic;
}

}  // namespace ulna::litert
