#pragma once

namespace metal {

enum memory_order { memory_order_relaxed };

template <typename T>
struct atomic {
  static_assert(__sim::Same<T, int>::value || __sim::Same<T, uint>::value ||
                    __sim::Same<T, float>::value,
                "an atomic holds an int, a uint or a float");
  atomic() = default;
  atomic(const atomic&) = delete;
  atomic& operator=(const atomic&) = delete;
  T __value;
};

typedef atomic<int> atomic_int;
typedef atomic<uint> atomic_uint;
typedef atomic<float> atomic_float;

#define SIM_FETCH(name, T, space)                                                      \
  inline T atomic_fetch_##name##_explicit(volatile space atomic<T>* object, T operand, \
                                          memory_order) {                              \
    return __atomic_fetch_##name(&object->__value, operand, __ATOMIC_RELAXED);         \
  }

// One exchange in four fails for no reason, as a weak one may.
#define SIM_ATOMIC(T, space)                                                           \
  inline T atomic_load_explicit(const volatile space atomic<T>* object,                \
                                memory_order) {                                        \
    return as_type<T>(                                                                 \
        __atomic_load_n((const volatile space uint*)object, __ATOMIC_RELAXED));        \
  }                                                                                    \
  inline void atomic_store_explicit(volatile space atomic<T>* object, T value,         \
                                    memory_order) {                                    \
    __atomic_store_n((volatile space uint*)object, as_type<uint>(value),               \
                     __ATOMIC_RELAXED);                                                \
  }                                                                                    \
  inline T atomic_exchange_explicit(volatile space atomic<T>* object, T value,         \
                                    memory_order) {                                    \
    return as_type<T>(__atomic_exchange_n((volatile space uint*)object,                \
                                          as_type<uint>(value), __ATOMIC_RELAXED));    \
  }                                                                                    \
  inline bool atomic_compare_exchange_weak_explicit(volatile space atomic<T>* object,  \
                                                    thread T* expected, T desired,     \
                                                    memory_order, memory_order) {      \
    if (sim_hook_random() % 4 == 0) {                                                  \
      *expected = atomic_load_explicit(object, memory_order_relaxed);                  \
      return false;                                                                    \
    }                                                                                  \
    return __atomic_compare_exchange_n((volatile space uint*)object, (uint*)expected,  \
                                       as_type<uint>(desired), true, __ATOMIC_RELAXED, \
                                       __ATOMIC_RELAXED);                              \
  }                                                                                    \
  SIM_FETCH(add, T, space)                                                             \
  SIM_FETCH(sub, T, space)

#define SIM_ATOMIC_INTEGER(T, space) \
  SIM_ATOMIC(T, space)               \
  SIM_FETCH(and, T, space)           \
  SIM_FETCH(or, T, space)            \
  SIM_FETCH(xor, T, space)           \
  SIM_FETCH(min, T, space)           \
  SIM_FETCH(max, T, space)

SIM_ATOMIC_INTEGER(int, device)
SIM_ATOMIC_INTEGER(uint, device)
SIM_ATOMIC_INTEGER(int, threadgroup)
SIM_ATOMIC_INTEGER(uint, threadgroup)
SIM_ATOMIC(float, device)

}  // namespace metal
