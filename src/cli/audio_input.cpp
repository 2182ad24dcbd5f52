#include <algorithm>
#include <numeric>

#include "cli/files/wav.h"
#include "cli/inputs.h"
#include "cli/numbers.h"
#include "cli/terminal.h"
#include "core/text.h"

namespace ulna::cli {
namespace {

void mix_to_mono(Audio& audio) {
  const size_t frames = audio.samples.size() / audio.channels;
  for (size_t frame = 0; frame < frames; ++frame) {
    const float* first = &audio.samples[frame * audio.channels];
    audio.samples[frame] =
        std::reduce(first, first + audio.channels) / static_cast<float>(audio.channels);
  }
  audio.samples.resize(frames);
  audio.channels = 1;
}

/// A dynamic length is the recording's only where the other axes leave no room for time.
Shape shape_for(const Audio& audio, const Slot& slot) {
  Shape shape = slot.usual_shape();
  if (shape.product() > audio.channels) return shape;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (slot.shape[axis] != dynamic_length) continue;
    shape[axis] = std::ssize(audio.samples) / audio.channels;
    break;
  }
  return shape;
}

}  // namespace

Tensor audio_input(std::string_view file, const Slot& slot, const InputOptions& options) {
  const TensorInfo& info = slot.info;
  Audio audio = decode_wav(file);
  const int rate = options.sample_rate != 0 ? options.sample_rate : info.metadata.sample_rate;
  require(rate == 0 || rate == audio.sample_rate,
          "the recording is at {} Hz, but input '{}' takes {} Hz; resample it", audio.sample_rate,
          info.name, rate);
  if (slot.shape.rank() < 2 || slot.shape.back() != audio.channels) mix_to_mono(audio);

  const Shape shape = shape_for(audio, slot);
  const int64_t wanted = shape.product() / audio.channels;
  const int64_t recorded = std::ssize(audio.samples) / audio.channels;
  if (wanted != recorded) {
    // Most audio models take spectrograms, for which cut samples would be nonsense.
    require(rate != 0,
            "the recording has {} samples, but input '{}' has the shape {}, and the model does not "
            "say that it takes samples. If it does, give their --rate to cut or pad the recording",
            recorded, info.name, shape);
    print_note(
        format("the recording lasts {:.3f} s, and is {} to the {:.3f} s that the model takes",
               static_cast<double>(recorded) / rate, wanted < recorded ? "cut" : "padded",
               static_cast<double>(wanted) / rate));
    audio.samples.resize(shape.product());
  }

  ElementType element = slot.element();
  if (!is_float(info.dtype) && !info.quantization) {
    require(info.dtype == DType::int16, "input '{}' is plain {}, which does not hold audio",
            info.name, info.dtype);
    element.quantization = Quantization(0x1p-15F, 0);
  }
  return convert(Tensor::of(shape, audio.samples), element);
}

}  // namespace ulna::cli
