#include "cxarray/backend/cpu/simd/port.h"
#include "cxarray/backend/cpu/simd/sharing.h"
#include "cxarray/backend/cpu/simd/tables.h"
#include "cxarray/ops/bodies.h"

namespace cx::cpu::CX_ISA {

template <int Distance, size_t Width, int N>
CX_INLINE LaneMask<Width, N> swap_lanes(LaneMask<Width, N> mask) {
  return to_mask(swap_lanes<Distance>(to_bytes(mask)));
}

template <int Distance, typename R>
CX_INLINE scalar::Complex<R> swap_lanes(scalar::Complex<R> z) {
  return {swap_lanes<Distance>(z.re), swap_lanes<Distance>(z.im)};
}

namespace {

/// The FoldLoop of an op. Lanes past the end of a run are masked rather than set to an
/// identity, which some ops lack.
template <Op op, Type T>
class Fold {
 public:
  static void loop(const Plane* planes, const uint16_t* slots, size_t rows,
                   size_t columns) {
    const Port<T, N> result(planes, slots);
    const Port<T, N> operand(planes, slots);
    const int spare = static_cast<int>(columns % N);
    if (columns < N) {
      for (size_t row = 0; row < rows; ++row) {
        const Value run = operand.load_varying(row * columns);
        result.store_first_lane(row, fold_first_lanes<N / 2>(run, spare));
      }
      return;
    }
    const auto in_run = first_lanes(spare);
    for (size_t row = 0; row < rows; ++row) {
      const size_t end = (row + 1) * columns - spare;
      Value total = kIsExtreme ? extreme_of(operand, row * columns, end)
                               : fold_vectors(operand, row * columns, end);
      if (spare != 0) {
        total = where(in_run, combine(total, operand.load_varying(end)), total);
      }
      result.store_first_lane(row, fold_lanes<N / 2>(total));
    }
  }

  static void rows(const Plane* planes, const uint16_t* slots, size_t rows,
                   size_t columns) {
    const Port<T, N> result(planes, slots);
    const Port<T, N> totals(planes, slots);
    const Port<T, N> operand(planes, slots);
    const size_t end = rows * columns;
    size_t i = 0;
    for (; i + N < columns; i += 2 * N) {
      Value first = totals.load_varying(i);
      Value second = totals.load_varying(i + N);
      for (size_t j = i; j < end; j += columns) {
        first = combine(first, operand.load_varying(j));
        second = combine(second, operand.load_varying(j + N));
      }
      result.store(i, first);
      result.store(i + N, second);
    }
    if (i >= columns) return;
    Value last = totals.load_varying(i);
    for (size_t j = i; j < end; j += columns)
      last = combine(last, operand.load_varying(j));
    result.store(i, last);
  }

 private:
  static constexpr int N = kLanesFor<T>;
  using Value = typename Port<T, N>::Value;

  CX_INLINE static Value combine(Value a, Value b) {
    return scalar::BodyOf<op>::apply(a, b);
  }

  CX_INLINE static auto first_lanes(int count) {
    using Index = Signed<sizeof(ElementOf<T>)>;
    return lane_indices<Index, N>() < Pack<Index, N>(count);
  }

  /// Combines one or more whole vectors, lane by lane.
  CX_INLINE static Value fold_vectors(Port<T, N> operand, size_t i, size_t end) {
    Value total = operand.load_varying(i);
    i += N;
    // Four chains hide the latency of floating arithmetic, and shrink a sum's error.
    if (kHasLatency && i + 3 * N <= end) {
      Value second = operand.load_varying(i);
      Value third = operand.load_varying(i + N);
      Value fourth = operand.load_varying(i + 2 * N);
      for (i += 3 * N; i + 4 * N <= end; i += 4 * N) {
        total = combine(total, operand.load_varying(i));
        second = combine(second, operand.load_varying(i + N));
        third = combine(third, operand.load_varying(i + 2 * N));
        fourth = combine(fourth, operand.load_varying(i + 3 * N));
      }
      total = combine(combine(total, second), combine(third, fourth));
    }
    for (; i < end; i += N) total = combine(total, operand.load_varying(i));
    return total;
  }

  /// The same, but it only watches for a NaN, which is quicker than passing one on.
  CX_INLINE static Value extreme_of(Port<T, N> operand, size_t first, size_t end) {
    if constexpr (kIsExtreme) {
      const auto pick = [](Value a, Value b) {
        return op == "maximum"_op ? larger(b, a) : smaller(b, a);
      };
      if (end - first < 4 * N) return fold_vectors(operand, first, end);
      Value best = operand.load_varying(first);
      Value other = best;
      auto watch = best != best;
      // The last turn overlaps the one before it.
      for (size_t next = first; next < end; next += 4 * N) {
        const size_t i = next < end - 4 * N ? next : end - 4 * N;
        const Value a = operand.load_varying(i);
        const Value b = operand.load_varying(i + N);
        const Value c = operand.load_varying(i + 2 * N);
        const Value d = operand.load_varying(i + 3 * N);
        best = pick(best, pick(a, b));
        other = pick(other, pick(c, d));
        watch = watch || scalar::isnan((a + b) + (c + d));
      }
      // Infinities of both signs give a false alarm, which only costs time.
      if (!any(watch)) return pick(best, other);
    }
    return fold_vectors(operand, first, end);
  }

  /// Combines the first `2 * Distance` lanes into the first.
  template <int Distance>
  CX_INLINE static Value fold_lanes(Value x) {
    if constexpr (Distance == 0) {
      return x;
    } else {
      return fold_lanes<Distance / 2>(combine(x, swap_lanes<Distance>(x)));
    }
  }

  /// The same, leaving out the lanes from `count` on.
  template <int Distance>
  CX_INLINE static Value fold_first_lanes(Value x, int count) {
    if constexpr (Distance == 0) {
      return x;
    } else {
      if (count > Distance) {
        x = where(first_lanes(count - Distance), combine(x, swap_lanes<Distance>(x)),
                  x);
      }
      return fold_first_lanes<Distance / 2>(x, count);
    }
  }

  static constexpr bool kIsExtreme =
      is_float(T) && (op == "maximum"_op || op == "minimum"_op);
  static constexpr bool kHasLatency = is_float(T) || (is_complex(T) && op == "add"_op);
};

template <Types Set>
consteval LoopTable<FoldLoop, kOpCount> table_of(auto member) {
  LoopTable<FoldLoop, kOpCount> table;
  for_each_op([&]<Op op>() {
    if constexpr (info(op).reorderable) {
      for_each_type<Set & info(op).types>([&]<Type T>() {
        if constexpr (type_in(info(op).result, T) == T) {
          table.set(op, T, member(Fold<shared_op(op, T), shared_type(op, T)>()));
        }
      });
    }
  });
  return table;
}

constexpr auto kFolds = table_of<Types::all>([](auto fold) { return &fold.loop; });
constexpr auto kRows = table_of<Types::real>([](auto fold) { return &fold.rows; });

}  // namespace

FoldLoop find_fold(Op op, Type loop) { return kFolds.find(op, loop); }
RowsLoop find_rows(Op op, Type loop) { return kRows.find(op, loop); }

}  // namespace cx::cpu::CX_ISA
