// What the reader and the writer share: the tables of a .armnn file, which is a FlatBuffer. A
// descriptor's table follows from its list of fields, so there is no schema file to compile.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <string_view>
#include <variant>

#include "formats/armnn/network.h"

namespace ulna::armnn::schema {

inline constexpr char identifier[] = "ARMN";

// The fields of each table, in order. A union takes two: its tag and its table.
// clang-format off
namespace graph { enum { layers, input_ids, output_ids, versions }; }
namespace versions { enum { binding_ids, weights_layout, constants_as_inputs }; }
namespace any_layer { enum { tag, layer }; }
namespace bindable { enum { base, id }; }
namespace base { enum { index, name, type, inputs, outputs }; }
namespace input_slot { enum { index, connection, is_overridden, info }; }
namespace output_slot { enum { index, info }; }
namespace tensor { enum { info, width_tag, data }; }
namespace info {
enum { lengths, type, scale, offset, scales, axis, dimensionality, specified, is_constant };
}
// clang-format on

/// The struct in an input slot.
struct Link {
  uint32_t layer;
  uint32_t slot;
};

inline flatbuffers::voffset_t offset_of(size_t field) {
  return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field));
}

/// The DataType for each of a file's numbers. Where two mean the same, the last is written.
std::span<const DataType> data_types();

/// An enumeration, which a file holds as a byte.
struct Choice {
  void* address;                    ///< Of an enumeration that is as wide as an int.
  std::span<const uint8_t> values;  ///< Its value for each of a file's numbers.
};

using Field = std::variant<bool*, uint32_t*, int32_t*, float*, Choice, std::vector<uint32_t>*,
                           std::vector<int32_t>*, detail::Margins*, detail::ViewTable*,
                           TensorShape*, PermutationVector*, OriginsDescriptor*>;

std::vector<Field> fields_of(OriginsDescriptor& descriptor);

struct DescriptorType {
  std::unique_ptr<BaseDescriptor> (*make)() = nullptr;
  std::vector<Field> (*fields)(BaseDescriptor&) = nullptr;
  size_t held = SIZE_MAX;  ///< How many of the fields files have. With none, there is no table.
  /// A bit for each field whose default in a file is the struct's. That of the others is zero.
  uint32_t defaulted = 0;

  bool has_table() const { return make != nullptr && held > 0; }
};

/// A layer's table holds its base, then any descriptor, and then its weights.
struct Kind {
  LayerType type;
  uint32_t number;  ///< For the base's `type`. Readers go by the union's tag instead.
  DescriptorType descriptor{};
  std::span<const uint8_t> weights{};  ///< The place in Layer::weights of each.
  bool obsolete = false;

  /// Whether the weights are in a table of their own.
  bool nests_weights() const { return weights.size() > 4; }
  size_t weights_field() const { return descriptor.has_table() ? 2 : 1; }
};

/// In the order of the union's tags, which count from one.
std::span<const Kind> kinds();

}  // namespace ulna::armnn::schema
