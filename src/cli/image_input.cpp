#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "cli/files/image.h"
#include "cli/inputs.h"
#include "cli/numbers.h"
#include "core/text.h"

namespace ulna::cli {
namespace {

constexpr int64_t levels = 256;

/// Which axes of an input hold a picture's rows, columns and channels.
struct Layout {
  int row_axis = 0;  ///< The columns come next.
  int channels = 1;
  bool channels_first = false;
};

Layout layout_of(const Slot& slot) {
  const Shape& shape = slot.shape;
  const int rank = shape.rank();
  const auto is_channels = [&](int axis) {
    return axis >= 0 && (shape[axis] == 1 || shape[axis] == 3 || shape[axis] == 4);
  };
  const auto is_plane = [&](int axis) {
    const auto is_side = [](int64_t length) { return length > 1 || length == dynamic_length; };
    return axis >= 0 && is_side(shape[axis]) && is_side(shape[axis + 1]);
  };
  const auto is_one_picture = [&](int batch_axes) {
    return slot.usual_shape().product(0, batch_axes) == 1;
  };
  if (is_channels(rank - 1) && is_plane(rank - 3) && is_one_picture(rank - 3)) {
    return {rank - 3, static_cast<int>(shape[rank - 1])};
  }
  if (is_channels(rank - 3) && is_plane(rank - 2) && is_one_picture(rank - 3)) {
    return {rank - 2, static_cast<int>(shape[rank - 3]), true};
  }
  if (is_plane(rank - 2) && is_one_picture(rank - 2)) return {rank - 2};
  fail("input '{}' has the shape {}, which is not that of one picture with 1, 3 or 4 channels",
       slot.info.name, shape);
}

/// A table [channels, levels] of (pixel - mean) / stddev.
Tensor normalized(std::span<const float> mean, std::span<const float> stddev, int channels) {
  for (const size_t count : {mean.size(), stddev.size()}) {
    require(count == 1 || std::cmp_equal(count, channels),
            "the mean and std need one value or {}, but they have {} and {}", channels, mean.size(),
            stddev.size());
  }
  std::vector<float> table;
  for (int channel = 0; channel < channels; ++channel) {
    const float offset = mean[channel % mean.size()];
    const float divisor = stddev[channel % stddev.size()];
    require(std::isfinite(offset) && std::isnormal(divisor),
            "the mean must be finite and the std not zero, but they are {} and {}", offset,
            divisor);
    for (int pixel = 0; pixel < levels; ++pixel) {
      table.push_back((static_cast<float>(pixel) - offset) / divisor);
    }
  }
  return Tensor::of({channels, levels}, table);
}

/// Pixels as they are, or less 128 to fit int8.
Tensor unscaled(DType dtype, int channels) {
  const float offset = dtype == DType::int8 ? 128 : 0;
  const float divisor = 1;
  return convert(normalized({&offset, 1}, {&divisor, 1}, channels), {dtype});
}

bool within_one_step(const Tensor& a, const Tensor& b) {
  const auto stored = [](const Tensor& table) {
    return convert(with_type(table, {table.dtype(), table.shape()}), {DType::int32});
  };
  return std::ranges::equal(stored(a).values<int32_t>(), stored(b).values<int32_t>(),
                            [](int32_t x, int32_t y) { return std::abs(x - y) <= 1; });
}

/// The stored value for each channel and pixel value.
Tensor pixel_table(const Slot& slot, const InputOptions& options, int channels) {
  const TensorInfo& info = slot.info;
  require(!info.quantization.per_channel(),
          "input '{}' is quantised per channel, so give it a .npy file", info.name);
  if (!options.mean.empty()) {
    return convert(normalized(options.mean, options.stddev, channels), slot.element());
  }
  const bool takes_pixels =
      is_integer(info.dtype) && (size_of(info.dtype) == 1 || !info.quantization);
  if (info.metadata.mean.empty() || info.metadata.stddev.empty()) {
    require(takes_pixels,
            "the model does not say how pixels are scaled for input '{}'. Give --mean and --std: "
            "--mean 127.5 --std 127.5 for -1 to 1, or --mean 0 --std 255 for 0 to 1",
            info.name);
    return unscaled(info.dtype, channels);
  }
  Tensor table =
      convert(normalized(info.metadata.mean, info.metadata.stddev, channels), slot.element());
  if (!takes_pixels) return table;
  // Most quantisations just undo the normalisation. Going through both would only add rounding.
  Tensor direct = unscaled(info.dtype, channels);
  return !info.quantization || within_one_step(table, direct) ? direct : table;
}

}  // namespace

Tensor image_input(std::string_view file, const Slot& slot, const InputOptions& options) {
  const Layout layout = layout_of(slot);
  const Tensor table = pixel_table(slot, options, layout.channels);

  Image image = decode_image(file, layout.channels);
  if (options.signed_pixels) {
    for (uint8_t& pixel : image.pixels) pixel ^= 0x80;
  }
  Shape shape = slot.usual_shape();
  int64_t& height = shape[layout.row_axis];
  int64_t& width = shape[layout.row_axis + 1];
  if (slot.shape[layout.row_axis] == dynamic_length) height = image.height;
  if (slot.shape[layout.row_axis + 1] == dynamic_length) width = image.width;
  image = resize(std::move(image), width, height);

  Tensor input({slot.info.dtype, shape});
  const size_t size = size_of(slot.info.dtype);
  const int64_t positions = height * width;
  for (int64_t position = 0; position < positions; ++position) {
    for (int channel = 0; channel < layout.channels; ++channel) {
      const int64_t from = position * layout.channels + channel;
      const int64_t to = layout.channels_first ? channel * positions + position : from;
      std::memcpy(input.bytes() + to * size,
                  table.bytes() + (channel * levels + image.pixels[from]) * size, size);
    }
  }
  return input;
}

}  // namespace ulna::cli
