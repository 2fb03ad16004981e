#pragma once

// Every scalar body. A boolean operand or result is a mask.
//
// Beyond the thin layer, a backend may overload `truncate_signed`, `shift_up`,
// `shift_down`, `round_integer` and `divide_parts`.

#include "cxarray/scalar/arithmetic.h"
#include "cxarray/scalar/boolean.h"
#include "cxarray/scalar/cast.h"
#include "cxarray/scalar/comparison.h"
#include "cxarray/scalar/complex_arithmetic.h"
#include "cxarray/scalar/complex_exponential.h"
#include "cxarray/scalar/complex_trigonometric.h"
#include "cxarray/scalar/exponential.h"
#include "cxarray/scalar/hyperbolic.h"
#include "cxarray/scalar/integer.h"
#include "cxarray/scalar/logarithm.h"
#include "cxarray/scalar/power.h"
#include "cxarray/scalar/remainder.h"
#include "cxarray/scalar/representation.h"
#include "cxarray/scalar/threefry.h"
#include "cxarray/scalar/trigonometric.h"
