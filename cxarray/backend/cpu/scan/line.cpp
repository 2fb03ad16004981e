#include "cxarray/backend/cpu/scan/line.h"

#include <cmath>
#include <type_traits>

#include "cxarray/core/element.h"
#include "cxarray/ops/op.h"
#include "cxarray/scalar/traits.h"

namespace cx::cpu {
namespace {

using scalar::Complex;

template <typename T>
T add(T a, T b) {
  return a + b;
}

template <typename R>
Complex<R> add_complex(Complex<R> a, Complex<R> b) {
  return {a.re + b.re, a.im + b.im};
}

template <typename T>
T multiply(T a, T b) {
  // A narrow word would promote to int, which must not overflow.
  return std::common_type_t<T, unsigned>{a} * b;
}

template <typename R>
Complex<R> multiply_plain(Complex<R> a, Complex<R> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

template <typename R>
Complex<R> multiply_fused(Complex<R> a, Complex<R> b) {
  return {std::fma(a.re, b.re, -(a.im * b.im)), std::fma(a.re, b.im, a.im * b.re)};
}

template <typename T>
T maximum(T a, T b) {
  return a > b || std::isnan(a) ? a : b;
}

template <typename T>
T minimum(T a, T b) {
  return a < b || std::isnan(a) ? a : b;
}

uint8_t either(uint8_t a, uint8_t b) { return (a | b) != 0; }
uint8_t both(uint8_t a, uint8_t b) { return (a != 0) & (b != 0); }

template <typename T, T (*combine)(T, T)>
CX_INLINE void scan(const std::byte* input, int64_t input_stride, std::byte* output,
                    int64_t output_stride, int64_t count, bool continues) {
  T total = read_element<T>(input);
  if (continues) total = combine(read_element<T>(output - output_stride), total);
  write_element(output, total);
  for (int64_t i = 1; i < count; ++i) {
    total = combine(total, read_element<T>(input + i * input_stride));
    write_element(output + i * output_stride, total);
  }
}

/// Of x86's instruction sets, all but the baseline fuse. The other processors always
/// do.
#if defined(__x86_64__) && !defined(__FMA__)
#define CX_FUSING __attribute__((target("fma"), flatten))
bool fuses(const InstructionSet& set) { return set.name != "baseline"; }
#else
#define CX_FUSING
bool fuses(const InstructionSet&) { return true; }
#endif

template <typename R>
CX_FUSING void fused_product(const std::byte* input, int64_t input_stride,
                             std::byte* output, int64_t output_stride, int64_t count,
                             bool continues) {
  scan<Complex<R>, multiply_fused>(input, input_stride, output, output_stride, count,
                                   continues);
}

LineScan boolean_scan(Op op) {
  switch (op) {
    case "add"_op:
    case "maximum"_op:
    case "logical_or"_op:
      return scan<uint8_t, either>;
    case "multiply"_op:
    case "minimum"_op:
    case "logical_and"_op:
      return scan<uint8_t, both>;
    default:
      return nullptr;
  }
}

/// Integers of either sign add and multiply as an unsigned `Word`, which wraps.
template <typename T, typename Word = T>
LineScan real_scan(Op op) {
  switch (op) {
    case "add"_op:
      return scan<Word, add>;
    case "multiply"_op:
      return scan<Word, multiply>;
    case "maximum"_op:
      return scan<T, maximum>;
    case "minimum"_op:
      return scan<T, minimum>;
    default:
      return nullptr;
  }
}

template <typename R>
LineScan complex_scan(Op op, const InstructionSet& set) {
  if (op == "add"_op) return scan<Complex<R>, add_complex>;
  if (op != "multiply"_op) return nullptr;
  if (fuses(set)) return fused_product<R>;
  return scan<Complex<R>, multiply_plain>;
}

}  // namespace

LineScan line_scan(Op op, Type type, const InstructionSet& set) {
  switch (type) {
    case Type::boolean:
      return boolean_scan(op);
    case Type::int8:
      return real_scan<int8_t, uint8_t>(op);
    case Type::int16:
      return real_scan<int16_t, uint16_t>(op);
    case Type::int32:
      return real_scan<int32_t, uint32_t>(op);
    case Type::int64:
      return real_scan<int64_t, uint64_t>(op);
    case Type::uint8:
      return real_scan<uint8_t>(op);
    case Type::uint16:
      return real_scan<uint16_t>(op);
    case Type::uint32:
      return real_scan<uint32_t>(op);
    case Type::uint64:
      return real_scan<uint64_t>(op);
    case Type::float32:
      return real_scan<float>(op);
    case Type::float64:
      return real_scan<double>(op);
    case Type::complex64:
      return complex_scan<float>(op, set);
    case Type::complex128:
      return complex_scan<double>(op, set);
  }
  return nullptr;
}

bool scan_tiny(Op op, Type type, size_t axis, const std::byte* input,
               const Layout& from, std::byte* result, const Layout& to) {
  const LineScan line = line_scan(op, type, instruction_set());
  if (!line) return false;
  const auto visit = [&](const auto& self, size_t each, const std::byte* source,
                         std::byte* target) -> void {
    if (each == from.ndim()) {
      return line(source, from.strides[axis], target, to.strides[axis],
                  from.shape[axis], false);
    }
    for (int64_t i = 0; i < (each == axis ? 1 : from.shape[each]); ++i) {
      self(self, each + 1, source + i * from.strides[each],
           target + i * to.strides[each]);
    }
  };
  visit(visit, 0, input + from.offset, result + to.offset);
  return true;
}

}  // namespace cx::cpu
