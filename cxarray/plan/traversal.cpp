#include "cxarray/plan/traversal.h"

namespace cx {

Traversal::Traversal(const Kernel& kernel, bool reduced_first)
    : inputs(kernel.inputs), indices(kernel.indices), outputs(kernel.outputs) {
  const size_t axes = kernel.domain.size();
  Order order;
  Shape place(axes);
  for (const bool reducing : {reduced_first, !reduced_first}) {
    for (size_t axis = 0; axis < axes; ++axis) {
      if (has_axis(kernel.reduced, axis) != reducing) continue;
      reduced |= AxisSet{reducing} << order.size();
      place[axis] = order.size();
      order.push_back(axis);
      domain.push_back(kernel.domain[axis]);
    }
  }
  for_each_access([&](Access& access) {
    const Strides strides = access.strides;
    for (size_t axis = 0; axis < axes; ++axis)
      access.strides[axis] = strides[order[axis]];
    for (Wrap& wrap : access.wraps) wrap.axis = place[wrap.axis];
  });
}

void Traversal::merge_axes() {
  for (auto inner = std::ssize(domain) - 1; inner > 0; --inner) {
    const int64_t outer = inner - 1;
    bool even = has_axis(reduced, outer) == has_axis(reduced, inner);
    for_each_access([&](const Access& access) {
      even &= access.strides[outer] == access.strides[inner] * domain[inner];
      for (const Wrap& wrap : access.wraps) even &= wrap.axis != inner;
    });
    if (!even) continue;
    for_each_access([&](Access& access) {
      access.strides.erase(outer);
      for (Wrap& wrap : access.wraps) {
        if (wrap.axis == outer) wrap.from *= domain[inner];
        if (wrap.axis > inner) --wrap.axis;
      }
    });
    domain[inner] *= domain[outer];
    domain.erase(outer);
    const AxisSet below = (AxisSet{1} << outer) - 1;
    reduced = (reduced & below) | ((reduced >> 1) & ~below);
  }
}

int64_t reduced_run(const Kernel& kernel) {
  int64_t run = 1;
  for (size_t axis = kernel.domain.size();
       axis-- > 0 && has_axis(kernel.reduced, axis);) {
    run *= kernel.domain[axis];
  }
  return run;
}

}  // namespace cx
