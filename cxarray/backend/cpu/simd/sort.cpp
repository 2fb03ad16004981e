#include "cxarray/backend/cpu/simd/sort_network.h"
#include "cxarray/backend/cpu/sort/loops.h"

namespace cx::cpu::CX_ISA {
namespace {

/// The registers that the largest network fills.
constexpr int kNetworkRows = 16;
/// A split reads so many vectors from one end before it chooses an end again.
constexpr int kBlockVectors = 16;
constexpr int kGroup = 4;

/// Bit `i` is lane `i`.
template <size_t Width, int N>
CX_INLINE unsigned bits_of(LaneMask<Width, N> mask) {
#if CX_VECTOR_BYTES == 64
  return mask.state;
#elif defined(__SSE2__)
  using Floats = native::Vector<std::conditional_t<Width == 4, float, double>, N>;
  if constexpr (Width == 4) {
    CX_RETURN_X86(kRegisterBytes, unsigned, movemask_ps, Floats(mask.state))
  } else {
    CX_RETURN_X86(kRegisterBytes, unsigned, movemask_pd, Floats(mask.state))
  }
#else
  const auto bits = mask.state & (1 << lane_indices<Signed<Width>, N>().vector);
  if constexpr (Width == 4) {
    return vaddvq_u32(uint32x4_t(bits));
  } else {
    return vaddvq_u64(uint64x2_t(bits));
  }
#endif
}

/// For each set of N lanes, the shuffle that brings them first. It moves Units.
template <typename Unit, int N>
struct ShuffleTable {
  static constexpr int kUnits = kLanes<Unit> / N;

  consteval ShuffleTable() {
    for (int set = 0; set < 1 << N; ++set) {
      int next = 0;
      for (const int is_member : {1, 0}) {
        for (int unit = 0; unit < kLanes<Unit>; ++unit) {
          if ((set >> unit / kUnits & 1) == is_member) sources[set][next++] = unit;
        }
      }
      sizes[set] = __builtin_popcount(set);
    }
  }

  alignas(kRegisterBytes) Unit sources[1 << N][kLanes<Unit>] = {};
  uint8_t sizes[1 << N] = {};
};

/// Fills a gap from both ends.
template <typename Word>
struct Dealer {
  static constexpr int N = kLanes<Word>;

  Word* low;
  int64_t gap;

  /// The lanes in `lower` go low, in their order, and the others high. It may spoil N
  /// words at each end of the gap, which must hold exactly N, or at least twice that.
  CX_INLINE void deal(Pack<Word> words, size_t lower) {
#if CX_VECTOR_BYTES == 64
    // Compressing straight to memory is very slow on AMD's processors.
    const int count = __builtin_popcount(lower);
    const auto all = __m512i(words.vector);
    const unsigned rest = (1u << (N - count)) - 1;
    Word* high = low + gap - (N - count);
    if constexpr (N == 16) {
      _mm512_storeu_si512(low, _mm512_maskz_compress_epi32(lower, all));
      _mm512_mask_storeu_epi32(high, rest, _mm512_maskz_compress_epi32(~lower, all));
    } else {
      _mm512_storeu_si512(low, _mm512_maskz_compress_epi64(lower, all));
      _mm512_mask_storeu_epi64(high, rest, _mm512_maskz_compress_epi64(~lower, all));
    }
    low += count;
#elif CX_VECTOR_BYTES == 32 || defined(__aarch64__)
    using Unit = std::conditional_t<kRegisterBytes == 32, int32_t, uint8_t>;
    static constexpr ShuffleTable<Unit, N> kTable;
    const auto sources = Pack<Unit>::load(kTable.sources[lower]).vector;
#if CX_VECTOR_BYTES == 32
    const auto moved =
        _mm256_permutevar8x32_epi32(__m256i(words.vector), __m256i(sources));
#else
    const auto moved = vqtbl1q_u8(uint8x16_t(words.vector), uint8x16_t(sources));
#endif
    __builtin_memcpy(low, &moved, sizeof moved);
    __builtin_memcpy(low + gap - N, &moved, sizeof moved);
    low += kTable.sizes[lower];
#else
#pragma GCC unroll 4
    for (int lane = 0; lane < N; ++lane) {
      low[0] = low[gap - 1 - lane] = words[lane];
      low += lower >> lane & 1;
    }
#endif
    gap -= N;
  }

