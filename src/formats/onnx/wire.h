#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <vector>

namespace ulna::onnx {

/// Walks the fields of one Protocol Buffers message, in place. Damage, and a field that is read as
/// the wrong kind, throw Error.
class Message {
 public:
  explicit Message(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  /// Moves to the next field, and returns whether there is one.
  bool next();
  uint32_t field() const { return reader_.tag(); }

  // At most one of these reads each field.
  int64_t integer();
  float real();
  std::string_view bytes();
  // For repeated fields, whether packed or not.
  void append(std::vector<int64_t>& values);
  void append(std::vector<float>& values);
  void append(std::vector<double>& values);

 private:
  template <class Read>
  auto read(protozero::pbf_wire_type expected, Read how);
  template <class T>
  void append_packed(std::vector<T>& values);
  bool is_packed() const {
    return reader_.wire_type() == protozero::pbf_wire_type::length_delimited;
  }

  protozero::pbf_reader reader_;
  bool unread_ = false;
};

}  // namespace ulna::onnx
