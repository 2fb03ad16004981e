#pragma once

namespace cx::cpu {

struct FftLoops {};

}  // namespace cx::cpu
