#pragma once

// How a loop reads and writes planes, as the values that scalar bodies take.

#include "cxarray/backend/cpu/loops.h"
#include "cxarray/backend/cpu/simd/pack.h"

namespace cx::cpu::CX_ISA {

/// The C++ type of the elements in a machine type's planes.
template <Type T, size_t Bytes = size_of(real_of(T))>
using ElementOf = std::conditional_t<
    is_inexact(T), std::conditional_t<Bytes == 4, float, double>,
    std::conditional_t<is_signed(T), Signed<Bytes>, Unsigned<Bytes>>>;

/// The most lanes that fit a register for each of some types.
template <Type... Ts>
inline constexpr int kLanesFor = [] {
  int lanes = kRegisterBytes;
  ((lanes = kLanes<ElementOf<Ts>> < lanes ? kLanes<ElementOf<Ts>> : lanes), ...);
  return lanes;
}();

/// The planes of one operand or result, accessed N elements at a time.
///
/// It holds copies of them, because a store through a byte pointer could change the
/// originals, and the compiler would load those again for each vector.
template <Type T, int N>
class Port {
 public:
  using Element = ElementOf<T>;
  using Part = Pack<Element, N>;
  using Value = std::conditional_t<
      T == Type::boolean, Mask<uint8_t, N>,
      std::conditional_t<is_complex(T), scalar::Complex<Part>, Part>>;

  /// Takes the next one or two slots.
  CX_INLINE Port(const Plane* planes, const uint16_t*& slots)
      : first_(planes[*slots++]), second_(kIsComplex ? planes[*slots++] : first_) {}

  CX_INLINE Value load(size_t index) const {
    const size_t offset = index * sizeof(Element);
    return load_at(offset & first_.mask, offset & second_.mask);
  }

  /// The same as `load` for planes that are not uniform.
  CX_INLINE Value load_varying(size_t index) const {
    return load_at(index * sizeof(Element), index * sizeof(Element));
  }

  /// Loads the first N elements, and moves the port past them.
  CX_INLINE Value take() {
    const Value value = load_at(0, 0);
    first_.data += sizeof(Part) & first_.mask;
    second_.data += sizeof(Part) & second_.mask;
    return value;
  }

  CX_INLINE void store(size_t index, auto value) const {
    const size_t offset = index * sizeof(Element);
    if constexpr (T == Type::boolean) {
      to_bytes(value).store(first_.data + offset);
    } else if constexpr (kIsComplex) {
      Value(value).re.store(first_.data + offset);
      Value(value).im.store(second_.data + offset);
    } else {
      static_assert(std::is_same_v<decltype(value), Value>,
                    "the row names another type");
      value.store(first_.data + offset);
    }
  }

  CX_INLINE void store_first_lane(size_t index, Value value) const {
    if constexpr (T == Type::boolean) {
      store_element(first_, index, to_bytes(value)[0]);
    } else if constexpr (kIsComplex) {
      store_element(first_, index, value.re[0]);
      store_element(second_, index, value.im[0]);
    } else {
      store_element(first_, index, value[0]);
    }
  }

 private:
  static constexpr bool kIsComplex = is_complex(T);

  CX_INLINE Value load_at(size_t first, size_t second) const {
    const Part part = Part::load(first_.data + first);
    if constexpr (T == Type::boolean) {
      return to_mask(part);
    } else if constexpr (kIsComplex) {
      return {in_registers(part), in_registers(Part::load(second_.data + second))};
    } else {
      return part;
    }
  }

  CX_INLINE static void store_element(Plane plane, size_t index, Element element) {
    __builtin_memcpy(plane.data + index * sizeof(Element), &element, sizeof(Element));
  }

  Plane first_;
  Plane second_;
};

}  // namespace cx::cpu::CX_ISA
