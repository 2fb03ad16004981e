#pragma once

#include <functional>

#include "cxarray/graph/value.h"
#include "cxarray/plan/kernel.h"

namespace cx {

/// Set while this thread traces, when nothing that it records may run.
inline thread_local bool is_tracing = false;

/// Traces `combine(element, update)`, which must give the element's dtype. Returns null
/// if that is anything but elementwise ops on the two and on scalars.
std::shared_ptr<const Combiner> trace_combiner(
    const std::function<Value(Value, Value)>& combine, DType element, DType update,
    bool reorderable);

}  // namespace cx
