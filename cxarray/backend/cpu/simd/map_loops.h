#pragma once

// The shapes of a MapLoop. Each gives an element the bits that its body does.

#include "cxarray/backend/cpu/simd/port.h"
#include "cxarray/backend/cpu/simd/wide.h"

namespace cx::cpu::CX_ISA {

/// The lanes of one step: two registers, if a plane's padding has room for them.
template <Type... Ts>
inline constexpr int kStepLanes =
    kLanesFor<Ts...> * (CX_HAS_FMA && 2 * kRegisterBytes <= kVectorBytes ? 2 : 1);

/// Applies `Body::apply` to N elements at a time.
template <typename Body, int N, Type Result, Type... Operands>
struct Map {
  static void loop(const Plane* planes, const uint16_t* slots, size_t count) {
    // Braces take the slots from left to right.
    Map{count, {planes, slots}, Port<Operands, N>(planes, slots)...};
  }

  CX_INLINE Map(size_t count, Port<Result, N> result, Port<Operands, N>... operands) {
    for (size_t i = 0; i < count; i += N) {
      result.store(i, Body::apply(operands.take()...));
    }
  }
};

/// Takes two steps at once, for a body that is one long chain.
template <typename Body, int N, Type Result, Type... Operands>
struct PairedMap {
  static void loop(const Plane* planes, const uint16_t* slots, size_t count) {
    PairedMap{count, {planes, slots}, Port<Operands, N>(planes, slots)...};
  }

  CX_INLINE PairedMap(size_t count, Port<Result, N> result,
                      Port<Operands, N>... operands) {
    for (size_t i = 0; i < count; i += 2 * N) {
      const size_t next = i + N < count ? i + N : i;  // An odd step pairs with itself.
      const auto both = Body::apply(join(operands.load(i), operands.load(next))...);
      result.store(i, half_of<0>(both));
      result.store(next, half_of<1>(both));
    }
  }
};

/// Runs a `Stage` of the body over some steps, and then the rest over what that gave.
/// Two short chains overlap better than a long one.
template <typename Stage, typename Body, int N, Type Result, Type Operand>
class StagedMap {
 public:
  static void loop(const Plane* planes, const uint16_t* slots, size_t count) {
    const Port<Result, N> result(planes, slots);
    const Port<Operand, N> operand(planes, slots);
    Midway midway[kSteps];
    for (size_t first = 0; first < count; first += kSteps * N) {
      const size_t end = count - first < kSteps * N ? count : first + kSteps * N;
      Midway* next = midway;
      size_t i = first;
      for (; i < end && Stage::suits(operand.load(i)); i += N) {
        *next++ = Stage::quick(operand.load(i));
      }
      if (!CX_LIKELY(i >= end)) stage_any(operand, i, end, next);
      next = midway;
      for (i = first; i < end; i += N) result.store(i, Body::apply(*next++));
    }
  }

 private:
  using Midway = decltype(Stage::quick(typename Port<Operand, N>::Value()));
  static constexpr size_t kSteps = 16;

  /// A call in the quick loop, even one never made, would cost it its registers.
  CX_COLD static void stage_any(Port<Operand, N> operand, size_t i, size_t end,
                                Midway* next) {
    for (; i < end; i += N) *next++ = Stage::general(operand.load(i));
  }
};

}  // namespace cx::cpu::CX_ISA
