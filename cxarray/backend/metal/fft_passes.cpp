// A line that fits in a tile takes one pass. A longer one takes a pass for each of a
// few factors of its length, with twiddles between them.
//
// Lines that lie side by side must fit in a tile together, enough of them to use whole
// lines of memory. Where they are a little too long for that, the pass along the last
// axis takes their first stage too.
//
// A length with a large prime factor is Bluestein's convolution with a chirp. The GPU
// transforms the filter, as one more line.

#include "cxarray/backend/metal/fft_passes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "cxarray/backend/fourier.h"
#include "cxarray/backend/metal/fft_tables.h"
#include "cxarray/backend/metal/kernels/grid.h"
#include "cxarray/core/error.h"
#include "cxarray/core/options.h"
#include "cxarray/plan/access.h"

namespace cx::metal {
namespace {

using Form = FftSettings::Form;
using Memory = FftSchedule::Memory;

/// A tile's bytes for each of `tuning.gpu_thread_elements`, whose default fills it.
constexpr int64_t kTunedTileBytes = 512;
/// Cutting a convolution multiplies its bytes by five, so it would rather touch up to
/// this many times the lines of memory.
constexpr int64_t kConvolutionSpread = 4;
/// The largest radix that a pass takes across its lanes.
constexpr int64_t kLargestCrossing = 4;
/// A longer convolution looks up its chirp among roots, and spares the host a table.
constexpr int64_t kMostChirps = 1 << 16;
/// Tiles narrow until there are this many, so that every core has some.
constexpr int64_t kEnoughTiles = 64;
/// But they keep this many elements, and this many lanes if threads go across them.
constexpr int64_t kLeastTileElements = 256;
constexpr int64_t kLeastLanes = 16;

constexpr size_t kAxisWords = 1 + msl::kPiecePlaces;
/// An extent, and then a stride for each of a piece's places.
using Axis = std::array<int64_t, kAxisWords>;

/// Where a pass finds or leaves its lines.
struct Lines {
  Memory memory;
  Access access;
  msl::FftSide side;  ///< Its count, period, form, twist and conjugation.

  [[nodiscard]] Lines twisted(int twist) const {
    Lines result = *this;
    result.side.twist = twist;
    return result;
  }
};

/// A pass's place in a line of `before * length * after` elements.
struct Cut {
  int64_t before;  ///< The product of the lengths of earlier passes.
  int64_t length;
  int64_t after;
};

/// Into as few and as equal lengths as `longest` allows. It has only small primes.
std::vector<Cut> cut_line(int64_t n, int64_t longest) {
  const Shape primes = fourier::factorise(n, msl::kLargestRadix, 2).radices;
  std::vector<int64_t> lengths{n};
  while (std::ranges::max(lengths) > longest) {
    lengths.assign(lengths.size() + 1, 1);
    for (size_t i = primes.size(); i-- > 0;) {
      *std::ranges::min_element(lengths) *= primes[i];
    }
  }
  std::vector<Cut> cuts;
  int64_t before = 1;
  for (const int64_t length : lengths) {
    cuts.push_back({before, length, n / before / length});
    before *= length;
  }
  return cuts;
}

/// Which elements of a line make each piece.
struct Pieces {
  int64_t length;
  std::array<Axis, 2> axes;  ///< The faster first.
  int64_t source_stride;
  int64_t target_stride;
  int64_t turns;
  /// Unless it is 1, the pass takes the first stage of `crossed_axis` too.
  int64_t crossing = 1;
  size_t crossed_axis = 0;
};

/// Stockham's arrangement, which ends in order. Only its last pass can work in place.
Pieces sorting(Cut cut) {
  const auto [before, length, after] = cut;
  return {length,
          {Axis{before, 0, 0, 1, 1, 0}, Axis{after, 0, 0, before, before * length, 1}},
          before * after,
          before,
          after};
}

/// Each piece stays where it is, which leaves the line in an order of its own.
Pieces staying(Cut cut) {
  const auto [before, length, after] = cut;
  return {length,
          {Axis{after, 0, 0, 1, 1, 1},
           Axis{before, 0, 0, length * after, length * after, 0}},
          after,
          after,
          after};
}

/// Joins it to the last axis if it goes on where that ends, which saves a division.
void add_axis(std::vector<int64_t>& words, const Axis& axis) {
  if (axis[0] == 1) return;
  if (!words.empty()) {
    int64_t* last = &words[words.size() - kAxisWords];
    const auto continues = [&](size_t i) { return axis[i] == last[i] * last[0]; };
    if (std::ranges::all_of(std::views::iota(size_t{1}, kAxisWords), continues)) {
      last[0] *= axis[0];
      return;
    }
  }
  words.insert(words.end(), axis.begin(), axis.end());
}

/// Adds the passes along one axis.
class AxisPlanner {
 public:
  AxisPlanner(FftSchedule& schedule, const Kernel& kernel, size_t axis)
      : schedule_(schedule),
        kernel_(kernel),
        settings_(std::get<FftSettings>(kernel.settings)),
        axis_(axis),
        itemsize_(size_of(complex_of(real_of(kernel.type)))),
        tile_bytes_(kTunedTileBytes * std::min(tuning.gpu_thread_elements,
                                               msl::kTileBytes / kTunedTileBytes)) {
    int64_t neighbours = 1;
    for (size_t i = axis + 1; i < kernel.domain.size(); ++i)
      neighbours *= kernel.domain[i];
    least_lanes_ =
        std::bit_ceil<uint64_t>(std::min(neighbours, msl::kLineBytes / itemsize_));
  }

