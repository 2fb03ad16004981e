#pragma once

namespace cx::cpu {

struct ProductLoops {};

}  // namespace cx::cpu
