#pragma once

// Relaxed atomics on elements of device memory, which Metal has only for 32-bit words.
//
// Each function takes the element's plain address. An element of 1, 2 or 4 bytes must
// start at a multiple of its size, and the buffer must hold all of the word around it.
// The rest of that word keeps its value, provided that whatever else writes it during
// the dispatch is atomic too. These functions return the element's earlier value.
//
// An element of 8 bytes can only be added to or subtracted from, a word at a time. Its
// value is right once the dispatch has ended, and no sooner, so nothing is returned.

#include "cxarray/backend/metal/kernels/types.h"

namespace cx {
namespace msl {
namespace atomics {

/// Keeps an operand out of deduction, so that it converts to the element's type.
template <typename T>
struct Identity {
  using Type = T;
};
template <typename T>
using Operand = typename Identity<T>::Type;

/// Where an element lies in its word.
struct Field {
  device metal::atomic_uint* word;
  uint shift;
  uint mask;
};

template <typename T>
Field field_of(device T* address) {
  static_assert(sizeof(T) == 1 || sizeof(T) == 2 || sizeof(T) == 4,
                "Metal has no atomics for elements wider than 32 bits");
  const uint skew = sizeof(T) == 4 ? 0u : uint(reinterpret_cast<ulong>(address)) & 3u;
  device uchar* word = reinterpret_cast<device uchar*>(address) - skew;
  return {reinterpret_cast<device metal::atomic_uint*>(word), 8 * skew,
          ~0u >> (32 - 8 * sizeof(T)) << (8 * skew)};
}

/// A word that is zero outside the field. `as_type` would refuse a bool or a struct.
template <typename T>
uint pack(T value, Field field) {
  const thread uchar* bytes = reinterpret_cast<const thread uchar*>(&value);
  uint bits = 0;
  for (uint i = 0; i < sizeof(T); ++i) bits |= uint(bytes[i]) << (8 * i);
  return bits << field.shift;
}

template <typename T>
T unpack(uint word, Field field) {
  T value;
  thread uchar* bytes = reinterpret_cast<thread uchar*>(&value);
  for (uint i = 0; i < sizeof(T); ++i) bytes[i] = uchar(word >> (field.shift + 8 * i));
  return value;
}

// Integers compute as uint, which wraps, and halves as float, so that they round once.

template <typename T>
uint widen(T x) {
  return uint(x);
}
inline float widen(float x) { return x; }
inline float widen(half x) { return float(x); }

template <typename T>
struct Add {
  T operand;
  T operator()(T x) const { return T(widen(x) + widen(operand)); }
};

template <typename T>
struct Add<Complex<T>> {
  Complex<T> operand;
  Complex<T> operator()(Complex<T> z) const {
    return {Add<T>{operand.re}(z.re), Add<T>{operand.im}(z.im)};
  }
};

template <typename T>
struct Multiply {
  T operand;
  T operator()(T x) const { return T(widen(x) * widen(operand)); }
};

template <typename T>
struct Multiply<Complex<T>> {
  Complex<T> operand;
  Complex<T> operator()(Complex<T> z) const {
    const float re = operand.re;
    const float im = operand.im;
    return {T(float(z.re) * re - float(z.im) * im),
            T(float(z.re) * im + float(z.im) * re)};
  }
};

template <typename T>
T negated(T x) {
  return T(-widen(x));
}

template <typename T>
Complex<T> negated(Complex<T> z) {
  return {negated(z.re), negated(z.im)};
}

template <typename T>
bool holds_nan(T x) {
  return x != x;
}

template <typename T>
bool holds_nan(Complex<T> z) {
  return holds_nan(z.re) || holds_nan(z.im);
}

template <typename T>
bool precedes(T a, T b) {
  return a < b;
}

template <typename T>
bool precedes(Complex<T> a, Complex<T> b) {
  return a.re < b.re || (a.re == b.re && a.im < b.im);
}

template <typename T, bool Greatest>
struct Extreme {
  T operand;
  T operator()(T x) const {
    const bool is_beaten = Greatest ? precedes(x, operand) : precedes(operand, x);
    return !holds_nan(x) && (is_beaten || holds_nan(operand)) ? operand : x;
  }
};

template <typename T>
struct Replace {
  T operand;
  T operator()(T) const { return operand; }
};

template <typename T>
device metal::atomic<T>* native(device T* address) {
  return reinterpret_cast<device metal::atomic<T>*>(address);
}

}  // namespace atomics

template <typename T>
T atomic_load(device T* address) {
  const atomics::Field field = atomics::field_of(address);
  return atomics::unpack<T>(
      metal::atomic_load_explicit(field.word, metal::memory_order_relaxed), field);
}

/// Replaces the element `x` by `function(x)`, which may be called many times.
template <typename T, typename Function>
T atomic_update(device T* address, Function function) {
  const atomics::Field field = atomics::field_of(address);
  uint seen = metal::atomic_load_explicit(field.word, metal::memory_order_relaxed);
  while (true) {
    const T earlier = atomics::unpack<T>(seen, field);
    const uint wanted =
        (seen & ~field.mask) | atomics::pack<T>(function(earlier), field);
    // Comparing bits, not values, lets the loop end when the element is NaN.
    if (wanted == seen || metal::atomic_compare_exchange_weak_explicit(
                              field.word, &seen, wanted, metal::memory_order_relaxed,
                              metal::memory_order_relaxed)) {
      return earlier;
    }
  }
}

template <typename T>
T atomic_store(device T* address, atomics::Operand<T> value) {
  if (sizeof(T) < 4) return atomic_update(address, atomics::Replace<T>{value});
  const atomics::Field field = atomics::field_of(address);
  return atomics::unpack<T>(
      metal::atomic_exchange_explicit(field.word, atomics::pack(value, field),
                                      metal::memory_order_relaxed),
      field);
}

template <typename T>
T atomic_add(device T* address, atomics::Operand<T> value) {
  return atomic_update(address, atomics::Add<T>{value});
}

template <typename T>
T atomic_multiply(device T* address, atomics::Operand<T> value) {
  return atomic_update(address, atomics::Multiply<T>{value});
}

/// As in NumPy, a NaN wins, and complex numbers are ordered by their real parts first.
template <typename T>
T atomic_min(device T* address, atomics::Operand<T> value) {
  return atomic_update(address, atomics::Extreme<T, false>{value});
}

template <typename T>
T atomic_max(device T* address, atomics::Operand<T> value) {
  return atomic_update(address, atomics::Extreme<T, true>{value});
}

// No bit affects another here, so a narrow element needs no loop.

template <typename T>
T atomic_and(device T* address, atomics::Operand<T> value) {
  const atomics::Field field = atomics::field_of(address);
  const uint bits = atomics::pack(value, field) | ~field.mask;
  return atomics::unpack<T>(
      metal::atomic_fetch_and_explicit(field.word, bits, metal::memory_order_relaxed),
      field);
}

template <typename T>
T atomic_or(device T* address, atomics::Operand<T> value) {
  const atomics::Field field = atomics::field_of(address);
  const uint bits = atomics::pack(value, field);
  return atomics::unpack<T>(
      metal::atomic_fetch_or_explicit(field.word, bits, metal::memory_order_relaxed),
      field);
}

template <typename T>
T atomic_xor(device T* address, atomics::Operand<T> value) {
  const atomics::Field field = atomics::field_of(address);
  const uint bits = atomics::pack(value, field);
  return atomics::unpack<T>(
      metal::atomic_fetch_xor_explicit(field.word, bits, metal::memory_order_relaxed),
      field);
}

#define CX_NATIVE_ATOMIC(name, T)                                                 \
  inline T atomic_##name(device T* address, T value) {                            \
    return metal::atomic_fetch_##name##_explicit(atomics::native(address), value, \
                                                 metal::memory_order_relaxed);    \
  }