  /// Plans this axis, the first, and `next` in two passes, if `next` alone would take
  /// two. Returns whether it could.
  bool plan_with(AxisPlanner next) {
    const Shape& domain = kernel_.domain;
    const int64_t n = domain[axis_];
    const int64_t m = domain[next.axis_];
    int64_t radix = 1;
    while (!next.fits_tile(m / radix) && radix <= kLargestCrossing) radix *= 2;
    if (radix == 1 || radix > kLargestCrossing || m % radix != 0 || least_lanes_ != 1 ||
        !fits_tile(n * radix) || needs_convolution(n * m)) {
      return false;
    }
    Lines from{Memory::input, kernel_.inputs[0], plain_side(n)};
    Lines to{Memory::output, kernel_.outputs[0], plain_side(m)};
    from.side.conjugates = to.side.conjugates = settings_.inverse;
    Pieces rows = sorting({1, n, 1});
    rows.turns = m / radix;
    rows.crossing = radix;
    rows.crossed_axis = next.axis_;
    add_pass(from, reserve(Memory::relay, domain, n).twisted(msl::kTwiddleTwist),
             domain, rows);
    multiply_last_pass(1 / divisor(n));
    next.add_pass(next.reserve(Memory::relay, domain, m), to, domain,
                  sorting({radix, m / radix, 1}));
    multiply_last_pass(1 / divisor(m));
    return true;
  }

  void plan() {
    const int64_t n = settings_.length(kernel_.domain[axis_]);
    // An even real line is a complex one of half the length. Folding its spectrum takes
    // terms from both ends, which a pass can load, but has only in a whole line's tile.
    const bool pairs = settings_.form != Form::complex && n % 2 == 0 && n > 2 &&
                       (settings_.form == Form::to_real || cuts_for(n / 2).size() == 1);
    length_ = pairs ? n / 2 : n;

    const bool is_first = schedule_.passes.empty();
    Lines from{is_first ? Memory::input : Memory::output,
               is_first ? kernel_.inputs[0] : kernel_.outputs[0], plain_side(length_)};
    Lines to{Memory::output, kernel_.outputs[0], plain_side(length_)};
    from.side.conjugates = settings_.inverse && settings_.form != Form::from_real;
    to.side.conjugates = settings_.inverse && settings_.form != Form::to_real;
    double factor = 1 / divisor(n);
    if (settings_.form != Form::complex) {
      const bool from_real = settings_.form == Form::from_real;
      (from_real ? from : to).side.form = pairs ? msl::kRealPairs : msl::kRealLine;
      msl::FftSide& spectrum = (from_real ? to : from).side;
      spectrum.form = pairs ? msl::kFoldedLine : msl::kHalfLine;
      spectrum.period = n;
      if (from_real) spectrum.count = n / 2 + 1;
      if (from_real && pairs) factor /= 2;
    }
    needs_convolution(length_) ? convolve(from, to) : transform(from, to);
    multiply_last_pass(factor);
  }

 private:
  static int64_t padded_length(int64_t n) {
    return needs_convolution(n) ? fourier::convolution_length(n) : n;
  }

  static msl::FftSide plain_side(int64_t count) {
    msl::FftSide side{};
    side.count = count;
    return side;
  }

