#include "cxarray/backend/cpu/product_loops.h"

namespace cx::cpu::CX_ISA {

const ProductLoops& product_loops() {
  static constexpr ProductLoops kLoops{};
  return kLoops;
}

}  // namespace cx::cpu::CX_ISA
