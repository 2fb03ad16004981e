#include "cxarray/backend/cpu/matmul/loops.h"
#include "cxarray/backend/cpu/simd/floating.h"
#include "cxarray/backend/cpu/simd/partial.h"

namespace cx::cpu::CX_ISA {
namespace {

// OpenBLAS chooses its own instruction set, and Accelerate has a matrix unit.
#if CX_VECTOR_BYTES > 16
constexpr int64_t kReach = 128;
#else
constexpr int64_t kReach = 1;
#endif

/// Rows that fit half a register use only that half, unless it would be under 16 bytes.
constexpr int kHalfBytes = kRegisterBytes / 2;
constexpr int kNarrowBytes = kHalfBytes < 16 ? 16 : kHalfBytes;

/// Tiny tiles take so many instructions for each byte that few loads are in flight, so
/// their memory is asked for early. For larger ones that only upsets the hardware.
constexpr int64_t kMostPrefetchedStep = 80;
constexpr uintptr_t kTilesAhead = 24;

/// Numbers. Integers wrap, so the unsigned types serve for the signed ones.
template <typename T>
struct Arithmetic {
  using Element = T;

  template <int N>
  CX_INLINE static Pack<T, N> add_product(Pack<T, N> sum, Pack<T, N> a, Pack<T, N> b) {
    if constexpr (Floating<T>) {
      return mul_add(a, b, sum);
    } else {
      return sum + a * b;
    }
  }
  template <typename V>
  CX_INLINE static V add(V a, V b) {
    return a + b;
  }
};

/// Booleans. Any byte but zero is true, and `add` gives 0 or 1.
struct Logic {
  using Element = uint8_t;

  template <typename P>
  CX_INLINE static P add_product(P sum, P a, P b) {
    return sum | P(a.vector < b.vector ? a.vector : b.vector);
  }
  template <int N>
  CX_INLINE static Pack<uint8_t, N> add(Pack<uint8_t, N> a, Pack<uint8_t, N> b) {
    using P = Pack<uint8_t, N>;
    return add_product(P(0), a | b, P(1));
  }
  CX_INLINE static uint8_t add(uint8_t a, uint8_t b) { return a || b; }
};

CX_INLINE void prefetch(const TileRows& rows) {
  // In integers, since the address may lie outside the array.
  const uintptr_t ahead = kTilesAhead * static_cast<uintptr_t>(rows.step);
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(rows.data) + ahead));
}

/// Lanes from each in turn, starting at lane `First`.
template <int First, typename T, int N>
CX_INLINE Pack<T, N> zip(Pack<T, N> even, Pack<T, N> odd) {
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
    return Pack<T, N>(__builtin_shufflevector(even.vector, odd.vector,
                                              (First + Lane / 2 + Lane % 2 * N)...));
  }(std::make_integer_sequence<int, N>{});
}

/// Which operands are complex. A real times a complex row is real arithmetic on a row
/// twice as long, so `real` covers that too. In `chained` both are, and each term is
/// added whole, which is slower unless there are only a few.
enum class Form { real, complex_by_real, complex, chained };

/// The sums of one tile: each element of `a` is repeated across lanes, and multiplies a
/// row of `b`. Complex numbers stay interleaved, and each part of `a` has its own sums,
/// so that signs and shuffles wait until the end.
template <typename Algebra, Form kForm, int kRows, int kBytes, int kVectors>
class Tile {
 public:
  static void loop(const TileRun& given) {
    // A store through a byte pointer could change the original.
    TileRun run = given;
    const Tile tile(run);
    const bool prefetches = run.a.step > 0 && run.a.step <= kMostPrefetchedStep;
    for (; run.count > 0; --run.count) {
      if (prefetches) {
        prefetch(run.a);
        prefetch(run.b);
        prefetch(run.out);
      }
      tile.multiply(run);
      run.a.data += run.a.step;
      run.b.data += run.b.step;
      run.out.data += run.out.step;
    }
  }

 private:
  using T = typename Algebra::Element;
  static constexpr int N = kBytes / sizeof(T);
  using P = Pack<T, N>;
  static constexpr int kParts = kForm == Form::real || kForm == Form::chained ? 1 : 2;
  static constexpr int kLast = kVectors - 1;

  CX_INLINE explicit Tile(const TileRun& run)
      : last_bytes_(run.b_row_bytes - kLast * kBytes), last_(last_bytes_) {
    if constexpr (Floating<T>) {
      const T a = run.conjugates_a ? -1 : 1;
      const T b = run.conjugates_b ? -1 : 1;
      signs_ = zip<0>(P(1), P(kForm == Form::complex_by_real ? a : b));
      crossed_signs_ = zip<0>(P(-a * b), P(a));
      // Adding to +0 keeps a conjugate from making an exact zero negative.
      if (kForm == Form::chained || (kForm == Form::real && !run.conjugates_b))
        zero_ = P(-0.0);
    }
  }