  /// It reads all the vectors before it writes any.
  CX_INLINE void deal_group(const void* from, Pack<Word> pivots) {
    Pack<Word> group[kGroup];
    repeat<kGroup>([&]<int i>() CX_INLINE_LAMBDA {
      group[i] = Pack<Word>::load(static_cast<const Word*>(from) + i * N);
    });
    repeat<kGroup>(
        [&]<int i>() CX_INLINE_LAMBDA { deal(group[i], bits_of(group[i] < pivots)); });
  }
};

/// It sets aside a block or more from each end, and deals into the room that leaves. It
/// then reads from the end with less room, so that the other has room for a block.
template <typename Word>
int64_t split(Word* words, int64_t count, Word pivot) {
  using Words = Pack<Word>;
  constexpr int N = kLanes<Word>;
  constexpr int kBlock = kBlockVectors * N;
  static_assert(kBlockVectors <= kNetworkRows);

  const int64_t blocks = count < 2 * kBlock ? 0 : count / kBlock - 2;
  const int64_t held = count - blocks * kBlock;
  const Word* front = words + held - kBlock;
  const Word* back = words + count - kBlock;
  Words aside[3 * kBlockVectors];
  repeat<kBlockVectors>([&]<int i>()
                            CX_INLINE_LAMBDA { aside[i] = Words::load(back + i * N); });
  __builtin_memcpy(aside + kBlockVectors, words, (held - kBlock) * sizeof(Word));

  const Words pivots(pivot);
  Dealer<Word> dealer{words, count};
  while (front != back) {
    const int64_t in_front = front - dealer.low <= dealer.low + dealer.gap - back;
    const Word* from = in_front ? front : back - kGroup * N;
    const int64_t step = (2 * in_front - 1) * kGroup * N;
    front += in_front * kBlock;
    back -= (1 - in_front) * kBlock;
    for (int i = 0; i < kBlockVectors; i += kGroup, from += step)
      dealer.deal_group(from, pivots);
  }

  // The lanes past the end go low, where they come last and can be taken back.
  if (const int spare = -held & (N - 1); spare != 0) {
    const Words last = aside[held / N];
    dealer.deal(last, bits_of(last < pivots) | ((1u << N) - (1u << (N - spare))));
    dealer.low -= spare;
    dealer.gap += spare;
  }
  const Words* next = aside;
  for (; dealer.gap >= kGroup * N; next += kGroup) dealer.deal_group(next, pivots);
  for (; dealer.gap > 0; ++next) dealer.deal(*next, bits_of(*next < pivots));
  return dealer.low - words;
}

/// Batcher's odd-even merge sort, for any number of rows.
template <typename Word>
void sort_columns(Word* words, int rows, int columns) {
  constexpr int kPitch = WordLoops<Word>::kColumns;
  for (int run = 1; run < rows; run *= 2) {
    for (int distance = run; distance > 0; distance /= 2) {
      for (int row = 0; row + distance < rows; ++row) {
        const bool leads = ((row & distance) == 0) == (distance == run);
        if (!leads || (row ^ (row + distance)) >= 2 * run) continue;
        Word* upper = words + row * kPitch;
        Word* lower = upper + distance * kPitch;
        for (int i = 0; i < columns; i += kLanes<Word>) {
          auto low = Pack<Word>::load(upper + i);
          auto high = Pack<Word>::load(lower + i);
          order(low, high);
          low.store(upper + i);
          high.store(lower + i);
        }
      }
    }
  }
}

template <typename Word>
bool is_sorted(const Word* words, int64_t count) {
  using Words = Pack<Word>;
  int64_t i = 0;
  for (; i + Words::lanes < count; i += Words::lanes) {
    if (any(Words::load(words + i + 1) < Words::load(words + i))) return false;
  }
  for (; i + 1 < count; ++i) {
    if (words[i + 1] < words[i]) return false;
  }
  return true;
}

/// Between the bits of floats and their words.
template <typename Word>
struct FloatCode {
  using Natural = Unsigned<sizeof(Word)>;
  static constexpr int N = kLanes<Word>;
  static constexpr int kSignBit = 8 * sizeof(Word) - 1;
  static constexpr Word kMagnitude = ~Natural{0} >> 1;
  /// How many NaN have one sign. Those below -infinity wrap round to the top.
  static constexpr Word kNans = (Word{1} << (sizeof(Word) == 4 ? 23 : 52)) - 1;
  static constexpr Word kInfinity = kMagnitude - 2 * kNans;
  static constexpr Word kNegativeZero = -1 - kNans;

  CX_INLINE static Word reflected(Word x) { return x < 0 ? x ^ kMagnitude : x; }
  CX_INLINE static Pack<Word> reflected(Pack<Word> x) {
    return x ^ ((x >> kSignBit) & Pack<Word>(kMagnitude));
  }

