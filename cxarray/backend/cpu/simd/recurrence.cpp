// Each lane follows one line. Lines that lie side by side are swept a row at a time,
// and any others are walked a few at a time.

#include <utility>

#include "cxarray/backend/cpu/recurrence/loops.h"
#include "cxarray/backend/cpu/simd/port.h"
#include "cxarray/backend/cpu/simd/tables.h"
#include "cxarray/core/cache_line.h"
#include "cxarray/scalar/bodies.h"

namespace cx::cpu::CX_ISA {
namespace {

using Operand = RecurrenceBlock::Operand;

template <typename Value>
CX_INLINE Value step(Value a, Value h, Value b) {
  return scalar::add(scalar::multiply(a, h), b);
}

/// Exchanges the odd blocks of `Size` lanes in `upper` with the even ones in `lower`.
template <int Size, typename T, int N>
CX_INLINE void exchange(Pack<T, N>& upper, Pack<T, N>& lower) {
  [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
    const auto x = upper.vector;
    const auto y = lower.vector;
    upper.vector =
        __builtin_shufflevector(x, y, (Lane & Size ? N + Lane - Size : Lane)...);
    lower.vector =
        __builtin_shufflevector(x, y, (Lane & Size ? N + Lane : Lane + Size)...);
  }(std::make_integer_sequence<int, N>());
}

/// Takes whole vectors of lines, if each operand is contiguous or broadcast across.
template <Type T>
class Sweeper {
 public:
  /// Returns how many lines it took.
  static int64_t sweep(const RecurrenceBlock& block) {
    // A copy, which no store through a byte pointer can change.
    const auto [a, b, h, length, lines, continues] = block;
    const auto fits = [](Operand x) { return x.across == kItem || x.across == 0; };
    if (lines < N || h.across != kItem || !fits(a) || !fits(b)) return 0;
    const int64_t count = lines - lines % N;
    if (!continues) {
      for (int64_t i = 0; i < count; i += N) store(h, 0, i, load(b, 0, i));
    }
    for (int64_t row = continues ? 0 : 1; row < length; ++row) {
      for (int64_t i = 0; i < count; i += N) {
        // The processor does not foresee the jump from a part of a row to the next.
        prefetch(a, row + 1, i);
        prefetch(b, row + 1, i);
        store(h, row, i, step(load(a, row, i), load(h, row - 1, i), load(b, row, i)));
      }
    }
    return count;
  }

 private:
  static constexpr int N = kLanesFor<T>;
  static constexpr int64_t kItem = size_of(T);
  using Element = ElementOf<T>;
  using Part = Pack<Element, N>;
  using Value = typename Port<T, N>::Value;

  CX_INLINE static std::byte* address(Operand x, int64_t row, int64_t line) {
    return x.first + row * x.along + line * x.across;
  }

  CX_INLINE static void prefetch(Operand x, int64_t row, int64_t line) {
    constexpr int kOuterCache = 2;
    for (int i = 0; i < N * kItem; i += kCacheLine)
      __builtin_prefetch(address(x, row, line) + i, 0, kOuterCache);
  }

  CX_INLINE static Part load_part(const std::byte* from, bool repeats, int which) {
    if (!repeats) return Part::load(from + which * sizeof(Part));
    Element element;
    __builtin_memcpy(&element, from + which * sizeof element, sizeof element);
    return Part(element);
  }

  /// The lanes of a complex value are out of order, which `store` undoes.
  CX_INLINE static Value load(Operand x, int64_t row, int64_t line) {
    const std::byte* from = address(x, row, line);
    const bool repeats = x.across == 0;
    if constexpr (is_complex(T)) {
      Value z{load_part(from, repeats, 0), load_part(from, repeats, 1)};
      if (!repeats) exchange<1>(z.re, z.im);
      return z;
    } else {
      return load_part(from, repeats, 0);
    }
  }

  CX_INLINE static void store(Operand x, int64_t row, int64_t line, Value value) {
    std::byte* to = address(x, row, line);
    if constexpr (is_complex(T)) {
      exchange<1>(value.re, value.im);
      value.re.store(to);
      value.im.store(to + sizeof(Part));
    } else {
      value.store(to);
    }
  }
};

template <Type T>
constexpr int kLineLanes =
    kLanesFor<T> < RecurrenceLoops::kLinesAtOnce ? kLanesFor<T>
                                                 : RecurrenceLoops::kLinesAtOnce;

/// Walks along `Count` lines, with a lane for each. Spare lanes repeat the last line.
template <Type T, int Count>
class Walker {
 public:
  static void walk(const RecurrenceBlock& block, int64_t begin, int64_t end) {
    const int64_t length = block.length;
    const bool continues = block.continues;
    for (int64_t line = begin; line < end; line += Count) {
      Walker a(block.a, line), b(block.b, line), h(block.h, line);
      Value last = continues ? h.load(-1) : b.load(0);
      int64_t i = 0;
      if (!continues) h.store(i++, last);
      if (Count == N && h.along_ == kItem) {
        for (; i + kSteps <= length; i += kSteps) {
          const Square factors = a.load_square(i);
          Square terms = b.load_square(i);
#pragma GCC unroll 4
          for (int j = 0; j < kSteps; ++j) {
            last = step(factors.at(j), last, terms.at(j));
            terms.set(j, last);
          }
          h.store_square(i, terms);
        }
      }
      for (; i < length; ++i) {
        last = step(a.load(i), last, b.load(i));
        h.store(i, last);
      }
    }
  }