  [[nodiscard]] bool fits_tile(int64_t n, int64_t spread = 1) const {
    return n <= tile_bytes_ / itemsize_ / divide_up(least_lanes_, spread);
  }

  /// Those of its padded length, if it is convolved.
  [[nodiscard]] std::vector<Cut> cuts_for(int64_t length) const {
    const int64_t n = padded_length(length);
    const bool fits = fits_tile(n, n == length ? 1 : kConvolutionSpread);
    return cut_line(
        n, fits ? n
                : std::max<int64_t>(tile_bytes_ / msl::kLineBytes, msl::kLargestRadix));
  }

  [[nodiscard]] double divisor(int64_t n) const {
    if (settings_.divisor == FftSettings::Divisor::one) return 1;
    return settings_.divisor == FftSettings::Divisor::n ? double(n)
                                                        : std::sqrt(double(n));
  }

  /// Room for a complex line of `n` in place of each of those of `shape`.
  Lines reserve(Memory memory, Shape shape, int64_t n) {
    shape[axis_] = n;
    int64_t& bytes = schedule_.scratch_bytes[memory];
    bytes = std::max(bytes, count(shape) * itemsize_);
    return {memory, identity_access(shape, itemsize_), plain_side(n)};
  }

  void transform(Lines from, const Lines& to) {
    const std::vector<Cut> cuts = cuts_for(length_);
    for (size_t i = 0; i + 1 < cuts.size(); ++i) {
      // The output can hold a line in between once the whole input has been read.
      const bool is_complex = settings_.form == Form::complex;
      Memory memory = i % 2 == 0 ? Memory::scratch : Memory::spare;
      if (is_complex && cuts.size() == 2 && from.memory == Memory::input)
        memory = Memory::relay;
      const Lines next = memory == Memory::spare && is_complex
                             ? Lines{to.memory, to.access, plain_side(length_)}
                             : reserve(memory, kernel_.domain, length_);
      add_pass(from, next.twisted(msl::kTwiddleTwist), kernel_.domain,
               sorting(cuts[i]));
      from = next;
    }
    add_pass(from, to, kernel_.domain, sorting(cuts.back()));
  }

  /// A product needs no order. So the passes go out and come back in place, and the one
  /// in the middle multiplies by the filter, which the same passes have put in its
  /// order.
  void convolve(const Lines& from, const Lines& to) {
    const int64_t n = padded_length(length_);
    const std::vector<Cut> cuts = cuts_for(length_);
    const auto go_out = [&](Lines start, const Lines& held, const Lines& end,
                            const Shape& shape) {
      for (size_t i = 0; i + 1 < cuts.size(); ++i) {
        add_pass(start, held.twisted(msl::kTwiddleTwist), shape, staying(cuts[i]));
        start = held;
      }
      add_pass(start, end, shape, staying(cuts.back()));
    };

    const Shape one_line(kernel_.domain.size(), 1);
    const Lines filter = reserve(Memory::filter, one_line, n);
    std::string key = format("{} {}", itemsize_, length_);
    for (const Cut& cut : cuts) key += format(" {}", cut.length);
    schedule_.filters.push_back({std::move(key), n * itemsize_});
    Lines ones{Memory::none, filter.access, plain_side(length_)};
    ones.side.form = msl::kFilterLine;
    ones.side.period = n;
    go_out(ones.twisted(msl::kChirpTwist), filter, filter, one_line);
    multiply_last_pass(1 / double(n));

    const Lines end = to.twisted(msl::kChirpTwist);
    const Lines held =
        cuts.size() == 1 ? end : reserve(Memory::scratch, kernel_.domain, n);
    go_out(from.twisted(msl::kChirpTwist), held, held, kernel_.domain);
    schedule_.passes.back().constants.convolves = true;
    for (size_t i = cuts.size() - 1; i-- > 0;) {
      add_pass(held.twisted(msl::kTwiddleTwist), i == 0 ? end : held, kernel_.domain,
               staying(cuts[i]));
    }
  }

  void multiply_last_pass(double factor) {
    std::ranges::copy(split_double(factor), schedule_.passes.back().constants.factor);
  }