  static Oddities encode(const std::byte* floats, Word* words, int64_t count) {
    using Words = Pack<Word>;
    Mask<Word> nan(false);
    Mask<Word> negative_zero(false);
    int64_t i = 0;
    for (; i + N <= count; i += N) {
      const Words some =
          reflected(Words::load(floats + i * sizeof(Word))) - Words(kNans);
      nan = nan | (some > Words(kInfinity));
      negative_zero = negative_zero | (some == Words(kNegativeZero));
      some.store(words + i);
    }
    Oddities found{any(nan), any(negative_zero)};
    for (; i < count; ++i) {
      Word bits;
      __builtin_memcpy(&bits, floats + i * sizeof(Word), sizeof bits);
      words[i] = Natural(reflected(bits)) - kNans;
      found.nan |= words[i] > kInfinity;
      found.negative_zero |= words[i] == kNegativeZero;
    }
    return found;
  }

  static void decode(Word* words, int64_t count) {
    int64_t i = 0;
    for (; i + N <= count; i += N)
      reflected(Pack<Word>::load(words + i) + Pack<Word>(kNans)).store(words + i);
    for (; i < count; ++i) words[i] = reflected(Word(Natural(words[i]) + kNans));
  }
};

template <typename Word, bool IsFloat>
struct KeyCode {
  using Words = Pack<int64_t>;
  static constexpr int N = Words::lanes;
  /// What takes a signed key to an unsigned one.
  static constexpr uint64_t kBias = uint64_t{1} << FloatCode<Word>::kSignBit;

  CX_INLINE static Words signed_keys(const std::byte* elements, int64_t i) {
    const Words bits(Pack<Word, N>::load(elements + i * sizeof(Word)));
    if constexpr (!IsFloat) return bits;
    const Words infinity(FloatCode<Word>::kMagnitude - FloatCode<Word>::kNans);
    const Words magnitude = bits & Words(FloatCode<Word>::kMagnitude);
    const Words negative = bits >> 63;
    return where(magnitude > infinity, infinity + Words(1),
                 (magnitude ^ negative) - negative);
  }

  static void survey(const std::byte* elements, int64_t count, uint64_t& least,
                     uint64_t& most) {
    Words low = signed_keys(elements, 0);
    Words high = low;
    for (int64_t i = N; i < count; i += N) {
      const Words keys = signed_keys(elements, i);
      low = smaller(low, keys);
      high = larger(high, keys);
    }
    for (int lane = 0; lane < N; ++lane) {
      if (low[lane] + kBias < least) least = low[lane] + kBias;
      if (high[lane] + kBias > most) most = high[lane] + kBias;
    }
  }

  static void pack(const std::byte* elements, int64_t* words, int64_t count,
                   uint64_t least, int shift, int position_bits, int64_t first) {
    using Naturals = Pack<uint64_t>;
    Naturals positions = lane_indices<uint64_t, N>() + Naturals(first);
    for (int64_t i = 0; i < count; i += N, positions += Naturals(N)) {
      const Naturals keys = to_bits(signed_keys(elements, i)) + Naturals(kBias - least);
      (keys >> shift << position_bits | positions).store(words + i);
    }
  }

  static constexpr KeyLoops kLoops{survey, pack};
};

template <typename Word, int Index>
consteval void add_networks(WordLoops<Word>& loops) {
  constexpr int kCount = WordLoops<Word>::kFewestInNetwork << Index;
  if constexpr (kCount <= kNetworkRows * kLanes<Word>) {
    constexpr int kSquare = 1 << __builtin_ctz(kCount) / 2;
    constexpr int N = kSquare < kLanes<Word> ? kSquare : kLanes<Word>;
    loops.networks[Index] = SortNetwork<Word, kCount / N, N>::sort;
    loops.few = kCount;
    add_networks<Word, Index + 1>(loops);
  }
}

template <typename Word>
consteval WordLoops<Word> loops_for() {
  WordLoops<Word> loops{0,
                        {},
                        sort_columns<Word>,
                        split<Word>,
                        is_sorted<Word>,
                        FloatCode<Word>::encode,
                        FloatCode<Word>::decode};
  add_networks<Word, 0>(loops);
  return loops;
}

}  // namespace

const SortLoops& sort_loops() {
  static constexpr SortLoops kLoops = {
      loops_for<int32_t>(),
      loops_for<int64_t>(),
      {KeyCode<int32_t, false>::kLoops, KeyCode<int64_t, false>::kLoops},
      {KeyCode<int32_t, true>::kLoops, KeyCode<int64_t, true>::kLoops}};
  return kLoops;
}

}  // namespace cx::cpu::CX_ISA
