#pragma once

#include <string_view>
#include <vector>

#include "cxarray/backend/cpu/loops.h"
#include "cxarray/backend/cpu/transfers.h"

namespace cx::cpu {

struct FftLoops;
struct PairLoops;
struct ProductLoops;
struct RecurrenceLoops;
struct SortLoops;
struct ExtremeSearch;

/// One build of the code in simd/.
struct InstructionSet {
  std::string_view name;
  const Loops& (*loops)();
  const Transfers& (*transfers)();
  const PairLoops& (*pair_loops)();
  const FftLoops& (*fft_loops)();
  const ProductLoops& (*product_loops)();
  const RecurrenceLoops& (*recurrence_loops)();
  const SortLoops& (*sort_loops)();
  void (*find_extremes)(const ExtremeSearch&);
};

/// The names of those that this build has and this processor runs, fastest last.
std::vector<std::string_view> available_instruction_sets();

/// The one in use. It starts as the fastest.
const InstructionSet& instruction_set();

/// Raises ValueError if it is not available. Call `clear_caches` afterwards.
void use_instruction_set(std::string_view name);

}  // namespace cx::cpu