  /// `shape` has the lines, and its extent along the axis is ignored.
  void add_pass(const Lines& from, const Lines& to, const Shape& shape,
                const Pieces& pieces) {
    FftSchedule::Pass& pass = schedule_.passes.emplace_back();
    pass.source = from.memory;
    pass.target = to.memory;
    pass.filter = schedule_.filters.size() - 1;
    const int64_t crossing = pieces.crossing;
    const auto line_axis = [&](size_t axis, int64_t extent, int64_t source_step,
                               int64_t target_step, int64_t turn) {
      add_axis(pass.axes, {extent, source_step * from.access.strides[axis],
                           target_step * to.access.strides[axis], 0, 0, turn});
    };
    line_axis(pieces.crossed_axis, crossing, pieces.turns, 1, 0);
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (axis == axis_) {
        for (const Axis& each : pieces.axes) add_axis(pass.axes, each);
      } else if (crossing != 1 && axis == pieces.crossed_axis) {
        line_axis(axis, pieces.turns, 1, crossing, 1);
      } else {
        line_axis(axis, shape[axis], 1, 1, 0);
      }
    }

    msl::FftPass& constants = pass.constants;
    const int64_t line_pieces = pieces.axes[0][0] * pieces.axes[1][0];
    constants.pieces = count(shape) / shape[axis_] * line_pieces;
    constants.rank = int(pass.axes.size() / kAxisWords);
    constants.length = int(pieces.length);
    for (const int64_t radix : stage_radices(pieces.length)) {
      constants.radices[constants.stages++] = int(radix);
    }
    constants.source = side_of(from, pieces.source_stride, pass.axes, 0);
    constants.target = side_of(to, pieces.target_stride, pass.axes, 1);
    constants.cross_bits = std::countr_zero<uint64_t>(crossing);
    for (const msl::FftSide& side : {constants.source, constants.target}) {
      if (side.twist == msl::kTwiddleTwist) {
        pass.turns = pieces.turns;
        constants.twiddles =
            lay_out_twiddles(pass.turns, crossing != 1 ? crossing : pieces.length,
                             !side.team && pass.axes[1 + msl::kTurn] != 0);
      }
      if (side.twist == msl::kChirpTwist) constants.has_chirps = length_ <= kMostChirps;
      if (side.twist == msl::kChirpTwist || side.form == msl::kFoldedLine)
        constants.half_order = 2 * length_;
    }
    constants.half_bits = root_table_bits(constants.half_order);
    constants.width_bits = std::countr_zero(tile_width(constants));
    multiply_last_pass(1);
  }

  /// `which` is 0 for the source and 1 for the target.
  [[nodiscard]] msl::FftSide side_of(const Lines& lines, int64_t stride,
                                     const std::vector<int64_t>& axes,
                                     size_t which) const {
    msl::FftSide side = lines.side;
    side.offset = lines.access.offset;
    side.step = lines.access.strides[axis_];
    side.stride = stride;
    // Neighbouring threads go whichever way memory is closer.
    side.team =
        axes.empty() || std::abs(stride * side.step) <=
                            std::abs(axes[1 + msl::kSourceLine + which] +
                                     axes[1 + msl::kSourceIndex + which] * side.step);
    return side;
  }

  [[nodiscard]] uint64_t tile_width(const msl::FftPass& pass) const {
    const bool goes_across = !pass.source.team || !pass.target.team;
    const int64_t wanted =
        std::max({int64_t{pass.pieces} / kEnoughTiles, kLeastTileElements / pass.length,
                  goes_across ? kLeastLanes : 1, int64_t{1} << pass.cross_bits});
    return std::min(std::bit_floor<uint64_t>(
                        std::min(wanted, tile_bytes_ / itemsize_ / pass.length)),
                    std::bit_ceil<uint64_t>(pass.pieces));
  }

  FftSchedule& schedule_;
  const Kernel& kernel_;
  FftSettings settings_;
  size_t axis_;
  int64_t itemsize_;  ///< Of a complex number.
  int64_t tile_bytes_;
  int64_t least_lanes_;  ///< The neighbouring lines that fill a line of memory.
  int64_t length_ = 0;   ///< Of the complex transform.
};

}  // namespace

bool needs_convolution(int64_t n) {
  return fourier::factorise(n, msl::kLargestRadix, 2).rest != 1;
}

FftSchedule::FftSchedule(const Kernel& kernel) {
  std::vector<AxisPlanner> axes;
  for (size_t axis = kernel.domain.size(); axis-- > 0;) {
    if (has_axis(kernel.reduced, axis)) axes.emplace_back(*this, kernel, axis);
  }
  const size_t planned = axes.size() > 1 && axes[0].plan_with(axes[1]) ? 2 : 0;
  for (size_t i = planned; i < axes.size(); ++i) axes[i].plan();
}

}  // namespace cx::metal
