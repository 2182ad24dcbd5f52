#include "formats/onnx/wire.h"

#include <cstring>

#include "core/text.h"

namespace ulna::onnx {
namespace {

using Wire = protozero::pbf_wire_type;

template <class Body>
auto guarded(Body body) {
  try {
    return body();
  } catch (const protozero::end_of_buffer_exception&) {
    fail("the file is truncated, or is not an ONNX model: a field runs past its end");
  } catch (const protozero::exception& error) {
    fail("the file is damaged, or is not an ONNX model: {}", error.what());
  }
}

}  // namespace

template <class Read>
auto Message::read(Wire expected, Read how) {
  require(reader_.wire_type() == expected,
          "the file is damaged, or is not an ONNX model: field {} has wire type {} in place of {}",
          field(), static_cast<int>(reader_.wire_type()), static_cast<int>(expected));
  unread_ = false;
  return guarded(how);
}

template <class T>
void Message::append_packed(std::vector<T>& values) {
  const std::string_view packed = bytes();
  require(packed.size() % sizeof(T) == 0,
          "the file is damaged: a list of {}-byte numbers has {} bytes", sizeof(T), packed.size());
  const size_t before = values.size();
  values.resize(before + packed.size() / sizeof(T));
  if (!packed.empty()) std::memcpy(&values[before], packed.data(), packed.size());
}

bool Message::next() {
  return unread_ = guarded([this] {
           if (unread_) reader_.skip();
           return reader_.next();
         });
}

int64_t Message::integer() {
  return read(Wire::varint, [this] { return reader_.get_int64(); });
}

float Message::real() {
  return read(Wire::fixed32, [this] { return reader_.get_float(); });
}

std::string_view Message::bytes() {
  const auto view = read(Wire::length_delimited, [this] { return reader_.get_view(); });
  return {view.data(), view.size()};
}

void Message::append(std::vector<int64_t>& values) {
  if (!is_packed()) return values.push_back(integer());
  read(Wire::length_delimited, [&] {
    for (const int64_t value : reader_.get_packed_int64()) values.push_back(value);
  });
}

void Message::append(std::vector<float>& values) {
  if (is_packed()) return append_packed(values);
  values.push_back(real());
}

void Message::append(std::vector<double>& values) {
  if (is_packed()) return append_packed(values);
  values.push_back(read(Wire::fixed64, [this] { return reader_.get_double(); }));
}

}  // namespace ulna::onnx
