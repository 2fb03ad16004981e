#pragma once

// Loads and stores of the first bytes of a vector, which touch no others.

#include "cxarray/backend/cpu/simd/lanes.h"

namespace cx::cpu::CX_ISA {

/// Stands in for a Prefix that is known to select everything.
struct Whole {
  template <typename P>
  CX_INLINE static P load(const std::byte* source) {
    return P::load(source);
  }
  template <typename P>
  CX_INLINE static void store(std::byte* target, P value) {
    value.store(target);
  }
};

#if CX_VECTOR_BYTES == 64

/// Selects the first `bytes`, from none to all, of a vector of 32 or 64.
class Prefix {
 public:
  CX_INLINE explicit Prefix(int64_t bytes) : mask_(_bzhi_u64(~uint64_t{0}, bytes)) {}

  /// The other lanes are zero.
  template <typename P>
  CX_INLINE P load(const std::byte* source) const {
    using Vector = typename P::Vector;
    if constexpr (sizeof(P) == 64) {
      return P(Vector(_mm512_maskz_loadu_epi8(mask_, source)));
    } else {
      return P(Vector(_mm256_maskz_loadu_epi8(__mmask32(mask_), source)));
    }
  }

  template <typename P>
  CX_INLINE void store(std::byte* target, P value) const {
    if constexpr (sizeof(P) == 64) {
      _mm512_mask_storeu_epi8(target, mask_, __m512i(value.vector));
    } else {
      _mm256_mask_storeu_epi8(target, __mmask32(mask_), __m256i(value.vector));
    }
  }

 private:
  __mmask64 mask_;
};

#else

/// Selects the first `bytes`, from none to all, of a vector of 16 or 32. They make
/// whole lanes. Its branches go the same way each time, and so cost little.
class Prefix {
 public:
  CX_INLINE explicit Prefix(int64_t bytes) : bytes_(bytes) {}

  /// The other lanes are zero.
  template <typename P>
  CX_INLINE P load(const std::byte* source) const {
    using Vector = typename P::Vector;
    constexpr int kLane = sizeof(typename P::Element);
#if CX_VECTOR_BYTES == 32
    // AVX2 has masked stores too, but they are slow on AMD's processors.
    if constexpr (kLane >= 4) {
      constexpr int kWords = sizeof(P) / 4;
      const auto mask = 4 * lane_indices<int32_t, kWords>().vector < int32_t(bytes_);
      CX_RETURN_X86(sizeof(P), (P)(Vector), maskload_epi32,
                    reinterpret_cast<const int*>(source),
                    native::to_register<long long>(mask))
    }
#endif
    if (bytes_ == sizeof(P)) return P::load(source);
    if constexpr (sizeof(P) == 16) {
      return P(Vector(load_short<kLane>(source, bytes_)));
    } else {
      const bool is_long = bytes_ >= 16;
      const Words rest = load_short<kLane>(source + (bytes_ & 16), bytes_ & 15);
      const Words low = is_long ? Pack<uint64_t, 2>::load(source).vector : rest;
      const Words high = is_long ? rest : Words{};
      return P(Vector(__builtin_shufflevector(low, high, 0, 1, 2, 3)));
    }
  }

  template <typename P>
  CX_INLINE void store(std::byte* target, P value) const {
    constexpr int kLane = sizeof(typename P::Element);
    if (bytes_ == sizeof(P)) return value.store(target);
    if constexpr (sizeof(P) == 16) {
      store_short<kLane>(target, Words(value.vector), bytes_);
    } else {
      const auto words = native::Vector<uint64_t, 4>(value.vector);
      Words rest = __builtin_shufflevector(words, words, 0, 1);
      if (bytes_ >= 16) {
        Pack<uint64_t, 2>(rest).store(target);
        rest = __builtin_shufflevector(words, words, 2, 3);
      }
      store_short<kLane>(target + (bytes_ & 16), rest, bytes_ & 15);
    }
  }

 private:
  using Words = native::Vector<uint64_t, 2>;

  /// Fewer than `2 * Piece` bytes, as a little-endian number.
  template <int Lane, int Piece>
  CX_INLINE static uint64_t load_word(const std::byte* source, int64_t bytes) {
    if constexpr (Piece < Lane) {
      return 0;
    } else {
      const uint64_t rest = load_word<Lane, Piece / 2>(source + (bytes & Piece), bytes);
      if (!(bytes & Piece)) return rest;
      Unsigned<Piece> piece;
      __builtin_memcpy(&piece, source, Piece);
      return piece | rest << 8 * Piece;
    }
  }

  template <int Lane, int Piece>
  CX_INLINE static void store_word(std::byte* target, uint64_t word, int64_t bytes) {
    if constexpr (Piece >= Lane) {
      if (bytes & Piece) {
        __builtin_memcpy(target, &word, Piece);
        word >>= 8 * Piece;
      }
      store_word<Lane, Piece / 2>(target + (bytes & Piece), word, bytes);
    }
  }

  /// Fewer than 16 bytes.
  template <int Lane>
  CX_INLINE static Words load_short(const std::byte* source, int64_t bytes) {
    const uint64_t rest = load_word<Lane, 4>(source + (bytes & 8), bytes);
    if (!(bytes & 8)) return Words{rest, 0};
    uint64_t first;
    __builtin_memcpy(&first, source, sizeof first);
    return Words{first, rest};
  }

  template <int Lane>
  CX_INLINE static void store_short(std::byte* target, Words words, int64_t bytes) {
    uint64_t word = words[0];
    if (bytes & 8) {
      __builtin_memcpy(target, &word, sizeof word);
      word = words[1];
    }
    store_word<Lane, 4>(target + (bytes & 8), word, bytes);
  }

  int64_t bytes_;
};

#endif

}  // namespace cx::cpu::CX_ISA
