#pragma once

// What the FFT kernel looks up: roots of unity, in float32 or as pairs of floats, and
// Bluestein's filters. Each table lies as neighbouring threads will read it.

#include <array>
#include <memory>
#include <string_view>

#include "cxarray/backend/metal/kernels/fft_grid.h"
#include "cxarray/core/buffer.h"
#include "cxarray/core/layout.h"

namespace cx::metal {

/// The nearest float, and the nearest to what that leaves.
std::array<float, 2> split_double(double x);

/// The radices of the stages of a piece.
Shape stage_radices(int64_t length);

/// `by_term` puts the turns of a term side by side.
msl::Twiddles lay_out_twiddles(int64_t turns, int64_t terms, bool by_term);

// The tables need the graph lock, and raise MemoryError.

/// `length` places for the twiddles, stage by stage and term by term. Then
/// `kUnitRoots`, among which each stage has the roots of its radix. Then where the
/// stages leave each term.
Ref<Buffer> stage_table(int64_t length, bool in_pairs);

/// The `Roots` of kernels/fft_numbers.h. A high order takes about `2 sqrt(order)`.
Ref<Buffer> root_table(int64_t order, bool in_pairs);
int root_table_bits(int64_t order);

Ref<Buffer> twiddle_table(int64_t turns, msl::Twiddles layout, bool in_pairs);

/// Bluestein's factor for each index.
Ref<Buffer> chirp_table(int64_t length, bool in_pairs);

/// Where a filter that the GPU has transformed is kept. It starts out null.
std::shared_ptr<Ref<Buffer>> filter_shelf(std::string_view key, int64_t nbytes);
void forget_filters();

}  // namespace cx::metal
