#include "cxarray/backend/cpu/pair_loops.h"
#include "cxarray/backend/cpu/simd/lane_orders.h"
#include "cxarray/backend/cpu/simd/map.h"

namespace cx::cpu::CX_ISA {
namespace {

/// One plane of pairs, accessed two vectors at a time. The second is `gap` bytes after
/// the first, so a gap of zero touches just one.
///
/// Unless `InOrder`, the elements are dealt to lanes in whatever order is quickest.
template <Type T, bool InOrder>
class PairPort {
 public:
  using Part = Pack<ElementOf<T>>;

  CX_INLINE PairPort(const Plane* planes, const uint16_t*& slots)
      : plane_(planes[*slots++]) {}

  CX_INLINE scalar::Complex<Part> load(size_t index, size_t gap) const {
    const Part low = Part::load(plane_.data + (index * kItem & plane_.mask));
    const Part high = Part::load(plane_.data + ((index * kItem + gap) & plane_.mask));
    if constexpr (InOrder) {
      return {part_of_pairs<0>(low, high), part_of_pairs<1>(low, high)};
    } else {
      return {shuffle<every_other<kWithin, 0>>(low, high),
              shuffle<every_other<kWithin, 1>>(low, high)};
    }
  }

  CX_INLINE void store(size_t index, size_t gap, scalar::Complex<Part> z) const {
    std::byte* to = plane_.data + index * kItem;
    shuffle<zipped<kWithin, 1>>(z.re, z.im).store(to + gap);
    shuffle<zipped<kWithin, 0>>(z.re, z.im).store(to);
  }

 private:
  static constexpr size_t kItem = size_of(T);
  static constexpr int kWithin = InOrder ? Part::lanes : 32 / kItem;

  Plane plane_;
};

/// An ordinary Port, among PairPorts.
template <Type T, int N>
struct PlainPort : Port<T, N> {
  CX_INLINE PlainPort(const Plane* planes, const uint16_t*& slots)
      : Port<T, N>(planes, slots) {}
  CX_INLINE auto load(size_t index, size_t) const { return Port<T, N>::load(index); }
  CX_INLINE void store(size_t index, size_t, auto value) const {
    Port<T, N>::store(index, value);
  }
};

template <typename Body, int N, typename Result, typename... Operands>
struct PairMap {
  static void loop(const Plane* planes, const uint16_t* slots, size_t count) {
    // Braces take the slots from left to right.
    PairMap{count, {planes, slots}, Operands(planes, slots)...};
  }

  CX_INLINE PairMap(size_t count, Result result, Operands... operands) {
    size_t i = 0;
    for (; i + N / 2 < count; i += N) {
      result.store(i, kRegisterBytes, Body::apply(operands.load(i, kRegisterBytes)...));
    }
    if (i < count) result.store(i, 0, Body::apply(operands.load(i, 0)...));
  }
};

template <Type T, int N, bool InOrder>
using PortFor =
    std::conditional_t<is_complex(T), PairPort<T, InOrder>, PlainPort<T, N>>;

template <Op op, int N, Type... Ts>
constexpr MapLoop kLoopOn =
    &PairMap<scalar::BodyOf<op>, N, PortFor<Ts, N, !(is_complex(Ts) && ...)>...>::loop;

template <Op op, Type T, size_t... Operand>
consteval MapLoop pair_loop(std::index_sequence<Operand...>) {
  return kLoopOn<op, kLanesFor<T>, type_in(info(op).result, T),
                 type_in(info(op).operands[Operand], T)...>;
}

template <Op op, Type T>
void on_both_parts(const Plane* planes, const uint16_t* slots, size_t count) {
  find_floating_map(op, real_of(T))(planes, slots, 2 * count);
}

constexpr auto kPairMaps = [] {
  LoopTable<MapLoop, kOpCount> table;
  for_each_op([&]<Op op>() {
    for_each_type<Types::complex & info(op).types>([&]<Type T>() {
      if constexpr (has_body_among(op, {"add", "subtract", "negative", "copy"})) {
        table.set(op, T, &on_both_parts<op, T>);
      } else if constexpr (has_body_among(
                               op, {"multiply", "multiply_add", "square", "conjugate",
                                    "divide_real", "abs2", "absolute", "where"})) {
        table.set(op, T, pair_loop<op, T>(std::make_index_sequence<info(op).arity>()));
      }
    });
  });
  return table;
}();

template <Type T, bool Splits>
MapLoop conversion() {
  constexpr int N = kLanesFor<T>;
  using From = std::conditional_t<Splits, PairPort<T, true>, PlainPort<T, N>>;
  using To = std::conditional_t<Splits, PlainPort<T, N>, PairPort<T, true>>;
  return &PairMap<scalar::BodyOf<"copy"_op>, N, To, From>::loop;
}

template <bool Splits>
MapLoop find_conversion(Type type) {
  return type == Type::complex64 ? conversion<Type::complex64, Splits>()
                                 : conversion<Type::complex128, Splits>();
}

MapLoop find_map(Op op, Type type) { return kPairMaps.find(op, type); }

}  // namespace

const PairLoops& pair_loops() {
  static constexpr PairLoops kLoops = {
      .map = find_map, .split = find_conversion<true>, .merge = find_conversion<false>};
  return kLoops;
}

}  // namespace cx::cpu::CX_ISA
