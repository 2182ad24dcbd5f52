#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/kernels/elementwise.h"
#include "backends/cpu/kernels/fft.h"
#include "backends/cpu/kernels/halves.h"
#include "backends/cpu/kernels/image.h"
#include "backends/cpu/kernels/integer_winograd.h"
#include "backends/cpu/kernels/nibbles.h"
#include "backends/cpu/kernels/reduce.h"
#include "backends/cpu/kernels/sequence.h"
#include "backends/cpu/kernels/transformer.h"
#include "backends/cpu/kernels/winograd.h"

namespace ulna::cpu::ULNA_ISA {

extern constexpr VectorKernels vector_kernels = {
    .lanes = lanes,
    .unary = unary,
    .binary = binary,
    .sequence = sequence,
    .select = select,
    .convert = convert,
    .flip_signs = flip_signs,
    .widen_bytes = widen_bytes,
    .widen_halves = widen_halves,
    .narrow_to_halves = narrow_to_halves,
    .look_up = look_up,
    .unpack_nibbles = unpack_nibbles,
    .dot_nibbles = dot_nibbles,
    .pool = pool,
    .reduce_columns = reduce_columns,
    .reduce_rows = reduce_rows,
    .locate_in_columns = locate_in_columns,
    .locate_in_rows = locate_in_rows,
    .softmax = softmax,
    .normalize = normalize,
    .dot_rows = dot_rows,
    .weigh_rows = weigh_rows,
    .interpolate_pixels = interpolate_pixels,
    .interpolate_rows = interpolate_rows,
    .copy = copy,
    .weave = weave,
    .gather = gather,
    .transpose = transpose,
    .float_winograd = {winograd_weights, winograd_input, winograd_output},
    .integer_winograd = {integer_winograd_weights, integer_winograd_input, integer_winograd_output},
    .fft = fft,
};

}  // namespace ulna::cpu::ULNA_ISA
