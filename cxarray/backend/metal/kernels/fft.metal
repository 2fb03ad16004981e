// A pass of an FFT. A threadgroup loads a tile of pieces, transforms them in its own
// memory, and stores them. fft_passes.cpp says how passes make up a transform.
//
// Every pass has the negative exponent, and conjugates for the other sign.

#include "cxarray/backend/metal/kernels/access.h"
#include "cxarray/backend/metal/kernels/fft_stages.h"

namespace cx {
namespace msl {
namespace fft {

/// How a thread goes through its share of a tile.
struct Sweep {
  uint first_lane;
  uint lane_step;
  uint first_position;
  uint position_step;
};

template <typename Real>
Sweep sweep_of(Tile<Real> tile, uint team) {
  if (team != 0) {
    return {tile.worker / team, tile.workers / team, tile.worker % team, team};
  }
  const uint lanes = metal::min(1u << tile.width_bits, tile.workers);
  return {tile.worker % lanes, lanes, tile.worker / lanes, tile.workers / lanes};
}

/// Term k of a real line's spectrum is `fold(a, b, -w) / 2`, where w is root k of its
/// length, and the spectrum of its pairs has `a` at k and the conjugate of `b` at -k.
/// With `w`, it takes terms of a half spectrum to one whose transform is the pairs.
template <typename Real>
Number<Real> fold(Number<Real> a, Number<Real> b, Number<Real> w) {
  return (a + b) - times_minus_i(w * (a - b));
}

/// What a thread knows. `Index` is unsigned, so a negative step wraps round.
template <typename Precision, typename Index, bool Aligned>
struct Worker {
  using Part = typename Precision::Part;
  using Real = typename Precision::Real;
  using Element = Complex<Part>;
  using Value = Number<Real>;
  using Piece = Places<Index, kPiecePlaces, false>;

  /// What one index of the source needs from memory. Only a fold has a mirror.
  struct Terms {
    Element own;
    Element mirror;
  };

  constant long* words;
  constant FftPass* pass;
  const device uchar* source;
  device uchar* target;
  const device Element* filter;
  device metal::atomic_uint* peaks;  ///< Of the tile's lanes. It has no room for them.
  const device Value* twiddles;
  const device Value* chirps;
  Roots<Real> half_roots;
  Tile<Real> tile;
  Index first_piece;

  Piece locate(uint lane) const {
    Piece piece = {};
    piece.at[kSourceLine] = Index(pass->source.offset);
    piece.at[kTargetLine] = Index(pass->target.offset);
    return move_along(piece, words + kFftPassWords, pass->rank, first_piece + lane);
  }

  /// Lanes that will cross share one.
  device metal::atomic_uint* peak_at(uint lane) const {
    return peaks + (lane >> uint(pass->cross_bits));
  }

  uint peak_of(uint lane) const {
    if (!Precision::kScales) return 0;
    return metal::atomic_load_explicit(peak_at(lane), metal::memory_order_relaxed);
  }

  /// The position that the stages leave term k at. The table follows their roots.
  uint reversed(uint k) const {
    return reinterpret_cast<const device ushort*>(tile.roots + tile.length +
                                                  kUnitRoots)[k];
  }

  Value chirp(Index index) const {
    if (pass->has_chirps != 0) return chirps[index];
    return root_at(half_roots, ulong(index) * ulong(index) % ulong(pass->half_order));
  }

  Value twiddle(Piece piece, uint k) const {
    const Twiddles table = pass->twiddles;
    const uint bits = uint(table.bits);
    const Index turn = piece.at[kTurn];
    const uint low = bits == 0 ? uint(turn) : uint(turn) & ((1u << bits) - 1);
    const Value fine =
        twiddles[low * uint(table.turn_step) + k * uint(table.term_step)];
    if (bits == 0) return fine;
    const uint row = (1u << bits) + uint(turn >> bits);
    const Value coarse = twiddles[row * uint(table.terms) + k];
    return coarse + coarse * fine;
  }

  // Loading

  template <typename T>
  T read(FftSide side, Piece piece, Index at) const {
    const Index offset = piece.at[kSourceLine] + at * Index(side.step);
    return read_element<T, Aligned>(source + offset);
  }

  /// Whether a pair of real elements is one Element in memory.
  static bool is_dense(FftSide side) { return side.step == long(sizeof(Part)); }

  /// What symmetry makes zero is ignored, even if it is NaN.
  Element read_half(FftSide side, Piece piece, Index at) const {
    Element z = read<Element>(side, piece, at);
    if (at == 0 || 2 * at == Index(side.period)) z.im = Part();
    return z;
  }