CX_NATIVE_ATOMIC(add, int)
CX_NATIVE_ATOMIC(add, uint)
CX_NATIVE_ATOMIC(add, float)
CX_NATIVE_ATOMIC(min, int)
CX_NATIVE_ATOMIC(min, uint)
CX_NATIVE_ATOMIC(max, int)
CX_NATIVE_ATOMIC(max, uint)
#undef CX_NATIVE_ATOMIC

inline void atomic_add(device Complex<float>* address, Complex<float> value) {
  device float* parts = reinterpret_cast<device float*>(address);
  atomic_add(parts, value.re);
  atomic_add(parts + 1, value.im);
}

/// Exactly one addition sees each overflow of the low word, and carries it.
inline void atomic_add(device ulong* address, ulong value) {
  device uint* words = reinterpret_cast<device uint*>(address);
  const uint low = uint(value);
  const uint carry = atomic_add(words, low) + low < low ? 1u : 0u;
  const uint high = uint(value >> 32) + carry;
  if (high != 0) atomic_add(words + 1, high);
}

inline void atomic_add(device long* address, long value) {
  atomic_add(reinterpret_cast<device ulong*>(address), ulong(value));
}

template <typename T>
T atomic_subtract(device T* address, atomics::Operand<T> value) {
  return atomic_add(address, atomics::negated(value));
}

inline void atomic_subtract(device Complex<float>* address, Complex<float> value) {
  atomic_add(address, atomics::negated(value));
}

inline void atomic_subtract(device ulong* address, ulong value) {
  atomic_add(address, 0ul - value);
}

inline void atomic_subtract(device long* address, long value) {
  atomic_subtract(reinterpret_cast<device ulong*>(address), ulong(value));
}

}  // namespace msl
}  // namespace cx
