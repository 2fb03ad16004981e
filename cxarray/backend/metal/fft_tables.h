#pragma once

// The roots of unity that the FFT kernel reads, in float32 or as pairs of floats.

#include <array>

#include "cxarray/core/buffer.h"
#include "cxarray/core/layout.h"

namespace cx::metal {

/// The nearest float, and the nearest to what that leaves.
std::array<float, 2> split_double(double x);

/// The radices of the stages of a piece.
Shape stage_radices(int64_t length);

// The tables need the graph lock, and raise MemoryError.

/// Every root of that order, and then where the stages leave each term.
Ref<Buffer> stage_table(int64_t length, bool in_pairs);

/// The `Roots` of kernels/fft_numbers.h. A high order takes about `2 sqrt(order)`.
Ref<Buffer> root_table(int64_t order, bool in_pairs);
int root_table_bits(int64_t order);

}  // namespace cx::metal
