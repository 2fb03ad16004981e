#include "cxarray/backend/cpu/fft_loops.h"

namespace cx::cpu::CX_ISA {

const FftLoops& fft_loops() {
  static constexpr FftLoops kLoops{};
  return kLoops;
}

}  // namespace cx::cpu::CX_ISA