  CX_INLINE static void add_terms(P (&sums)[kRows][kVectors][kParts],
                                  const std::byte* a, int64_t row_stride,
                                  const P (&row)[kVectors]) {
    CX_UNROLL for (int i = 0; i < kRows; ++i) {
      CX_UNROLL for (int part = 0; part < kParts; ++part) {
        const P factor(read<T>(a + i * row_stride + part * sizeof(T)));
        CX_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[i][v][part] = Algebra::add_product(sums[i][v][part], factor, row[v]);
        }
      }
    }
  }

  CX_INLINE void multiply(const TileRun& run) const {
    P sums[kRows][kVectors][kParts] = {};
    const std::byte* a = run.a.data;
    const std::byte* b = run.b.data;
    int64_t terms = run.depth;
    do {
      P row[kVectors];
      CX_UNROLL for (int v = 0; v < kVectors; ++v) {
        row[v] = v < kLast ? P::load(b) : last_.load<P>(b + v * kBytes);
      }
      if constexpr (kForm == Form::chained) {
        P crossed[kVectors];
        CX_UNROLL for (int v = 0; v < kVectors; ++v) {
          crossed[v] = swap_lanes<1>(row[v]) * crossed_signs_;
          row[v] *= signs_;
        }
        add_terms(sums, a + sizeof(T), run.a.row_stride, crossed);
      }
      add_terms(sums, a, run.a.row_stride, row);
      a += run.a_column_stride;
      b += run.b.row_stride;
    } while (--terms > 0);

    CX_UNROLL for (int i = 0; i < kRows; ++i) {
      std::byte* const out = run.out.data + i * run.out.row_stride;
      CX_UNROLL for (int v = 0; v < kVectors; ++v) {
        const P first = sums[i][v][0];
        const P second = sums[i][v][kParts - 1];
        if constexpr (kForm == Form::complex_by_real) {
          const int64_t bytes = 2 * (v < kLast ? kBytes : last_bytes_);
          const Prefix low(bytes < kBytes ? bytes : kBytes);
          store(run, out + 2 * v * kBytes, low, zip<0>(first, second), {});
          if (bytes <= kBytes) continue;
          const Prefix high(bytes - kBytes);
          store(run, out + (2 * v + 1) * kBytes, high, zip<N / 2>(first, second), {});
        } else if (v < kLast) {
          store(run, out, Whole(), first, second);
        } else {
          store(run, out + v * kBytes, last_, first, second);
        }
      }
    }
  }

  CX_INLINE void store(const TileRun& run, std::byte* out, auto prefix, P sum,
                       [[maybe_unused]] P crossed) const {
    P total = run.accumulates ? prefix.template load<P>(out) : zero_;
    if constexpr (kForm == Form::complex) {
      total = mul_add(swap_lanes<1>(crossed), crossed_signs_, total);
    }
    if constexpr (Floating<T> && kForm != Form::chained) {
      prefix.store(out, mul_add(sum, signs_, total));
    } else {
      prefix.store(out, Algebra::add(total, sum));
    }
  }

  int64_t last_bytes_;  ///< Of the last vector in a row of `b`.
  Prefix last_;
  P zero_{};
  P signs_{};
  P crossed_signs_{};  ///< Of the sums for the imaginary part of `a`, once swapped.
};

template <typename Algebra, int Distance, typename P>
CX_INLINE auto sum_of_lanes(P x) {
  if constexpr (Distance == 0) {
    return x[0];
  } else {
    return sum_of_lanes<Algebra, Distance / 2>(
        Algebra::add(x, swap_lanes<Distance>(x)));
  }
}

/// Each part of a result has its own sums. Complex vectors stay interleaved: the real
/// part takes the products of like lanes, and the imaginary part those of swapped ones.
template <typename Algebra, bool kInterleaved, int kParts>
class Dots {
 public:
  static void loop(const DotRun& given) {
    // A store through a byte pointer could change the original.
    const DotRun run = given;
    constexpr int kRows = ProductKernels::kMostRows / kParts;
    int64_t row = 0;
    if (run.b_step == 0) {
      for (; row + kRows <= run.count; row += kRows) multiply<kRows>(run, row);
    }
    for (; row < run.count; ++row) multiply<1>(run, row);
  }

 private:
  using T = typename Algebra::Element;
  using P = Pack<T>;
  /// Sums that take vectors in turn, so that a lone row need not wait for its last.
  static constexpr int kTurns = kRegisters / 8;

  template <int kRows>
  CX_INLINE static void add_terms(const DotRun& run, int64_t first, int64_t at,
                                  auto prefix, P (&sums)[kRows][kParts]) {
    const std::byte* const b = run.b + first * run.b_step + at;
    P factors[kParts];
    factors[0] = prefix.template load<P>(b);
    if constexpr (kInterleaved) {
      factors[1] = swap_lanes<1>(factors[0]);
    } else if constexpr (kParts == 2) {
      factors[1] = prefix.template load<P>(b + run.a_bytes);
    }
    CX_UNROLL for (int i = 0; i < kRows; ++i) {
      const P a = prefix.template load<P>(run.a + (first + i) * run.a_step + at);
      CX_UNROLL for (int part = 0; part < kParts; ++part) {
        sums[i][part] = Algebra::add_product(sums[i][part], a, factors[part]);
      }
    }
  }

