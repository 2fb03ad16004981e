#include "cxarray/backend/cpu/recurrence_loops.h"

namespace cx::cpu::CX_ISA {

const RecurrenceLoops& recurrence_loops() {
  static constexpr RecurrenceLoops kLoops{};
  return kLoops;
}

}  // namespace cx::cpu::CX_ISA
