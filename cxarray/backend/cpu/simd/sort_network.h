#pragma once

#include <utility>

#include "cxarray/backend/cpu/simd/mask.h"

namespace cx::cpu::CX_ISA {

/// Unrolls a loop, so that the arrays that it indexes can stay in registers.
template <int Count, typename Body>
CX_INLINE void repeat(Body body) {
  [&]<int... I>(std::integer_sequence<int, I...>) CX_INLINE_LAMBDA {
    (body.template operator()<I>(), ...);
  }(std::make_integer_sequence<int, Count>());
}

/// Puts the lesser of each pair of lanes in `low`.
template <typename Word, int N>
CX_INLINE void order(Pack<Word, N>& low, Pack<Word, N>& high) {
  const auto a = low;
  const auto b = high;
  if constexpr (sizeof(Word) == 8 && kRegisterBytes < 64) {
    // Only AVX-512 has a minimum of such lanes. One comparison can serve both.
    const auto swaps = b < a;
    low = where(swaps, b, a);
    high = where(swaps, a, b);
  } else {
    low = smaller(a, b);
    high = larger(a, b);
  }
}

/// Sorts `Rows * N` integers in registers, with no branch.
///
/// It sorts each lane down the rows, and then merges lanes bitonically. Since the order
/// runs down the rows until the end, few steps have to move anything between lanes.
template <typename Word, int Rows, int N>
class SortNetwork {
  static_assert(Rows >= N);

 public:
  static void sort(Word* words) {
    Row rows[Rows];
    repeat<Rows>([&]<int i>() CX_INLINE_LAMBDA { rows[i] = Row::load(words + i * N); });
    sort_rows<0, Rows>(rows);
    merge_lanes<2>(rows);
    transpose<1>(rows);
    repeat<Rows>([&]<int i>() CX_INLINE_LAMBDA {
      rows[i].store(words + i % N * Rows + i / N * N);
    });
  }

 private:
  using Row = Pack<Word, N>;

  /// A lane is that of `a`, or if its number has `Bit` that of `b`. The number is first
  /// changed in the bits of `Clear` or `Set`.
  template <int Bit, int Clear = 0, int Set = 0>
  CX_INLINE static Row choose(Row a, Row b) {
    return [&]<int... Lane>(std::integer_sequence<int, Lane...>) CX_INLINE_LAMBDA {
      return Row(__builtin_shufflevector(
          a.vector, b.vector, (Lane & Bit ? N + (Lane ^ Set) : Lane ^ Clear)...));
    }(std::make_integer_sequence<int, N>());
  }

  /// Batcher's odd-even merge of two sorted halves, in every `Step`th of some rows.
  template <int First, int Count, int Step>
  CX_INLINE static void merge_rows(Row* rows) {
    if constexpr (2 * Step == Count) {
      order(rows[First], rows[First + Step]);
    } else {
      merge_rows<First, Count, 2 * Step>(rows);
      merge_rows<First + Step, Count, 2 * Step>(rows);
      repeat<Count / Step / 2 - 1>([&]<int i>() CX_INLINE_LAMBDA {
        order(rows[First + (2 * i + 1) * Step], rows[First + (2 * i + 2) * Step]);
      });
    }
  }

  template <int First, int Count>
  CX_INLINE static void sort_rows(Row* rows) {
    if constexpr (Count > 1) {
      sort_rows<First, Count / 2>(rows);
      sort_rows<First + Count / 2, Count / 2>(rows);
      merge_rows<First, Count, 1>(rows);
    }
  }

  /// The steps of a bitonic merge within one row.
  template <int Distance>
  CX_INLINE static void settle_lanes(Row& row) {
    if constexpr (Distance > 0) {
      Row other = swap_lanes<Distance>(row);
      order(row, other);
      row = choose<Distance>(row, other);
      settle_lanes<Distance / 2>(row);
    }
  }

  /// The steps of a bitonic merge between rows.
  template <int Count>
  CX_INLINE static void settle_rows(Row* rows) {
    if constexpr (Count > 1) {
      repeat<Count / 2>([&]<int i>()
                            CX_INLINE_LAMBDA { order(rows[i], rows[i + Count / 2]); });
      settle_rows<Count / 2>(rows);
      settle_rows<Count / 2>(rows + Count / 2);
    }
  }

  /// Sorts each `Group` of lanes, whose halves are sorted, and then the wider groups.
  template <int Group>
  CX_INLINE static void merge_lanes(Row* rows) {
    if constexpr (Group <= N) {
      repeat<Rows / 2>([&]<int i>() CX_INLINE_LAMBDA {
        Row& top = rows[i];
        Row& bottom = rows[Rows - 1 - i];
        Row low = top;
        Row high = swap_lanes<Group - 1>(bottom);
        order(low, high);
        top = choose<Group / 2>(low, high);
        bottom = swap_lanes<Group - 1>(choose<Group / 2>(high, low));
        settle_lanes<Group / 4>(top);
        settle_lanes<Group / 4>(bottom);
      });
      settle_rows<Rows>(rows);
      merge_lanes<2 * Group>(rows);
    }
  }

  /// Transposes each square of N rows, by trading one bit of the indices at a time.
  template <int Bit>
  CX_INLINE static void transpose(Row* rows) {
    if constexpr (Bit < N) {
      repeat<Rows>([&]<int i>() CX_INLINE_LAMBDA {
        if constexpr ((i & Bit) == 0) {
          const Row upper = choose<Bit, 0, Bit>(rows[i], rows[i + Bit]);
          rows[i + Bit] = choose<Bit, Bit, 0>(rows[i], rows[i + Bit]);
          rows[i] = upper;
        }
      });
      transpose<2 * Bit>(rows);
    }
  }
};

}  // namespace cx::cpu::CX_ISA
