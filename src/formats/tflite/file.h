// The pieces of reading a .tflite file. Each throws Error for what is damaged or unsupported.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/memory.h"
#include "formats/flatbuffer.h"
#include "formats/tflite/model_generated.h"
#include "formats/tflite/operators.h"
#include "formats/user_operators.h"
#include "ulna/tensor_info.h"

namespace ulna::tflite {

/// A file whose FlatBuffers structure is sound. What its numbers mean is still to be checked.
class File {
 public:
  explicit File(SharedBytes contents);

  const schema::Model& model() const { return *model_; }
  const std::shared_ptr<const void>& owner() const { return contents_.owner; }

  std::span<const std::byte> buffer(uint32_t index) const;
  std::span<const std::byte> custom_options(const schema::Operator& op) const;

 private:
  std::span<const std::byte> locate(const flatbuffers::Vector<uint8_t>* inside, uint64_t offset,
                                    uint64_t size) const;

  SharedBytes contents_;
  const schema::Model* model_;
};

/// The definition of each of the file's operator codes; null for one that Ulna does not run.
std::vector<const Operator*> read_operator_codes(const File& file,
                                                 const UserOperators<Operator>& users);
/// CUSTOM for any operator that is not a built-in.
schema::BuiltinOperator read_builtin(const File& file, const schema::Operator& op);
/// Throws an Error that names all the operators that Ulna does not run.
[[noreturn]] void refuse_operators(const File& file, const UserOperators<Operator>& users);

/// The indices of the subgraphs that CallOptions holds for the operator, if any.
std::vector<int32_t> read_callees(const schema::Operator& op);
Options read_options(const File& file, const schema::Operator& op);
/// For a user's custom operator, whose options may be larger.
CustomOptions read_user_options(const File& file, const schema::Operator& op);

/// As StoredTensor::element_type, for a tensor that is not a constant.
ElementType read_element_type(const schema::Tensor& tensor, bool is_model_output);

/// The elements that the file holds for a tensor, if any.
std::optional<Tensor> read_constant(const File& file, const schema::Tensor& tensor);

/// Fills in what the model's metadata says. A model runs without it, so damaged metadata is
/// ignored.
void read_metadata(const File& file, std::span<TensorInfo> inputs, std::span<TensorInfo> outputs);

}  // namespace ulna::tflite
