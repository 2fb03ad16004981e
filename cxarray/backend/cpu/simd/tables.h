#pragma once

// The tables of loops. Several files fill them, so that they compile in parallel.

#include <utility>

#include "cxarray/backend/cpu/loops.h"
#include "cxarray/backend/cpu/simd/native.h"

namespace cx::cpu::CX_ISA {

/// Loops by row and machine type. It is filled at compile time, so no code for this
/// instruction set runs before the processor has been checked.
template <typename Loop, size_t Rows>
struct LoopTable {
  Loop loops[Rows][kTypeCount] = {};

  CX_INLINE constexpr Loop find(auto row, Type type) const {
    return loops[static_cast<size_t>(row)][static_cast<size_t>(type)];
  }

  constexpr void set(auto row, Type type, Loop loop) {
    loops[static_cast<size_t>(row)][static_cast<size_t>(type)] = loop;
  }
};

/// Calls `visitor.template operator()<type>()` for each type in a set.
template <Types Set, typename Visitor>
constexpr void for_each_type(Visitor visitor) {
  [&]<size_t... Index>(std::index_sequence<Index...>) {
    const auto visit = [&]<Type T>() {
      if constexpr (contains(Set, T)) visitor.template operator()<T>();
    };
    (visit.template operator()<Type(Index)>(), ...);
  }(std::make_index_sequence<kTypeCount>());
}

/// The unsigned type that is as wide as a real one. Any other type is its own.
consteval Type unsigned_of(Type type) {
  if (!contains(Types::real, type)) return type;
  switch (size_of(type)) {
    case 1:
      return Type::uint8;
    case 2:
      return Type::uint16;
    case 4:
      return Type::uint32;
    default:
      return Type::uint64;
  }
}

MapLoop find_integer_map(Op op, Type loop);  ///< Booleans too.
MapLoop find_floating_map(Op op, Type loop);
MapLoop find_complex_map(Op op, Type loop);
MapLoop find_cast(Type from, Type to);
FoldLoop find_fold(Op op, Type loop);
RowsLoop find_rows(Op op, Type loop);

}  // namespace cx::cpu::CX_ISA
