#include "formats/onnx/attributes.h"

#include <algorithm>
#include <utility>

#include "core/text.h"

namespace ulna::onnx {
namespace {

/// In the order of Attribute::Contents.
constexpr std::string_view kind_names[] = {"of a kind that Ulna does not read",
                                           "an integer",
                                           "a float",
                                           "a string",
                                           "a list of integers",
                                           "a list of floats",
                                           "a list of strings",
                                           "a tensor",
                                           "a graph"};

/// By their numbers in onnx.proto.
constexpr std::pair<int64_t, DType> element_types[] = {
    {1, DType::float32},        {2, DType::uint8},
    {3, DType::int8},           {4, DType::uint16},
    {5, DType::int16},          {6, DType::int32},
    {7, DType::int64},          {9, DType::boolean},
    {10, DType::float16},       {11, DType::float64},
    {12, DType::uint32},        {13, DType::uint64},
    {14, DType::complex64},     {16, DType::bfloat16},
    {17, DType::float8_e4m3fn}, {18, DType::float8_e4m3fnuz},
    {19, DType::float8_e5m2},   {20, DType::float8_e5m2fnuz},
    {21, DType::uint4},         {22, DType::int4},
    {23, DType::float4_e2m1fn}, {24, DType::float8_e8m0fnu},
    {25, DType::uint2},         {26, DType::int2},
};
constexpr int64_t string_type = 8;
constexpr int64_t complex128_type = 15;

template <class T>
std::span<const T> or_empty(const std::vector<T>* list) {
  return list ? std::span<const T>(*list) : std::span<const T>();
}

}  // namespace

DType to_dtype(int64_t onnx_type) {
  for (const auto& [number, dtype] : element_types) {
    if (number == onnx_type) return dtype;
  }
  require(onnx_type != string_type, "Ulna does not run tensors of strings");
  require(onnx_type != complex128_type, "Ulna does not run tensors of complex128");
  fail("Ulna knows no ONNX element type {}", onnx_type);
}

template <class T>
const T* Attributes::find(std::string_view name) const {
  const auto found = std::ranges::find(all_, name, &Attribute::name);
  if (found == all_.end()) return nullptr;
  const T* value = std::get_if<T>(&found->contents);
  require(value != nullptr, "the attribute {} cannot be {}", name,
          kind_names[found->contents.index()]);
  return value;
}

template <class T>
const T& Attributes::get(std::string_view name) const {
  const T* value = find<T>(name);
  if (value == nullptr) fail("the attribute {} is missing", name);
  return *value;
}

bool Attributes::has(std::string_view name) const {
  return std::ranges::find(all_, name, &Attribute::name) != all_.end();
}

int64_t Attributes::integer(std::string_view name) const { return get<int64_t>(name); }
int64_t Attributes::integer(std::string_view name, int64_t fallback) const {
  const auto* value = find<int64_t>(name);
  return value ? *value : fallback;
}

float Attributes::real(std::string_view name) const { return get<float>(name); }
float Attributes::real(std::string_view name, float fallback) const {
  const auto* value = find<float>(name);
  return value ? *value : fallback;
}

std::string_view Attributes::text(std::string_view name) const { return get<std::string>(name); }
std::string_view Attributes::text(std::string_view name, std::string_view fallback) const {
  const auto* value = find<std::string>(name);
  return value ? *value : fallback;
}

size_t Attributes::choice(std::string_view name,
                          std::initializer_list<std::string_view> choices) const {
  const std::string_view given = text(name, *choices.begin());
  const auto* found = std::ranges::find(choices, given);
  if (found != choices.end()) return found - choices.begin();
  std::string list;
  for (const std::string_view allowed : choices) append_item(list, allowed);
  fail("the attribute {} must be one of {}, but it is {:?}", name, list, given);
}

DType Attributes::dtype(std::string_view name) const { return to_dtype(integer(name)); }
DType Attributes::dtype(std::string_view name, DType fallback) const {
  const int64_t number = integer(name, 0);
  return number == 0 ? fallback : to_dtype(number);
}

std::span<const int64_t> Attributes::integers(std::string_view name) const {
  return or_empty(find<std::vector<int64_t>>(name));
}

Dims Attributes::dims(std::string_view name) const {
  const std::span<const int64_t> values = integers(name);
  return {values.begin(), values.end()};
}

std::span<const float> Attributes::reals(std::string_view name) const {
  return or_empty(find<std::vector<float>>(name));
}

std::span<const std::string> Attributes::texts(std::string_view name) const {
  return or_empty(find<std::vector<std::string>>(name));
}

const Constant& Attributes::tensor(std::string_view name) const { return get<Constant>(name); }

const Subgraph& Attributes::graph(std::string_view name) const {
  return *get<std::shared_ptr<const Subgraph>>(name);
}

}  // namespace ulna::onnx
