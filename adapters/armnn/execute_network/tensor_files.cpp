#include "tensor_files.h"

#include <cmath>

#include "armnn_reports.h"
#include "cli/files/file.h"
#include "cli/files/npy.h"
#include "cli/files/text.h"
#include "cli/numbers.h"

namespace ulna::execute_network {
namespace {

using namespace cli;

Tensor parse_text(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == ',' || c == ':'; }, ' ');
  const std::vector<double> numbers = parse_numbers(text);
  return Tensor::of({std::ssize(numbers)}, numbers);
}

Tensor reshaped(const Tensor& numbers, const TensorType& type) {
  require(numbers.type().elements() == type.elements(),
          "the shape {} needs {} values, but the file has {}", type.shape, type.elements(),
          numbers.type().elements());
  return with_type(numbers, {numbers.dtype(), type.shape});
}

template <class T>
std::string join(const Tensor& tensor, fmt::format_string<const T&> pattern) {
  const Tensor numbers =
      convert(with_type(tensor, {tensor.dtype(), tensor.shape()}), {dtype_of<T>()});
  std::string text;
  for (const T value : numbers.values<T>()) text += format(pattern, value);
  return text;
}

/// Each stored value, followed by a space.
std::string values_text(const Tensor& tensor, bool exact) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::uint64) return join<uint64_t>(tensor, "{} ");
  if (is_integer(dtype) || dtype == DType::boolean) return join<int64_t>(tensor, "{} ");
  if (!exact) return join<double>(tensor, "{:f} ");
  return dtype == DType::float64 ? join<double>(tensor, "{} ") : join<float>(tensor, "{} ");
}

}  // namespace

Tensor read_input(const std::filesystem::path& path, const TensorType& type, bool real) {
  return about_file(path, [&] {
    std::string file = read_file(path);
    const Tensor numbers = reshaped(is_npy(file) ? parse_npy(file) : parse_text(file), type);
    return store_numbers(numbers, type.element(), real, "--quantize-input");
  });
}

std::string output_line(std::string_view name, const Tensor& output) {
  return format("{}: {}", name, values_text(output, false));
}

void write_output(const std::filesystem::path& path, std::string_view name, const Tensor& output) {
  const std::string_view type = adapters::data_type_name(output.type().element());
  about_file(path, [&] {
    write_file(path, format("{}, {} : {}", name, type, values_text(output, true)));
  });
}

Tensor read_output(const std::filesystem::path& path, const TensorType& type) {
  return about_file(path, [&] {
    const std::string file = read_file(path);
    const size_t colon = file.rfind(':');
    const std::string_view name = adapters::data_type_name(type.element());
    std::string_view header = std::string_view(file).substr(0, colon);
    header = header.substr(0, header.find_last_not_of(' ') + 1);
    require(colon != std::string::npos && header.ends_with(name),
            "it must start as in \"name, {} :\", as a file from --write-outputs-to-file does",
            name);
    return convert_exactly(reshaped(parse_text(file.substr(colon + 1)), type), type.dtype);
  });
}

double byte_error(const Tensor& first, const Tensor& second) {
  require(first.shape() == second.shape(), "the outputs have different shapes: {} and {}",
          first.shape(), second.shape());
  const size_t bytes = first.type().bytes();
  double sum = 0;
  for (size_t i = 0; i < bytes; ++i) {
    const double difference =
        std::to_integer<int>(first.bytes()[i]) - std::to_integer<int>(second.bytes()[i]);
    sum += difference * difference;
  }
  return std::sqrt(sum / static_cast<double>(std::max<size_t>(bytes, 1)));
}

}  // namespace ulna::execute_network
