#include "cli/inputs.h"

#include <algorithm>
#include <cctype>
#include <random>

#include "cli/files/file.h"
#include "cli/files/image.h"
#include "cli/files/npy.h"
#include "cli/files/text.h"
#include "cli/files/wav.h"
#include "cli/files/zip.h"
#include "cli/numbers.h"
#include "core/text.h"

namespace ulna::cli {
namespace {

std::string extension_of(const std::filesystem::path& path) {
  std::string extension = path.extension();
  for (char& letter : extension)
    letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return extension;
}

/// Plain integers may be indices or lengths, for which zero is the safest guess.
Tensor made_up_input(const Slot& slot) {
  const DType dtype = slot.info.dtype;
  Tensor input({dtype, slot.usual_shape()});
  const std::span bytes(input.bytes(), input.type().bytes());
  std::minstd_rand random;  // Its default seed makes every run the same.
  if (is_float(dtype)) {
    Tensor real({DType::float32, input.shape()});
    std::uniform_real_distribution<float> unit;
    std::ranges::generate(real.values<float>(), [&] { return unit(random); });
    return convert(real, {dtype});
  }
  const bool noise = slot.info.quantization || dtype == DType::uint8;
  std::ranges::generate(bytes, [&] { return static_cast<std::byte>(noise ? random() >> 8 : 0); });
  return input;
}

/// Brings numbers from a file to the slot's dtype.
Tensor store(const Tensor& numbers, const Slot& slot, const InputOptions& options) {
  return store_numbers(numbers, slot.element(), options.quantize, "--quantize");
}

Shape without_ones(const Shape& shape) {
  Shape rest;
  for (const int64_t length : shape) {
    if (length != 1) rest.push_back(length);
  }
  return rest;
}

/// Only axes of length one may be missing or extra: any other reshape could hide a transposition.
/// A dtype may differ only where the numbers can mean just one thing.
Tensor array_input(Tensor array, const Slot& slot, const InputOptions& options) {
  const TensorInfo& info = slot.info;
  if (!slot.accepts(array.shape())) {
    require(without_ones(array.shape()) == without_ones(slot.usual_shape()),
            "input '{}' must have the shape {}, but the array's is {}", info.name, slot.shape,
            array.shape());
    array = with_type(array, array.type().with_shape(slot.usual_shape()));
  }
  const DType given = array.dtype();
  if (given == info.dtype) return array;
  const bool quantizable = is_float(given) && info.quantization;
  const bool convertible = (is_float(given) && is_float(info.dtype)) ||
                           (is_integer(given) && is_integer(info.dtype) && !info.quantization);
  require(convertible || (quantizable && options.quantize),
          "input '{}' must be {}, but the array is {}{}", info.name, info.dtype, given,
          quantizable ? "; if it holds real values, add --quantize" : "");
  return store(array, slot, options);
}

/// Finds the slot's array by its name, by the name that numpy.savez gives a positional argument,
/// or as the only one there is.
Tensor archive_input(const std::filesystem::path& path, std::span<const Slot> slots, size_t index,
                     const InputOptions& options) {
  const Slot& slot = slots[index];
  ZipReader archive(path);
  const std::vector<std::string> members = archive.names();
  std::vector<std::string> candidates = {slot.info.name + ".npy"};
  if (options.files.size() == 1) candidates.push_back(format("arr_{}.npy", index));
  if (options.files.size() == slots.size() && members.size() == 1) candidates.push_back(members[0]);
  const auto member = std::ranges::find_first_of(candidates, members);
  if (member == candidates.end()) {
    std::string held;
    for (const std::string& name : members) append_item(held, name);
    fail("there is no array for input '{}'; the archive holds [{}]", slot.info.name, held);
  }
  constexpr size_t header_room = size_t{1} << 16;
  const size_t most_bytes = slot.varies() ? size_t{1} << 32 : slot.shape.product() * sizeof(double);
  return array_input(parse_npy(archive.read(*member, most_bytes + header_room)), slot, options);
}

std::string_view shape_advice(const Slot& slot) {
  return slot.varies() ? "; choose another shape with --shape" : "";
}

Tensor raw_input(std::string_view file, const Slot& slot) {
  const TensorType type{slot.info.dtype, slot.usual_shape()};
  require(file.size() == type.bytes(), "input '{}' is {}, which is {} bytes, but the file has {}{}",
          slot.info.name, type, type.bytes(), file.size(), shape_advice(slot));
  return tensor_from_bytes(type, file);
}

Tensor text_input(std::string_view file, const Slot& slot, const InputOptions& options) {
  const Shape& shape = slot.usual_shape();
  const std::vector<double> numbers = parse_numbers(file);
  const bool suspect_commas = std::ssize(numbers) > shape.product() &&
                              file.find(',') != std::string_view::npos &&
                              file.find('.') == std::string_view::npos;
  require(std::ssize(numbers) == shape.product(),
          "input '{}' has the shape {}, which needs {} values, but the file has {}{}{}",
          slot.info.name, shape, shape.product(), numbers.size(),
          suspect_commas ? "; commas divide values, so write decimals with a point" : "",
          shape_advice(slot));
  return store(Tensor::of(shape, numbers), slot, options);
}

/// Raw and text files have no signature, so their extensions decide.
Tensor file_input(const std::filesystem::path& path, const Slot& slot,
                  const InputOptions& options) {
  const std::string file = read_file(path);
  const std::string extension = extension_of(path);
  if (extension == ".raw" || extension == ".bin") return raw_input(file, slot);
  if (extension == ".txt" || extension == ".csv" || extension == ".tsv") {
    return text_input(file, slot, options);
  }
  if (is_npy(file)) return array_input(parse_npy(file), slot, options);
  if (is_image(file)) return image_input(file, slot, options);
  if (is_wav(file)) return audio_input(file, slot, options);
  require(!file.empty(), "the file is empty");
  fail(
      "this is not a .npy, PNG, JPEG, BMP or WAV file; name an archive .npz, raw bytes .raw or "
      ".bin, and text .txt, .csv or .tsv");
}

}  // namespace

std::vector<Tensor> gather_inputs(std::span<const Slot> slots, const InputOptions& options) {
  const std::vector<std::string>& files = options.files;
  const bool one_archive = files.size() == 1 && extension_of(files[0]) == ".npz";
  require(files.empty() || one_archive || files.size() == slots.size(),
          "the model needs a file for each of its inputs ({}) or one .npz, but there are {}",
          list_names(slots), files.size());
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < slots.size(); ++i) {
    if (files.empty()) {
      inputs.push_back(made_up_input(slots[i]));
      continue;
    }
    const std::filesystem::path path = files[one_archive ? 0 : i];
    inputs.push_back(about_file(path, [&] {
      return extension_of(path) == ".npz" ? archive_input(path, slots, i, options)
                                          : file_input(path, slots[i], options);
    }));
  }
  return inputs;
}

}  // namespace ulna::cli
