#pragma once

// Instantiates the rows of the op table as MapLoops.

#include "cxarray/backend/cpu/simd/division.h"
#include "cxarray/backend/cpu/simd/map_loops.h"
#include "cxarray/backend/cpu/simd/overloads.h"
#include "cxarray/backend/cpu/simd/sharing.h"
#include "cxarray/backend/cpu/simd/stages.h"
#include "cxarray/backend/cpu/simd/tables.h"
#include "cxarray/backend/cpu/simd/threefry.h"
#include "cxarray/backend/cpu/simd/uniform_divisor.h"
#include "cxarray/ops/bodies.h"

namespace cx::cpu::CX_ISA {

/// Chooses the shape of loop that suits an op.
template <Op op, Type Result, Type First, Type... Rest>
consteval MapLoop shaped_loop() {
  using Body = scalar::BodyOf<op>;
  constexpr int N = kStepLanes<Result, First, Rest...>;
  constexpr int kOneRegister = kLanesFor<Result, First, Rest...>;
  constexpr bool is_long = info(op).cost >= Cost::transcendental;
  // Without FMA, the long floating bodies wait on the C library and not on a chain.
  constexpr bool is_chain = CX_HAS_FMA && is_long && is_float(First);
  // With few registers, pairing spills. Only the longer polynomials gain even so.
  constexpr bool pairs = is_chain && (kRegisters == 32 || First == Type::float64);

  if constexpr (is_chain && has_body_among(op, {"cis", "sin", "cos"})) {
    return &StagedMap<AngleStage, Body, N, Result, First>::loop;
  } else if constexpr (is_chain && has_body_among(op, {"log", "log2", "log10"})) {
    return &StagedMap<LogarithmStage, Body, N, Result, First>::loop;
  } else if constexpr (pairs || op == "threefry"_op) {
    return &PairedMap<Body, N, Result, First, Rest...>::loop;
  } else if constexpr (is_integer(First) && size_of(First) < 8 &&
                       has_body_among(op, {"floor_divide", "remainder"})) {
    constexpr MapLoop general = &Map<Body, kOneRegister, Result, First, Rest...>::loop;
    return &divide_by_uniform<op == "remainder"_op, First, general>;
  } else if constexpr ((is_integer(First) && is_long) ||
                       (is_complex(First) && op == "divide"_op && kRegisters < 32)) {
    // These have chains enough in one register, and would spill in two.
    return &Map<Body, kOneRegister, Result, First, Rest...>::loop;
  } else {
    return &Map<Body, N, Result, First, Rest...>::loop;
  }
}

template <Op op, Type Loop, size_t... Operand>
consteval MapLoop map_loop(std::index_sequence<Operand...>) {
  return shaped_loop<op, type_in(info(op).result, Loop),
                     type_in(info(op).operands[Operand], Loop)...>();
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
