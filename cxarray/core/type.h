#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace cx {

/// A machine type: what kernels load, compute in and store.
///
/// Planners and backends know only these. Every other dtype, float16 included, is
/// a DType that decodes to one of them.
enum class Type : uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float32,
  float64,
  complex64,
  complex128,
};

inline constexpr size_t kTypeCount = 13;
inline constexpr size_t kMaxItemSize = 16;

constexpr bool is_signed(Type t) { return t >= Type::int8 && t <= Type::int64; }
constexpr bool is_unsigned(Type t) { return t >= Type::uint8 && t <= Type::uint64; }
constexpr bool is_integer(Type t) { return is_signed(t) || is_unsigned(t); }
constexpr bool is_float(Type t) { return t == Type::float32 || t == Type::float64; }
constexpr bool is_complex(Type t) { return t >= Type::complex64; }
constexpr bool is_inexact(Type t) { return t >= Type::float32; }

constexpr int64_t size_of(Type t) {
  constexpr uint8_t sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 8, 16};
  return sizes[static_cast<size_t>(t)];
}

constexpr std::string_view name_of(Type t) {
  constexpr std::string_view names[] = {
      "bool",   "int8",   "int16",   "int32",   "int64",     "uint8",     "uint16",
      "uint32", "uint64", "float32", "float64", "complex64", "complex128"};
  return names[static_cast<size_t>(t)];
}

/// The type of one part of a complex type. Any other type is its own.
constexpr Type real_of(Type t) {
  if (t == Type::complex64) return Type::float32;
  return t == Type::complex128 ? Type::float64 : t;
}

/// The complex type whose parts have a floating type. Any other type is its own.
constexpr Type complex_of(Type t) {
  if (t == Type::float32) return Type::complex64;
  return t == Type::float64 ? Type::complex128 : t;
}

}  // namespace cx
