#pragma once

namespace cx::cpu {

struct RecurrenceLoops {};

}  // namespace cx::cpu
