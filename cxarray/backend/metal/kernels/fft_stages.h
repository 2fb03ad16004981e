#pragma once

// The butterflies that transform a tile of pieces in threadgroup memory.
//
// They work in place, so a tile can fill that memory, any number of threads can share
// it, and a stage needs one barrier. The price is results in digit-reversed order.

#include "cxarray/backend/metal/kernels/fft_grid.h"
#include "cxarray/backend/metal/kernels/fft_numbers.h"

namespace cx {
namespace msl {
namespace fft {

/// A thread's view of its group's tile. Each piece has a lane, and the lanes of one
/// position are neighbours.
template <typename Real>
struct Tile {
  threadgroup Number<Real>* numbers;
  const device Number<Real>* roots;  ///< As `stage_table` lays them out.
  uint length;
  uint width_bits;
  uint lanes;  ///< In use.
  uint worker;
  uint workers;
};

/// Shuffles each run of 16, so that power-of-two strides spread over the memory's
/// banks.
inline uint banked(uint cell) { return cell ^ (((cell >> 4) ^ (cell >> 8)) & 15u); }

template <typename Real>
uint cell_of(Tile<Real> tile, uint lane, uint position) {
  return banked((position << tile.width_bits) + lane);
}

template <typename Real>
struct Butterfly {
  threadgroup Number<Real>* numbers;
  const device Number<Real>* units;  ///< The roots whose order is the radix.
  /// Term j, from 1 on, has the twiddle at `(j - 1) * twiddle_step`.
  const device Number<Real>* twiddles;
  uint twiddle_step;
  uint first;  ///< Cell, before `banked`.
  uint span;   ///< In cells, between its terms.
  bool twiddles_in;
  bool twiddles_out;
};

template <typename Real>
Number<Real> take(Butterfly<Real> at, uint j) {
  const Number<Real> z = at.numbers[banked(at.first + j * at.span)];
  if (j == 0 || !at.twiddles_in) return z;
  const Number<Real> twiddle = at.twiddles[(j - 1) * at.twiddle_step];
  return z * twiddle;
}

template <typename Real>
void give(Butterfly<Real> at, uint k, Number<Real> z) {
  if (k != 0 && at.twiddles_out) {
    const Number<Real> twiddle = at.twiddles[(k - 1) * at.twiddle_step];
    z = z * twiddle;
  }
  at.numbers[banked(at.first + k * at.span)] = z;
}

/// Gives the transform of four numbers as terms `k`, `k + step` and so on.
template <typename Real>
void give_four(Butterfly<Real> at, uint k, uint step, Number<Real> a, Number<Real> b,
               Number<Real> c, Number<Real> d) {
  const Number<Real> even_sum = a + c;
  const Number<Real> even_difference = a - c;
  const Number<Real> odd_sum = b + d;
  const Number<Real> odd_difference = times_minus_i(b - d);
  give(at, k, even_sum + odd_sum);
  give(at, k + step, even_difference + odd_difference);
  give(at, k + 2 * step, even_sum - odd_sum);
  give(at, k + 3 * step, even_difference - odd_difference);
}

template <uint Value>
struct Radix {};

template <typename Real>
void run_butterfly(Butterfly<Real> at, Radix<2>) {
  const Number<Real> a = take(at, 0);
  const Number<Real> b = take(at, 1);
  give(at, 0, a + b);
  give(at, 1, a - b);
}

template <typename Real>
void run_butterfly(Butterfly<Real> at, Radix<4>) {
  give_four(at, 0, 1, take(at, 0), take(at, 1), take(at, 2), take(at, 3));
}

/// Pairs term j with term `partner`.
template <typename Real>
struct Paired {
  Number<Real> sum;
  Number<Real> difference;
};

template <typename Real>
Paired<Real> take_pair(Butterfly<Real> at, uint j, uint partner) {
  const Number<Real> a = take(at, j);
  const Number<Real> b = take(at, partner);
  return {a + b, a - b};
}

template <typename Real>
void run_butterfly(Butterfly<Real> at, Radix<8>) {
  const Paired<Real> a = take_pair(at, 0, 4);
  const Paired<Real> b = take_pair(at, 1, 5);
  const Paired<Real> c = take_pair(at, 2, 6);
  const Paired<Real> d = take_pair(at, 3, 7);
  give_four(at, 0, 2, a.sum, b.sum, c.sum, d.sum);

  // The eighth root is (1 - i) / sqrt(2).
  const Number<Real> eighth = at.units[1];
  give_four(at, 1, 2, a.difference,
            scaled(times_minus_i(b.difference) + b.difference, eighth.re),
            times_minus_i(c.difference),
            scaled(times_minus_i(d.difference) - d.difference, eighth.re));
}

/// Terms j and `Odd - j` have conjugate roots, so they share their real products.
template <typename Real, uint Odd>
void run_butterfly(Butterfly<Real> at, Radix<Odd>) {
  const Number<Real> first = take(at, 0);
  Paired<Real> pairs[Odd / 2];
  Number<Real> total = first;
  // Only unrolled loops let `pairs` stay in registers.
#pragma clang loop unroll(full)
  for (uint j = 1; j <= Odd / 2; ++j) {
    pairs[j - 1] = take_pair(at, j, Odd - j);
    total = total + pairs[j - 1].sum;
  }
  give(at, 0, total);

  for (uint k = 1; k <= Odd / 2; ++k) {
    Number<Real> root = at.units[k];
    Number<Real> cosines = add_scaled(first, pairs[0].sum, root.re);
    Number<Real> sines = scaled(pairs[0].difference, root.im);
#pragma clang loop unroll(full)
    for (uint j = 2; j <= Odd / 2; ++j) {
      root = at.units[j * k % Odd];
      cosines = add_scaled(cosines, pairs[j - 1].sum, root.re);
      sines = add_scaled(sines, pairs[j - 1].difference, root.im);
    }
    give(at, k, cosines - times_minus_i(sines));
    give(at, Odd - k, cosines + times_minus_i(sines));
  }
}

/// Each piece is `blocks` blocks, which the stage cuts into `Size`, or joins from that.
template <uint Size, typename Real>
void run_stage(Tile<Real> tile, int stage, uint blocks, bool joins) {
  const uint butterflies = tile.length / Size;
  const uint turns = butterflies / blocks;
  const uint span = turns << tile.width_bits;
  const uint lane_mask = (1u << tile.width_bits) - 1;
  const device Number<Real>* units = tile.roots + tile.length + stage * kLargestRadix;
  const device Number<Real>* twiddles = tile.roots + (tile.length - turns * Size);
  for (uint i = tile.worker; i < butterflies << tile.width_bits; i += tile.workers) {
    if ((i & lane_mask) >= tile.lanes) continue;
    const uint within = i % span;
    const uint turn = within >> tile.width_bits;
    const uint first = (i - within) * Size + within;
    const Butterfly<Real> at = {
        tile.numbers, units, twiddles + turn,    turns,
        first,        span,  turn != 0 && joins, turn != 0 && !joins};
    run_butterfly(at, Radix<Size>());
  }
}

/// Transforms across each `Size` neighbouring lanes, at every position.
template <uint Size, typename Real>
void cross_lanes(Tile<Real> tile) {
  const uint lane_mask = (1u << tile.width_bits) - 1;
  for (uint first = tile.worker * Size; first < tile.length << tile.width_bits;
       first += tile.workers * Size) {
    if ((first & lane_mask) >= tile.lanes) continue;
    // An even radix below 8 reads no root.
    const Butterfly<Real> at = {tile.numbers, tile.roots, tile.roots, 0,
                                first,        1,          false,      false};
    run_butterfly(at, Radix<Size>());
  }
  metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
}

/// Takes pieces in order to their transforms in digit-reversed order. If it `joins`, it
/// takes digit-reversed pieces to transforms in order. A barrier follows each stage.
template <typename Real>
void run_stages(Tile<Real> tile, constant FftPass* pass, bool joins) {
  const int stages = pass->stages;
  uint blocks = joins ? tile.length : 1;
  for (int done = 0; done < stages; ++done) {
    const int stage = joins ? stages - 1 - done : done;
    const uint radix = uint(pass->radices[stage]);
    if (joins) blocks /= radix;
    if (radix == 8) run_stage<8>(tile, stage, blocks, joins);
    if (radix == 4) run_stage<4>(tile, stage, blocks, joins);
    if (radix == 2) run_stage<2>(tile, stage, blocks, joins);
    if (radix == 3) run_stage<3>(tile, stage, blocks, joins);
    if (radix == 5) run_stage<5>(tile, stage, blocks, joins);
    if (radix == 7) run_stage<7>(tile, stage, blocks, joins);
    if (radix == 11) run_stage<11>(tile, stage, blocks, joins);
    if (radix == 13) run_stage<13>(tile, stage, blocks, joins);
    if (!joins) blocks *= radix;
    metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
  }
}

}  // namespace fft
}  // namespace msl
}  // namespace cx
