#include "cxarray/backend/cpu/loops.h"

#include "cxarray/backend/cpu/simd/tables.h"

namespace cx::cpu::CX_ISA {
namespace {

MapLoop find_map(Op op, Type loop) {
  if (const MapLoop found = find_floating_map(op, loop)) return found;
  if (const MapLoop found = find_complex_map(op, loop)) return found;
  return find_integer_map(op, loop);
}

}  // namespace

const Loops& loops() {
  static constexpr Loops kLoops = {
      .map = find_map, .cast = find_cast, .fold = find_fold, .rows = find_rows};
  return kLoops;
}

}  // namespace cx::cpu::CX_ISA
