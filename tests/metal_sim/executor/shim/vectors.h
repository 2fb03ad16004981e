#pragma once

// Vectors, as structs: OpenCL's own have no constructors, and compare to integers.
// They have no swizzles, and no subscripts while in device memory.

namespace __sim {

template <typename T, int N, bool Packed = false>
struct Vector;

/// `count` is 0 for what is neither a scalar nor a vector.
template <typename T>
struct Lanes {
  enum { count = __is_arithmetic(T) };
};
template <typename T, int N, bool Packed>
struct Lanes<Vector<T, N, Packed>> {
  enum { count = N };
};

#define SIM_SUBSCRIPT(space)                           \
  space T& operator[](int i) space { return (&x)[i]; } \
  T operator[](int i) const space { return (&x)[i]; }

#define SIM_VECTOR_MEMBERS(N)                          \
  Vector() = default;                                  \
  template <typename U, bool P>                        \
  explicit Vector(Vector<U, N, P> other) {             \
    for (int i = 0; i < N; ++i) (&x)[i] = T(other[i]); \
  }                                                    \
  Vector(Vector<T, N, !Packed> other) {                \
    for (int i = 0; i < N; ++i) (&x)[i] = other[i];    \
  }                                                    \
  SIM_SUBSCRIPT(thread)                                \
  SIM_SUBSCRIPT(threadgroup)                           \
  T operator[](int i) constant { return (&x)[i]; }

template <typename T, bool Packed>
struct alignas(sizeof(T) * (Packed ? 1 : 2)) Vector<T, 2, Packed> {
  T x, y;
  constexpr Vector(T all) : x(all), y(all) {}
  constexpr Vector(T x, T y) : x(x), y(y) {}
  SIM_VECTOR_MEMBERS(2)
};

template <typename T, bool Packed>
struct alignas(sizeof(T) * (Packed ? 1 : 4)) Vector<T, 3, Packed> {
  T x, y, z;
  constexpr Vector(T all) : x(all), y(all), z(all) {}
  constexpr Vector(T x, T y, T z) : x(x), y(y), z(z) {}
  constexpr Vector(Vector<T, 2> xy, T z) : x(xy.x), y(xy.y), z(z) {}
  SIM_VECTOR_MEMBERS(3)
};

template <typename T, bool Packed>
struct alignas(sizeof(T) * (Packed ? 1 : 4)) Vector<T, 4, Packed> {
  T x, y, z, w;
  constexpr Vector(T all) : x(all), y(all), z(all), w(all) {}
  constexpr Vector(T x, T y, T z, T w) : x(x), y(y), z(z), w(w) {}
  constexpr Vector(Vector<T, 2> xy, Vector<T, 2> zw)
      : x(xy.x), y(xy.y), z(zw.x), w(zw.y) {}
  SIM_VECTOR_MEMBERS(4)
};

#define SIM_BINARY(op, Result)                                          \
  template <typename T, int N, bool P, bool Q>                          \
  Vector<Result, N> operator op(Vector<T, N, P> a, Vector<T, N, Q> b) { \
    Vector<Result, N> result;                                           \
    for (int i = 0; i < N; ++i) result[i] = a[i] op b[i];               \
    return result;                                                      \
  }                                                                     \
  template <typename T, int N, bool P>                                  \
  Vector<Result, N> operator op(Vector<T, N, P> a, Given<T> b) {        \
    return a op Vector<T, N>(b);                                        \
  }                                                                     \
  template <typename T, int N, bool P>                                  \
  Vector<Result, N> operator op(Given<T> a, Vector<T, N, P> b) {        \
    return Vector<T, N>(a) op b;                                        \
  }

#define SIM_ASSIGNMENT(op, assign, space)                                 \
  template <typename T, int N, bool P, typename U>                        \
  space Vector<T, N, P>& operator assign(space Vector<T, N, P>& a, U b) { \
    a = a op b;                                                           \
    return a;                                                             \
  }

#define SIM_ARITHMETIC(op, assign)   \
  SIM_BINARY(op, T)                  \
  SIM_ASSIGNMENT(op, assign, thread) \
  SIM_ASSIGNMENT(op, assign, device) \
  SIM_ASSIGNMENT(op, assign, threadgroup)

#define SIM_UNARY(op, Result)                        \
  template <typename T, int N, bool P>               \
  Vector<Result, N> operator op(Vector<T, N, P> a) { \
    Vector<Result, N> result;                        \
    for (int i = 0; i < N; ++i) result[i] = op a[i]; \
    return result;                                   \
  }

// clang-format off
SIM_ARITHMETIC(+, +=) SIM_ARITHMETIC(-, -=) SIM_ARITHMETIC(*, *=) SIM_ARITHMETIC(/, /=)
SIM_ARITHMETIC(%, %=) SIM_ARITHMETIC(&, &=) SIM_ARITHMETIC(|, |=) SIM_ARITHMETIC(^, ^=)
SIM_ARITHMETIC(<<, <<=) SIM_ARITHMETIC(>>, >>=)
SIM_BINARY(==, bool) SIM_BINARY(!=, bool) SIM_BINARY(<, bool) SIM_BINARY(<=, bool)
SIM_BINARY(>, bool) SIM_BINARY(>=, bool) SIM_BINARY(&&, bool) SIM_BINARY(||, bool)
SIM_UNARY(-, T) SIM_UNARY(~, T) SIM_UNARY(!, bool)
// clang-format on

}  // namespace __sim

#define SIM_VECTORS(T)                             \
  typedef __sim::Vector<T, 2> T##2;                \
  typedef __sim::Vector<T, 3> T##3;                \
  typedef __sim::Vector<T, 4> T##4;                \
  typedef __sim::Vector<T, 2, true> packed_##T##2; \
  typedef __sim::Vector<T, 3, true> packed_##T##3; \
  typedef __sim::Vector<T, 4, true> packed_##T##4;

SIM_VECTORS(bool)
SIM_VECTORS(char)
SIM_VECTORS(uchar)
SIM_VECTORS(short)
SIM_VECTORS(ushort)
SIM_VECTORS(int)
SIM_VECTORS(uint)
SIM_VECTORS(long)
SIM_VECTORS(ulong)
SIM_VECTORS(half)
SIM_VECTORS(float)
