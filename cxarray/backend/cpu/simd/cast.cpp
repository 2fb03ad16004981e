#include "cxarray/scalar/cast.h"

#include "cxarray/backend/cpu/simd/map_loops.h"
#include "cxarray/backend/cpu/simd/overloads.h"
#include "cxarray/backend/cpu/simd/tables.h"

namespace cx::cpu::CX_ISA {
namespace {

template <Type From, Type To>
struct Cast {
  using Result = typename Port<To, kStepLanes<From, To>>::Value;

  CX_INLINE static Result apply(auto x) {
    return scalar::cast(x, scalar::Target<Result>());
  }
};

/// Ignores signs that cannot change the bits, so that those casts share a loop.
template <Type From, Type To>
consteval MapLoop cast_loop() {
  constexpr bool truncates = !is_inexact(To) && size_of(To) <= size_of(From);
  constexpr Type from = is_signed(From) && truncates ? unsigned_of(From) : From;
  constexpr Type to = is_signed(To) && !is_float(From) ? unsigned_of(To) : To;
  return &Map<Cast<from, to>, kStepLanes<from, to>, to, from>::loop;
}

constexpr auto kCasts = [] {
  LoopTable<MapLoop, kTypeCount> table;
  for_each_type<Types::all>([&]<Type From>() {
    constexpr Types targets = is_complex(From) ? Types::complex : Types::all;
    for_each_type<targets>(
        [&]<Type To>() { table.set(From, To, cast_loop<From, To>()); });
  });
  return table;
}();

}  // namespace

MapLoop find_cast(Type from, Type to) { return kCasts.find(from, to); }

}  // namespace cx::cpu::CX_ISA
