#pragma once

// A register of complex numbers, as the FFT holds them.

#include "cxarray/backend/cpu/fft/loops.h"
#include "cxarray/backend/cpu/simd/floating.h"
#include "cxarray/backend/cpu/simd/shuffles.h"

namespace cx::cpu::CX_ISA::fft {

template <typename T>
struct Term {
  Pack<T> re;
  Pack<T> im;

  /// Repeats root k of a table.
  CX_INLINE static Term root(const std::byte* table, int64_t k) {
    const T* words = reinterpret_cast<const T*>(table) + 2 * k;
    return {Pack<T>(words[0]), Pack<T>(words[1])};
  }

  CX_INLINE Term operator+(Term b) const { return {re + b.re, im + b.im}; }
  CX_INLINE Term operator-(Term b) const { return {re - b.re, im - b.im}; }
  CX_INLINE Term operator*(Pack<T> b) const { return {re * b, im * b}; }
  CX_INLINE Term operator*(Term b) const {
    return {mul_add(re, b.re, -(im * b.im)), mul_add(re, b.im, im * b.re)};
  }
  CX_INLINE Term plus_i(Term b) const { return {re - b.im, im + b.re}; }
  CX_INLINE Term minus_i(Term b) const { return {re + b.im, im - b.re}; }
  CX_INLINE Term plus_product(Term a, Pack<T> b) const {
    return {mul_add(a.re, b, re), mul_add(a.im, b, im)};
  }
  CX_INLINE Term swapped_if(bool swap) const {
    return {Pack<T>(swap ? im.vector : re.vector),
            Pack<T>(swap ? re.vector : im.vector)};
  }
};

// By the register, since GCC may copy a whole Term in smaller pieces.
template <typename T>
CX_INLINE Term<T> get(const Term<T>* from) {
  return {Pack<T>(from->re.vector), Pack<T>(from->im.vector)};
}

template <typename T>
CX_INLINE void put(Term<T>* to, Term<T> term) {
  to->re.vector = term.re.vector;
  to->im.vector = term.im.vector;
}

template <typename T>
CX_INLINE Term<T>* terms(std::byte* group) {
  return reinterpret_cast<Term<T>*>(group);
}

template <typename T>
CX_INLINE const Term<T>* terms(const std::byte* group) {
  return reinterpret_cast<const Term<T>*>(group);
}

template <typename T>
CX_INLINE bool is_dense(const FftLine& line) {
  return line.step == 2 * sizeof(T) && line.part == sizeof(T);
}

template <typename T>
CX_INLINE constexpr int item_in(int lane, int lanes = kLanes<T>) {
  return fft_item_in(lane, lanes, sizeof(T));
}

/// Inverts `item_in`.
template <typename T>
CX_INLINE constexpr int lane_of(int item, int lanes = kLanes<T>) {
  constexpr int kPairs = 8 / sizeof(T);
  const int half = lanes / 2;
  return item % half / kPairs * 2 * kPairs + item / half * kPairs + item % kPairs;
}

/// Where `Width` is less than 16 bytes, it interleaves within each 16, as x86 does in
/// one instruction. Otherwise it exchanges blocks of `Width` lanes.
template <int Width, int Within, int Half>
constexpr int exchanged(int lane, int lanes) {
  if (Width >= Within)
    return lane & Width ? lanes + lane - Width + Half * Width : lane + Half * Width;
  return zipped<Within, Half>(lane, lanes);
}

template <typename T, int Width = kLanes<T> / 2>
CX_INLINE void transpose(Pack<T> (&rows)[kLanes<T>]) {
  constexpr int kWithin = 16 / sizeof(T);
  CX_UNROLL for (int i = 0; i < kLanes<T>; ++i) {
    if (i & Width) continue;
    const Pack<T> a = rows[i];
    const Pack<T> b = rows[i + Width];
    rows[i] = shuffle<exchanged<Width, kWithin, 0>>(a, b);
    rows[i + Width] = shuffle<exchanged<Width, kWithin, 1>>(a, b);
  }
  if constexpr (Width > 1) transpose<T, Width / 2>(rows);
}

/// From neighbouring complex numbers in memory.
template <typename T>
CX_INLINE Term<T> load_pairs(const std::byte* from) {
  constexpr int kWithin = 16 / sizeof(T);
  const auto a = Pack<T>::load(from);
  const auto b = Pack<T>::load(from + kRegisterBytes);
  return {shuffle<every_other<kWithin, 0>>(a, b),
          shuffle<every_other<kWithin, 1>>(a, b)};
}

template <typename T>
CX_INLINE void store_pairs(std::byte* to, Term<T> term) {
  constexpr int kWithin = 16 / sizeof(T);
  shuffle<zipped<kWithin, 0>>(term.re, term.im).store(to);
  shuffle<zipped<kWithin, 1>>(term.re, term.im).store(to + kRegisterBytes);
}

}  // namespace cx::cpu::CX_ISA::fft