  Index source_index(FftSide side, Piece piece, uint position) const {
    const Index index = piece.at[kSourceIndex] + position * Index(side.stride);
    const bool wraps = side.form == kFilterLine && 2 * index > Index(side.period);
    return wraps ? Index(side.period) - index : index;
  }

  Terms fetch(FftSide side, Piece piece, Index index) const {
    Terms terms = {};
    const Index period = Index(side.period);
    if (side.form == kComplexLine) {
      terms.own = read<Element>(side, piece, index);
    } else if (side.form == kRealLine) {
      terms.own.re = read<Part>(side, piece, index);
    } else if (side.form == kRealPairs && is_dense(side)) {
      terms.own = read<Element>(side, piece, 2 * index);
    } else if (side.form == kRealPairs) {
      terms.own.re = read<Part>(side, piece, 2 * index);
      terms.own.im = read<Part>(side, piece, 2 * index + 1);
    } else if (side.form == kHalfLine) {
      terms.own = read_half(side, piece, 2 * index > period ? period - index : index);
    } else if (side.form == kFoldedLine) {
      terms.own = read_half(side, piece, index);
      terms.mirror = read_half(side, piece, period / 2 - index);
    } else {
      terms.own.re = Precision::one();
    }
    return terms;
  }

  static uint exponent_field(Element z) {
    return metal::max(Precision::exponent_field(z.re), Precision::exponent_field(z.im));
  }

  void find_peaks() const {
    for (uint lane = tile.worker; lane < tile.lanes; lane += tile.workers) {
      metal::atomic_store_explicit(peaks + lane, 0u, metal::memory_order_relaxed);
    }
    metal::threadgroup_barrier(metal::mem_flags::mem_device);

    const FftSide side = pass->source;
    const Sweep sweep = sweep_of(tile, uint(side.team));
    for (uint lane = sweep.first_lane; lane < tile.lanes; lane += sweep.lane_step) {
      const Piece piece = locate(lane);
      uint peak = 0;
      for (uint j = sweep.first_position; j < tile.length; j += sweep.position_step) {
        const Index index = source_index(side, piece, j);
        if (index >= Index(side.count)) continue;
        const Terms terms = fetch(side, piece, index);
        peak = metal::max(peak, exponent_field(terms.own));
        peak = metal::max(peak, exponent_field(terms.mirror));
      }
      metal::atomic_fetch_max_explicit(peak_at(lane), peak,
                                       metal::memory_order_relaxed);
    }
    metal::threadgroup_barrier(metal::mem_flags::mem_device);
  }

  static Value value_of(Element z, uint peak, bool conjugates) {
    const Value value = {Precision::load(z.re, peak), Precision::load(z.im, peak)};
    return conjugates ? conjugate(value) : value;
  }

  Value load_one(FftSide side, Piece piece, uint position, uint peak) const {
    const Index index = source_index(side, piece, position);
    if (index >= Index(side.count)) return {};
    const Terms terms = fetch(side, piece, index);
    const bool conjugates = side.conjugates != 0;
    const bool mirrored = side.form == kHalfLine && 2 * index > Index(side.period);
    Value z = value_of(terms.own, peak, conjugates != mirrored);
    if (side.form == kFoldedLine) {
      z = fold(z, value_of(terms.mirror, peak, !conjugates),
               root_at(half_roots, index));
    }
    if (side.twist == kNoTwist) return z;
    if (side.twist == kChirpTwist) return z * chirp(index);
    return z * twiddle(piece, position);
  }

  void load() const {
    const FftSide side = pass->source;
    const Sweep sweep = sweep_of(tile, uint(side.team));
    for (uint lane = sweep.first_lane; lane < tile.lanes; lane += sweep.lane_step) {
      const Piece piece = locate(lane);
      const uint peak = peak_of(lane);
      for (uint j = sweep.first_position; j < tile.length; j += sweep.position_step) {
        tile.numbers[cell_of(tile, lane, j)] = load_one(side, piece, j, peak);
      }
    }
    metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
  }

  /// Conjugates too, so that the same stages transform back.
  void apply_filter() const {
    const Sweep sweep = sweep_of(tile, uint(pass->source.team));
    for (uint lane = sweep.first_lane; lane < tile.lanes; lane += sweep.lane_step) {
      const Index first = locate(lane).at[kSourceIndex];
      for (uint k = sweep.first_position; k < tile.length; k += sweep.position_step) {
        const Element term = filter[first + k];
        const Value factor = {Precision::load_unscaled(term.re),
                              Precision::load_unscaled(term.im)};
        const uint cell = cell_of(tile, lane, reversed(k));
        const Value z = tile.numbers[cell];
        tile.numbers[cell] = conjugate(z) * factor;
      }
    }
    metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
  }

  // Storing

  static Index target_index(FftSide side, Piece piece, uint k) {
    return piece.at[kTargetIndex] + k * Index(side.stride);
  }

