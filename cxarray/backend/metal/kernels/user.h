#pragma once

// All that a user's kernel is given. docs/custom-kernels.md says which names are
// public: those directly in `cx`.

#include "cxarray/backend/metal/kernels/atomics.h"
#include "cxarray/backend/metal/kernels/user/launch.h"
#include "cxarray/backend/metal/kernels/user/maths.h"

namespace cx {

#define CX_ATOMIC(name)                                       \
  template <typename T>                                       \
  T name(device T* address, msl::atomics::Operand<T> value) { \
    return msl::name(address, value);                         \
  }
// clang-format off
CX_ATOMIC(atomic_store)
CX_ATOMIC(atomic_add)
CX_ATOMIC(atomic_multiply)
CX_ATOMIC(atomic_min)
CX_ATOMIC(atomic_max)
CX_ATOMIC(atomic_and)
CX_ATOMIC(atomic_or)
CX_ATOMIC(atomic_xor)
// clang-format on
#undef CX_ATOMIC

template <typename T>
T atomic_load(device T* address) {
  return msl::atomic_load(address);
}

inline void atomic_add(device long* address, long value) {
  msl::atomic_add(address, value);
}

inline void atomic_add(device ulong* address, ulong value) {
  msl::atomic_add(address, value);
}

inline void atomic_add(device complex64* address, complex64 value) {
  msl::atomic_add(reinterpret_cast<device msl::Complex<float>*>(address),
                  user::exact(value));
}

/// Metal's own function takes no 64-bit integer and no struct.
template <typename T>
T shuffle_down(T x, ushort delta) {
  return T(user::result(
      msl::to_number(msl::shuffle_down(msl::to_stored(user::exact(x)), delta))));
}

inline bool shuffle_down(bool x, ushort delta) { return msl::shuffle_down(x, delta); }

}  // namespace cx
