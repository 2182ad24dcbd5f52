#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ulna/constant.h"

namespace ulna::onnx {

struct Subgraph;

struct Attribute {
  using Contents = std::variant<std::monostate, int64_t, float, std::string, std::vector<int64_t>,
                                std::vector<float>, std::vector<std::string>, Constant,
                                std::shared_ptr<const Subgraph>>;

  std::string name;
  Contents contents;  ///< Empty for a kind that no lowering reads.
};

/// The attributes of a node. Each function throws Error if the attribute is of another kind, or if
/// it is missing and there is no fallback. A missing list is empty.
class Attributes {
 public:
  Attributes() = default;
  explicit Attributes(std::vector<Attribute> all) : all_(std::move(all)) {}

  bool has(std::string_view name) const;

  int64_t integer(std::string_view name) const;
  int64_t integer(std::string_view name, int64_t fallback) const;
  bool flag(std::string_view name, bool fallback = false) const {
    return integer(name, fallback ? 1 : 0) != 0;
  }
  float real(std::string_view name) const;
  float real(std::string_view name, float fallback) const;
  std::string_view text(std::string_view name) const;
  std::string_view text(std::string_view name, std::string_view fallback) const;
  /// The position in `choices` of a text attribute, or 0 if it is missing.
  size_t choice(std::string_view name, std::initializer_list<std::string_view> choices) const;
  /// From one of ONNX's numbers for element types.
  DType dtype(std::string_view name) const;
  DType dtype(std::string_view name, DType fallback) const;

  std::span<const int64_t> integers(std::string_view name) const;
  Dims dims(std::string_view name) const;
  std::span<const float> reals(std::string_view name) const;
  std::span<const std::string> texts(std::string_view name) const;

  const Constant& tensor(std::string_view name) const;
  const Subgraph& graph(std::string_view name) const;

  std::span<const Attribute> all() const { return all_; }

 private:
  template <class T>
  const T* find(std::string_view name) const;
  template <class T>
  const T& get(std::string_view name) const;

  std::vector<Attribute> all_;
};

/// Throws Error for a number that names no type, or one that Ulna lacks.
DType to_dtype(int64_t onnx_type);

}  // namespace ulna::onnx
