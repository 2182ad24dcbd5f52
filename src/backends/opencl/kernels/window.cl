// A kernel that slides over any number of spatial axes. Pixels and taps are numbered in row-major
// order, as in ops/sliding.h.

// Moves one axis from `pixel` and `tap` to `source`, and clears `inside` if that leaves the input.
#define SLIDE(inputs, outputs, taps, stride, dilation, before)                               \
  do {                                                                                       \
    const int shift = (int)(tap % taps) * dilation - (before);                               \
    const int index = pixel % outputs;                                                       \
    const uint place = TRANSPOSED ? (uint)(index - shift) / stride : index * stride + shift; \
    if (TRANSPOSED) inside &= index >= shift && (uint)(index - shift) % stride == 0;         \
    inside &= place < inputs;                                                                \
    source += place * step;                                                                  \
    step *= inputs;                                                                          \
    pixel /= outputs;                                                                        \
    tap /= taps;                                                                             \
  } while (false)

// The input pixel under one tap of an output pixel, or -1 for padding.
static inline int source_pixel(uint pixel, uint tap) {
  uint source = 0;
  uint step = 1;
  bool inside = true;
  AXES;  // A SLIDE for each, last first.
  return inside || !PADDED ? (int)(source + pixel * step) : -1;
}
