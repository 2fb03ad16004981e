#pragma once

// The types that kernels keep in memory. They are plain aggregates, since only those
// can be declared in, and copied between, all address spaces.

#include <metal_stdlib>

#include "cxarray/scalar/traits.h"

namespace cx {
namespace msl {

using scalar::Complex;

/// A float64, which MSL has no type for.
struct Binary64 {
  ulong bits;
};

/// The fields of a double-single, as a reduction keeps them between its steps.
struct Unpacked {
  float high;
  float low;
  int exponent;
};

}  // namespace msl
}  // namespace cx