 private:
  static constexpr int N = kLineLanes<T>;
  using Element = ElementOf<T>;
  using Part = Pack<Element, N>;
  using Value = typename Port<T, N>::Value;
  using Lanes = std::make_integer_sequence<int, N>;
  static constexpr bool kIsComplex = is_complex(T);
  static constexpr int64_t kItem = size_of(T);
  static constexpr int kSteps = kIsComplex ? N / 2 : N;

  /// The parts of `kSteps` successive elements of each line.
  struct Square {
    Part parts[N];

    CX_INLINE Value at(int i) const {
      if constexpr (kIsComplex) {
        return {parts[2 * i], parts[2 * i + 1]};
      } else {
        return parts[i];
      }
    }

    CX_INLINE void set(int i, Value value) {
      if constexpr (kIsComplex) {
        parts[2 * i] = value.re;
        parts[2 * i + 1] = value.im;
      } else {
        parts[i] = value;
      }
    }

    template <int Size = N / 2>
    CX_INLINE void transpose() {
#pragma GCC unroll 4
      for (int i = 0; i < N; ++i) {
        if (!(i & Size)) exchange<Size>(parts[i], parts[i + Size]);
      }
      if constexpr (Size > 1) transpose<Size / 2>();
    }
  };

  CX_INLINE Walker(Operand operand, int64_t line)
      : first_(operand.first + line * operand.across),
        along_(operand.along),
        across_(operand.across) {}

  CX_INLINE std::byte* address(int64_t i, int lane) const {
    return first_ + i * along_ + (lane < Count ? lane : Count - 1) * across_;
  }

  template <int... Lane>
  CX_INLINE Part load_part(int64_t i, size_t offset,
                           std::integer_sequence<int, Lane...>) const {
    Element elements[N];
    (__builtin_memcpy(&elements[Lane], address(i, Lane) + offset, sizeof(Element)),
     ...);
    return Part(typename Part::Vector{elements[Lane]...});
  }

  CX_INLINE void store_part(int64_t i, size_t offset, Part part) const {
#pragma GCC unroll 4
    for (int lane = 0; lane < Count; ++lane) {
      const Element element = part[lane];
      __builtin_memcpy(address(i, lane) + offset, &element, sizeof element);
    }
  }

  CX_INLINE Value load(int64_t i) const {
    if constexpr (kIsComplex) {
      return {load_part(i, 0, Lanes()), load_part(i, sizeof(Element), Lanes())};
    } else {
      return load_part(i, 0, Lanes());
    }
  }

  CX_INLINE void store(int64_t i, Value value) const {
    if constexpr (kIsComplex) {
      store_part(i, 0, value.re);
      store_part(i, sizeof(Element), value.im);
    } else {
      store_part(i, 0, value);
    }
  }

  CX_INLINE Square load_square(int64_t i) const {
    Square square;
    if (along_ == kItem) {
#pragma GCC unroll 4
      for (int lane = 0; lane < N; ++lane)
        square.parts[lane] = Part::load(address(i, lane));
      square.transpose();
    } else {
#pragma GCC unroll 4
      for (int j = 0; j < kSteps; ++j) square.set(j, load(i + j));
    }
    return square;
  }

  /// For lines that are contiguous.
  CX_INLINE void store_square(int64_t i, Square square) const {
    square.transpose();
#pragma GCC unroll 4
    for (int lane = 0; lane < N; ++lane) square.parts[lane].store(address(i, lane));
  }

  std::byte* first_;
  int64_t along_;
  int64_t across_;
};

/// Takes the lines from `begin` on, `Count` at a time, and then what that leaves.
template <Type T, int Count>
void walk_from(const RecurrenceBlock& block, int64_t begin) {
  const int64_t end = block.lines - (block.lines - begin) % Count;
  Walker<T, Count>::walk(block, begin, end);
  if constexpr (Count > 1) {
    if (end < block.lines) walk_from<T, Count - 1>(block, end);
  }
}

template <Type T>
void solve(const RecurrenceBlock& block) {
  walk_from<T, kLineLanes<T>>(block, Sweeper<T>::sweep(block));
}

RecurrenceLoops::Solve find(Type type) {
  RecurrenceLoops::Solve found = nullptr;
  for_each_type<Types::inexact>([&]<Type T>() {
    if (T == type) found = solve<T>;
  });
  return found;
}

}  // namespace

const RecurrenceLoops& recurrence_loops() {
  static constexpr RecurrenceLoops kLoops{find};
  return kLoops;
}

}  // namespace cx::cpu::CX_ISA
