#pragma once

// The CPU's thin layer: what cxarray/scalar/README.md asks of a backend.
//
// It is compiled once per instruction set, in namespace cx::cpu::CX_ISA. It uses no
// function from the standard library's headers, since the linker would keep one copy of
// it, and might hand the AVX-512 one to the baseline.

#include "cxarray/backend/cpu/simd/float16.h"
#include "cxarray/backend/cpu/simd/floating.h"
#include "cxarray/backend/cpu/simd/lanes.h"
#include "cxarray/backend/cpu/simd/libm.h"
#include "cxarray/backend/cpu/simd/mask.h"
#include "cxarray/backend/cpu/simd/traits.h"