  Value term(FftSide side, Piece piece, uint lane, uint k) const {
    const uint position = pass->convolves != 0 ? k : reversed(k);
    const Value z = tile.numbers[cell_of(tile, lane, position)];
    if (side.twist == kNoTwist) return z;
    if (side.twist == kChirpTwist) {
      return conjugate(z) * chirp(target_index(side, piece, k));
    }
    const uint cross_mask = (1u << uint(pass->cross_bits)) - 1;
    return z * twiddle(piece, cross_mask != 0 ? lane & cross_mask : k);
  }

  /// A target is folded only if its piece is the whole line.
  Value result(FftSide side, Piece piece, uint lane, uint k) const {
    if (side.form != kFoldedLine) return term(side, piece, lane, k);
    const uint pairs = uint(side.period) / 2;
    const Value own = term(side, piece, lane, k == pairs ? 0 : k);
    const Value mirror = term(side, piece, lane, k == 0 ? 0 : pairs - k);
    const Value root = root_at(half_roots, k);
    return fold(own, conjugate(mirror), Value{-root.re, -root.im});
  }

  template <typename T>
  void write(FftSide side, Piece piece, Index at, T x) const {
    const Index offset = piece.at[kTargetLine] + at * Index(side.step);
    write_element<T, true>(target + offset, x);
  }

  void put(FftSide side, Piece piece, Index index, Element z) const {
    if (side.form == kRealLine) {
      write(side, piece, index, z.re);
    } else if (side.form == kRealPairs && is_dense(side)) {
      write(side, piece, 2 * index, z);
    } else if (side.form == kRealPairs) {
      write(side, piece, 2 * index, z.re);
      write(side, piece, 2 * index + 1, z.im);
    } else {
      const bool is_own_mirror = index == 0 || 2 * index == Index(side.period);
      if (side.form != kComplexLine && is_own_mirror) z.im = Part();
      write(side, piece, index, z);
    }
  }

  void store() const {
    const FftSide side = pass->target;
    const Sweep sweep = sweep_of(tile, uint(side.team));
    const uint terms = tile.length + uint(side.form == kFoldedLine);
    const bool divides = pass->factor[0] != 1.0f;
    const Real factor = Precision::from_floats(pass->factor[0], pass->factor[1]);
    for (uint lane = sweep.first_lane; lane < tile.lanes; lane += sweep.lane_step) {
      const Piece piece = locate(lane);
      const uint peak = peak_of(lane);
      for (uint k = sweep.first_position; k < terms; k += sweep.position_step) {
        const Index index = target_index(side, piece, k);
        if (index >= Index(side.count)) break;
        Value z = result(side, piece, lane, k);
        if (divides) z = scaled(z, factor);
        if (side.conjugates != 0) z = conjugate(z);
        put(side, piece, index,
            {Precision::store(z.re, peak), Precision::store(z.im, peak)});
      }
    }
  }

  void run() const {
    if (Precision::kScales) find_peaks();
    load();
    for (int round = 0; round <= pass->convolves; ++round) {
      if (round != 0) apply_filter();
      run_stages(tile, pass, round != 0);
    }
    if (pass->cross_bits == 1) cross_lanes<2>(tile);
    if (pass->cross_bits == 2) cross_lanes<4>(tile);
    store();
  }
};

/// Buffer arguments may not overlap, so a pass that works in place leaves `source`
/// alone. Tiles are disjoint, and a barrier parts a tile's loads from its stores.
template <typename Precision, typename Index, bool Aligned, typename Value>
void run_pass(constant long* words, const device uchar* source, device uchar* target,
              const device Value* roots, const device Value* twiddles,
              const device Value* chirps, const device Value* half_roots,
              const device Complex<typename Precision::Part>* filter,
              device metal::atomic_uint* peaks, threadgroup Value* numbers, uint group,
              uint worker, uint workers) {
  constant FftPass* pass = reinterpret_cast<constant FftPass*>(words);
  const uint width_bits = uint(pass->width_bits);
  const uint earlier = group << width_bits;
  const Index first = Index(pass->first) + earlier;
  const Index left = Index(pass->pieces) - first;
  const uint lanes = (left >> width_bits) != 0 ? 1u << width_bits : uint(left);
  if (pass->in_place != 0) source = target;

  const Worker<Precision, Index, Aligned> self = {
      words,
      pass,
      source,
      target,
      filter,
      Precision::kScales ? peaks + earlier : peaks,
      twiddles,
      chirps,
      {half_roots, uint(pass->half_bits)},
      {numbers, roots, uint(pass->length), width_bits, lanes, worker, workers},
      first};
  self.run();
}

}  // namespace fft
}  // namespace msl
}  // namespace cx
