#pragma once

#include "cxarray/backend/cpu/fused/bytecode.h"

namespace cx::cpu {

/// Drops the operations that no result needs, and fills in `homes` and `end`. Of the
/// homes, only `uniform` is set beforehand.
void assign_registers(Bytecode& code);

}  // namespace cx::cpu
