#pragma once

// Instantiates the rows of the op table as MapLoops.

#include "cxarray/backend/cpu/simd/overloads.h"
#include "cxarray/backend/cpu/simd/port.h"
#include "cxarray/backend/cpu/simd/sharing.h"
#include "cxarray/backend/cpu/simd/tables.h"
#include "cxarray/ops/bodies.h"

namespace cx::cpu::CX_ISA {

template <Op op, Type Loop, size_t... Operand>
consteval MapLoop map_loop(std::index_sequence<Operand...>) {
  return &Map<scalar::BodyOf<op>, type_in(info(op).result, Loop),
              type_in(info(op).operands[Operand], Loop)...>::loop;
}

/// The loops of every op for the loop types in a set.
template <Types Set>
consteval LoopTable<MapLoop, kOpCount> map_table() {
  LoopTable<MapLoop, kOpCount> table;
  for_each_op([&]<Op op>() {
    for_each_type<Set & info(op).types>([&]<Type T>() {
      using Operands = std::make_index_sequence<info(op).arity>;
      constexpr MapLoop loop =
          map_loop<shared_op(op, T), shared_type(op, T)>(Operands());
      table.set(op, T, loop);
    });
  });
  return table;
}

}  // namespace cx::cpu::CX_ISA