  CX_INLINE static P with_signs(const DotRun& run, P sum, int part) {
    if constexpr (kParts == 2) {
      const T a = run.conjugates_a ? -1 : 1;
      const T b = run.conjugates_b ? -1 : 1;
      if (part == 1) return sum * zip<0>(P(b), P(kInterleaved ? a : b));
      if (kInterleaved) return sum * zip<0>(P(1), P(-a * b));
    }
    return sum;
  }

  /// The rows share their `b`.
  template <int kRows>
  CX_INLINE static void multiply(const DotRun& run, int64_t first) {
    P sums[kTurns][kRows][kParts] = {};
    int64_t at = 0;
    for (; at + kTurns * kRegisterBytes <= run.a_bytes; at += kTurns * kRegisterBytes) {
      [&]<int... Turn>(std::integer_sequence<int, Turn...>) CX_INLINE_LAMBDA {
        (add_terms(run, first, at + Turn * kRegisterBytes, Whole(), sums[Turn]), ...);
      }(std::make_integer_sequence<int, kTurns>{});
    }
    for (; at + kRegisterBytes <= run.a_bytes; at += kRegisterBytes) {
      add_terms(run, first, at, Whole(), sums[0]);
    }
    if (at < run.a_bytes) add_terms(run, first, at, Prefix(run.a_bytes - at), sums[1]);

    CX_UNROLL for (int i = 0; i < kRows; ++i) {
      CX_UNROLL for (int part = 0; part < kParts; ++part) {
        P lanes = sums[0][i][part];
        CX_UNROLL for (int turn = 1; turn < kTurns; ++turn) {
          lanes = Algebra::add(lanes, sums[turn][i][part]);
        }
        const T sum = sum_of_lanes<Algebra, P::lanes / 2>(with_signs(run, lanes, part));
        std::byte* const out = run.out + (first + i) * run.out_step + part * sizeof(T);
        const T total = Algebra::add(run.accumulates ? read<T>(out) : T(0), sum);
        __builtin_memcpy(out, &total, sizeof total);
      }
    }
  }
};

/// A wide row takes four registers of sums if each part of `a` has its own.
template <Form kForm>
constexpr int kMostWideRows =
    kForm == Form::real || kForm == Form::chained || kRegisters == 32
        ? ProductKernels::kMostRows
        : 3;

template <typename Algebra, Form kForm, int kRows>
constexpr void add_tiles(ProductKernels& kernels) {
  auto& widths = kernels.tiles[kRows - 1];
  widths[0] = Tile<Algebra, kForm, kRows, kNarrowBytes, 1>::loop;
  widths[1] = Tile<Algebra, kForm, kRows, kRegisterBytes, 1>::loop;
  if constexpr (kRows <= kMostWideRows<kForm>) {
    widths[2] = Tile<Algebra, kForm, kRows, kRegisterBytes, 2>::loop;
  }
  if constexpr (kRows > 1) add_tiles<Algebra, kForm, kRows - 1>(kernels);
}

/// `kVectorParts` is 2 if the right operand is complex.
template <typename Algebra, Form kForm = Form::real, int kVectorParts = 1>
constexpr ProductKernels kKernels = [] {
  ProductKernels kernels{kMostWideRows<kForm>, kHalfBytes, {}, nullptr};
  add_tiles<Algebra, kForm, ProductKernels::kMostRows>(kernels);
  if constexpr (kForm == Form::real)
    kernels.dots = Dots<Algebra, false, kVectorParts>::loop;
  if constexpr (kForm == Form::complex) kernels.dots = Dots<Algebra, true, 2>::loop;
  return kernels;
}();

template <typename T>
const ProductKernels& find_inexact(bool left_is_complex, bool right_is_complex,
                                   bool is_chained) {
  using Algebra = Arithmetic<T>;
  if (left_is_complex) {
    if (right_is_complex && is_chained) return kKernels<Algebra, Form::chained>;
    return right_is_complex ? kKernels<Algebra, Form::complex>
                            : kKernels<Algebra, Form::complex_by_real>;
  }
  return right_is_complex ? kKernels<Algebra, Form::real, 2> : kKernels<Algebra>;
}

const ProductKernels& find(Type left, Type right, bool is_chained) {
  switch (left) {
    case Type::boolean:
      return kKernels<Logic>;
    case Type::int8:
    case Type::uint8:
      return kKernels<Arithmetic<uint8_t>>;
    case Type::int16:
    case Type::uint16:
      return kKernels<Arithmetic<uint16_t>>;
    case Type::int32:
    case Type::uint32:
      return kKernels<Arithmetic<uint32_t>>;
    case Type::int64:
    case Type::uint64:
      return kKernels<Arithmetic<uint64_t>>;
    case Type::float32:
    case Type::complex64:
      return find_inexact<float>(left == Type::complex64, right == Type::complex64,
                                 is_chained);
    default:
      return find_inexact<double>(left == Type::complex128, right == Type::complex128,
                                  is_chained);
  }
}

}  // namespace

const ProductLoops& product_loops() {
  static constexpr ProductLoops kLoops{find, kReach};
  return kLoops;
}

}  // namespace cx::cpu::CX_ISA
