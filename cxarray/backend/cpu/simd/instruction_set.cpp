#include "cxarray/backend/cpu/instruction_set.h"

#define CX_QUOTE(name) #name
#define CX_NAME_OF(name) CX_QUOTE(name)

namespace cx::cpu::CX_ISA {

const Loops& loops();
const Transfers& transfers();
const PairLoops& pair_loops();
const FftLoops& fft_loops();
const ProductLoops& product_loops();
const RecurrenceLoops& recurrence_loops();
const SortLoops& sort_loops();
void find_extremes(const ExtremeSearch& search);

// A constant, so that no code for this instruction set runs before the processor has
// been checked.
extern constinit const InstructionSet kInstructionSet{
    CX_NAME_OF(CX_ISA), loops,      transfers,    pair_loops, fft_loops, product_loops,
    recurrence_loops,   sort_loops, find_extremes};

}  // namespace cx::cpu::CX_ISA
