#pragma once

// Integer division by a uniform operand, as a multiplication. See Granlund and
// Montgomery, "Division by invariant integers using multiplication" (1994).

#include "cxarray/backend/cpu/simd/port.h"
#include "cxarray/backend/cpu/simd/wide.h"
#include "cxarray/scalar/integer.h"

namespace cx::cpu::CX_ISA {

/// The upper half of each product, for unsigned lanes of 16 or 32 bits.
template <Integral U>
CX_INLINE Pack<U> high_product(Pack<U> x, U factor) {
  using Long = Unsigned<2 * sizeof(U)>;
  constexpr int kWidth = 8 * sizeof(U);
#ifdef __SSE2__
  const auto y = native::to_register<long long>(Pack<U>(factor).vector);
  if constexpr (kWidth == 16) {
    const auto lanes = native::to_register<long long>(x.vector);
    CX_RETURN_X86(sizeof(x), (native::out<U, kLanes<U>>), mulhi_epu16, lanes, y)
  } else {
    const auto of_even_lanes = [&](Pack<Long> pairs) CX_INLINE_LAMBDA {
      const auto lanes = native::to_register<long long>(pairs.vector);
      CX_RETURN_X86(sizeof(x), (native::out<Long, kLanes<Long>>), mul_epu32, lanes, y)
    };
    const Pack<Long> even = of_even_lanes(regroup<Long>(x));
    const Pack<Long> odd = of_even_lanes(regroup<Long>(x) >> kWidth);
    return regroup<U>((even >> kWidth) | (odd & ~Pack<Long>(U(-1))));
  }
#else
  using Products = Pack<Long, kLanes<U>>;
  return Pack<U>(Products(x) * Products(factor) >> kWidth);
#endif
}

/// Divides unsigned lanes by a number of at least 2.
template <Integral U>
class Divisor {
 public:
  CX_INLINE explicit Divisor(U divisor)
      : shift_(31 - __builtin_clz(divisor - 1)),
        factor_((((uint64_t{2} << shift_) - divisor) << 8 * sizeof(U)) / divisor + 1) {}

  CX_INLINE Pack<U> divide(Pack<U> x) const {
    const Pack<U> part = high_product(x, factor_);
    return (((x - part) >> 1) + part) >> shift_;
  }

 private:
  int shift_;
  U factor_;  ///< Without its leading bit.
};

template <>
class Divisor<uint8_t> {
 public:
  CX_INLINE explicit Divisor(uint8_t divisor) : factor_(0xffff / divisor + 1) {}

  CX_INLINE Pack<uint8_t> divide(Pack<uint8_t> x) const {
    const Pack<uint16_t> pairs = regroup<uint16_t>(x);
    const Pack<uint16_t> even = high_product(pairs & Pack<uint16_t>(0xff), factor_);
    return regroup<uint8_t>(even | high_product(pairs >> 8, factor_) << 8);
  }

 private:
  uint16_t factor_;
};

/// The MapLoop of `floor_divide` or `remainder` for integers of up to 32 bits. It
/// leaves any divisor but a uniform one of at least 2 to the `General` loop.
template <bool IsRemainder, Type T, MapLoop General>
void divide_by_uniform(const Plane* planes, const uint16_t* slots, size_t count) {
  using Element = ElementOf<T>;
  using R = Pack<Element>;
  const Plane second = planes[slots[2]];
  if (second.mask == kVarying) return General(planes, slots, count);
  const R b = R::load(second.data);
  if (b[0] < 2) return General(planes, slots, count);

  const Divisor<Unsigned<sizeof(Element)>> divisor(b[0]);
  const Port<T, R::lanes> result(planes, slots);
  Port<T, R::lanes> first(planes, slots);
  for (size_t i = 0; i < count; i += R::lanes) {
    const R a = first.take();
    // The floor of a negative quotient is ~(~a / b).
    const R flip = where(scalar::is_negative(a), R(-1), R(0));
    const R floored = bit_cast<Element>(divisor.divide(to_bits(a ^ flip))) ^ flip;
    result.store(i, IsRemainder ? a - floored * b : floored);
  }
}

}  // namespace cx::cpu::CX_ISA
