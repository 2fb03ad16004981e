#pragma once

// What MSL has without any include, in terms of C++ for OpenCL.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// OpenCL copies a struct through a generic reference, which cannot reach its own
// __constant. So `constant` is __global, and `device` a space that OpenCL has no name
// for. Nor does a __private reference bind to a temporary, so `thread` is generic, and
// the checker refuses conversions to it in the IR.
#define device __attribute__((address_space(7)))
#define constant const __global
#define threadgroup __local
#define thread

// OpenCL has types of its own by these names.
#define atomic_int atomic_int_in_msl
#define atomic_uint atomic_uint_in_msl
#define atomic_float atomic_float_in_msl

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef uchar uint8_t;
typedef ushort uint16_t;
typedef uint uint32_t;
typedef ulong uint64_t;
typedef ulong size_t;
typedef long ptrdiff_t;

namespace __sim {

template <typename A, typename B>
struct Same {
  enum { value = false };
};
template <typename A>
struct Same<A, A> {
  enum { value = true };
};

template <bool Condition, typename T = void>
struct Enable {};
template <typename T>
struct Enable<true, T> {
  using type = T;
};

/// Keeps a parameter out of template argument deduction.
template <typename T>
using Given = typename Enable<true, T>::type;

/// Only for decltype: the type of a copy has no address space.
template <typename T>
T copy(T value);

#define SIM_COPY(...) static_cast<decltype(::__sim::copy(__VA_ARGS__))>(__VA_ARGS__)

/// OpenCL puts __private into the declared type of a local variable.
template <typename T>
struct Declared {
  using type = T;
};
template <typename T>
struct Declared<__private T> {
  using type = T;
};
template <typename T>
using AsDeclared = typename Declared<T>::type;

}  // namespace __sim

#include "vectors.h"

template <typename To, typename From>
To as_type(From value) {
  static_assert(sizeof(To) == sizeof(From), "as_type needs types of the same size");
  static_assert(__sim::Lanes<To>::count > 0 && __sim::Lanes<From>::count > 0,
                "as_type takes only scalars and vectors");
  return __builtin_bit_cast(To, value);
}

#include "entry.h"
