#pragma once

// Conversion between float and IEEE binary16, which is held as its bits.

#include "cxarray/backend/cpu/simd/floating.h"

namespace cx::cpu::CX_ISA {

template <int N>
CX_INLINE Pack<float, N> decode_float16(Pack<uint16_t, N> bits) {
#if CX_VECTOR_BYTES > 16
  const auto source = native::to_register<long long>(bits.vector);
  CX_RETURN_X86(4 * N, (native::out<float, N>), cvtph_ps, source)
#else
  using R = Pack<float, N>;
  using Word = Pack<uint32_t, N>;
  const Word word(bits);
  const Word size = word & Word(0x7fff);
  const Word rebias = where(size >= Word(0x7c00), Word(255 - 31), Word(127 - 15));
  const R normal = bit_cast<float>((size << 13) + (rebias << 23));
  const R subnormal = R(bit_cast<int32_t>(size)) * R(0x1p-24f);
  return flip_sign(where(size < Word(0x400), subnormal, normal),
                   bit_cast<float>(word << 16));
#endif
}

/// Rounds to nearest, ties to even.
template <int N>
CX_INLINE Pack<uint16_t, N> encode_float16(Pack<float, N> x) {
#if CX_VECTOR_BYTES > 16
  CX_RETURN_X86(4 * N, (native::out<uint16_t, N>), cvtps_ph, native::in(x),
                _MM_FROUND_TO_NEAREST_INT)
#else
  using R = Pack<float, N>;
  using Word = Pack<uint32_t, N>;
  const R size = smaller(abs(x), R(65536.0f));  // This encodes as infinity.
  const Word bits = to_bits(size);
  const Word carried = bits + Word(0xfff) + ((bits >> 13) & Word(1));
  const Word normal = (carried >> 13) - Word((127 - 15) << 10);
  // Floats near 0.5 are spaced as binary16 subnormals are.
  const Word subnormal = to_bits(size + R(0.5f)) - to_bits(R(0.5f));
  const Word nan = Word(0x7e00) | ((bits >> 13) & Word(0x3ff));
  const Word result = where(x != x, nan, where(size < R(0x1p-14f), subnormal, normal));
  return Pack<uint16_t, N>(result | ((to_bits(x) >> 16) & Word(0x8000)));
#endif
}

}  // namespace cx::cpu::CX_ISA
