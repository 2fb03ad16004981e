#pragma once

#include "cxarray/plan/kernel.h"

namespace cx {

/// An Access to elements of some size, at an absolute address.
struct Footprint {
  const Access& access;
  intptr_t address;
  int64_t itemsize;
};

/// Whether writing one element of `domain` might change what another reads. Where
/// that is hard to tell, it says yes.
bool conflicts(const Footprint& read, const Footprint& write, const Shape& domain);

}  // namespace cx
