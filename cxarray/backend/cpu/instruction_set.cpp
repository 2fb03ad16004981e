#include "cxarray/backend/cpu/instruction_set.h"

#include <string>

#include "cxarray/core/error.h"

namespace cx::cpu {

// The build compiles simd/ into each of these, and defines CX_WITH_<NAME> if it has.
namespace baseline {
extern const InstructionSet kInstructionSet;
}  // namespace baseline
namespace avx2 {
extern const InstructionSet kInstructionSet;
}  // namespace avx2
namespace avx512 {
extern const InstructionSet kInstructionSet;
}  // namespace avx512

namespace {

#ifdef __x86_64__
// Older compilers cannot test for a level by name. No processor has these features
// without the rest of their level, and the tests cover the system's support too.
[[maybe_unused]] bool runs_x86_64_v3() {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
}

[[maybe_unused]] bool runs_x86_64_v4() {
  return runs_x86_64_v3() && __builtin_cpu_supports("avx512f") &&
         __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}
#endif

struct Dispatch {
  Dispatch() {
#ifdef CX_WITH_BASELINE
    available.push_back(baseline::kInstructionSet);
#endif
#ifdef CX_WITH_AVX2
    if (runs_x86_64_v3()) available.push_back(avx2::kInstructionSet);
#endif
#ifdef CX_WITH_AVX512
    if (runs_x86_64_v4()) available.push_back(avx512::kInstructionSet);
#endif
    if (available.empty()) {
      fail<RuntimeError>(
          "cxarray was built for another processor. Build it again without "
          "CXARRAY_HOST_ONLY.");
    }
    current = &available.back();
  }

  std::vector<InstructionSet> available;
  const InstructionSet* current;
};

Dispatch& dispatch() {
  // Never destroyed, since other threads may still compute while the process exits.
  static Dispatch* const instance = new Dispatch;
  return *instance;
}

}  // namespace

std::vector<std::string_view> available_instruction_sets() {
  std::vector<std::string_view> names;
  for (const InstructionSet& set : dispatch().available) names.push_back(set.name);
  return names;
}

const InstructionSet& instruction_set() { return *dispatch().current; }

void use_instruction_set(std::string_view name) {
  std::string choices;
  for (const InstructionSet& set : dispatch().available) {
    if (set.name == name) {
      dispatch().current = &set;
      return;
    }
    choices += choices.empty() ? "" : ", ";
    choices += set.name;
  }
  fail<ValueError>("The instruction set '{}' is not available. Choose from: {}.", name,
                   choices);
}

}  // namespace cx::cpu
