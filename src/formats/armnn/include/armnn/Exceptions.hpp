#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace armnn {

/// A place in the source, as CHECK_LOCATION() makes it.
struct CheckLocation {
  CheckLocation(const char* function, const char* file, unsigned int line)
      : m_Function(function), m_File(file), m_Line(line) {}

  std::string FileLine() const {
    return std::string(" [") + m_File + ':' + std::to_string(m_Line) + ']';
  }
  std::string AsString() const { return std::string(" at function ") + m_Function + FileLine(); }

  const char* m_Function;
  const char* m_File;
  unsigned int m_Line;
};

class Exception : public std::exception {
 public:
  explicit Exception(const std::string& message) : text_(message) {}
  Exception(const std::string& message, const CheckLocation& place)
      : text_(message + place.AsString()) {}
  Exception(const Exception& cause, const std::string& message, const CheckLocation& place)
      : text_(cause.text_ + '\n' + message + place.AsString()) {}

  const char* what() const noexcept override { return text_.c_str(); }

 private:
  std::string text_;
};

#define ULNA_ARMNN_EXCEPTION(Name, Base) \
  class Name : public Base {             \
   public:                               \
    using Base::Base;                    \
  }
ULNA_ARMNN_EXCEPTION(BackendCapabilityException, Exception);
ULNA_ARMNN_EXCEPTION(BackendProfilingException, Exception);
ULNA_ARMNN_EXCEPTION(BackendUnavailableException, Exception);
ULNA_ARMNN_EXCEPTION(BadOptionalAccessException, Exception);
ULNA_ARMNN_EXCEPTION(ClRuntimeUnavailableException, BackendUnavailableException);
ULNA_ARMNN_EXCEPTION(FileNotFoundException, Exception);
ULNA_ARMNN_EXCEPTION(GraphValidationException, Exception);
ULNA_ARMNN_EXCEPTION(InvalidArgumentException, Exception);
ULNA_ARMNN_EXCEPTION(LayerValidationException, Exception);
ULNA_ARMNN_EXCEPTION(MemoryExportException, Exception);
ULNA_ARMNN_EXCEPTION(MemoryImportException, Exception);
ULNA_ARMNN_EXCEPTION(MemoryValidationException, Exception);
ULNA_ARMNN_EXCEPTION(NullPointerException, Exception);
ULNA_ARMNN_EXCEPTION(ParseException, Exception);
ULNA_ARMNN_EXCEPTION(PolymorphicDowncastException, Exception);
ULNA_ARMNN_EXCEPTION(RuntimeException, Exception);
ULNA_ARMNN_EXCEPTION(TimeoutException, Exception);
#undef ULNA_ARMNN_EXCEPTION

class UnimplementedException : public Exception {
 public:
  using Exception::Exception;
  UnimplementedException() : Exception("this function is not implemented") {}
};

/// Throws unless `holds`, with the message if there is one.
template <class Thrown, class... Message>
void ConditionalThrow(bool holds, const Message&... message) {
  if (!holds) throw Thrown(message...);
}

template <class Thrown, class T>
void ConditionalThrowIfNotEqual(const std::string& message, const T& left, const T& right) {
  if (left == right) return;
  std::ostringstream values;
  values << " : " << left << " != " << right;
  throw Thrown(message + values.str());
}

}  // namespace armnn

#define CHECK_LOCATION() armnn::CheckLocation(__func__, __FILE__, __LINE__)
#define ARMNN_THROW_MSG_IF_FALSE(condition, Thrown, message) \
  armnn::ConditionalThrow<Thrown>(static_cast<bool>(condition), message)
#define ARMNN_THROW_IF_FALSE(condition, Thrown) \
  ARMNN_THROW_MSG_IF_FALSE(condition, Thrown, #condition)
#define ARMNN_THROW_INVALIDARG_MSG_IF_FALSE(condition, message) \
  ARMNN_THROW_MSG_IF_FALSE(condition, armnn::InvalidArgumentException, message)
#define ARMNN_THROW_INVALIDARG_IF_FALSE(condition) \
  ARMNN_THROW_INVALIDARG_MSG_IF_FALSE(condition, #condition)
