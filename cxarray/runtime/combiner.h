#pragma once

#include <functional>

#include "cxarray/graph/value.h"
#include "cxarray/plan/kernel.h"

namespace cx {

/// Traces `combine(element, update)`, which must give the element's dtype. Returns null
/// if that is anything but elementwise ops on the two and on scalars.
std::shared_ptr<const Combiner> trace_combiner(
    const std::function<Value(Value, Value)>& combine, DType element, DType update,
    bool reorderable);

}  // namespace cx
