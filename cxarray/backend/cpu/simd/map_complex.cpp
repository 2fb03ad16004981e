#include "cxarray/backend/cpu/simd/map.h"

namespace cx::cpu::CX_ISA {

MapLoop find_complex_map(Op op, Type loop) {
  static constexpr auto kTable = map_table<Types::complex>();
  return kTable.find(op, loop);
}

}  // namespace cx::cpu::CX_ISA
