#include "cxarray/backend/cpu/fused/registers.h"

#include <algorithm>

namespace cx::cpu {
namespace {

using Operation = Bytecode::Operation;

void drop_unused(std::vector<Operation>& operations, std::vector<bool>& used) {
  for (size_t i = operations.size(); i-- > 0;) {
    auto& slots = operations[i].slots;
    if (!used[slots[0]] && !used[slots[operations[i].results() - 1]]) slots.clear();
    for (const uint16_t plane : slots) used[plane] = true;
  }
  std::erase_if(operations, [](const Operation& each) { return each.slots.empty(); });
}

class Allocator {
 public:
  explicit Allocator(Bytecode& code)
      : code_(code), writers_(code.homes.size()), placed_(code.homes.size()) {
    for (const Operation& operation : code.operations) {
      for (size_t i = 0; i < operation.results(); ++i) {
        writers_[operation.slots[i]] = &operation;
      }
    }
  }

  /// Walks backwards, so that a plane takes a register at its last use.
  void run() {
    for (const Bytecode::Result& result : code_.results) {
      take(result.slots.real);
      take(result.slots.imag);
    }
    for (size_t i = code_.operations.size(); i-- > 0;) {
      const Operation& operation = code_.operations[i];
      // An operand can share with a result only if a loop wrote it. A load may turn out
      // to be uniform, and then its one vector is read again and again.
      for (size_t j = 0; j < operation.slots.size(); ++j) {
        const Operation* writer = writers_[operation.slots[j]];
        if (j < operation.results() || !operation.loop || !writer || !writer->loop)
          take(operation.slots[j]);
      }
      for (size_t j = 0; j < operation.results(); ++j) {
        free_[operation.width()].push_back(code_.homes[operation.slots[j]]);
      }
      for (const uint16_t plane : operation.slots) take(plane);
    }
  }

 private:
  void take(uint16_t plane) {
    if (placed_[plane] || !writers_[plane]) return;
    placed_[plane] = true;
    const int64_t width = writers_[plane]->width();
    if (free_[width].empty()) {
      free_[width].push_back(code_.end);
      code_.end.varying += width;
      // Loops may read a vector more, and it keeps planes off each other's cache sets.
      code_.end.vectors += 1;
    }
    code_.homes[plane] = free_[width].back();
    code_.homes[plane].width = width;
    free_[width].pop_back();
  }

  Bytecode& code_;
  std::vector<const Operation*> writers_;  ///< By plane. A uniform one has none.
  std::vector<bool> placed_;
  std::vector<Bytecode::Home> free_[kMaxItemSize + 1];  ///< By width.
};

}  // namespace

void assign_registers(Bytecode& code) {
  std::vector<bool> used(code.homes.size());
  used[Bytecode::kZeros] = true;
  for (const Bytecode::Result& result : code.results) {
    used[result.slots.real] = used[result.slots.imag] = true;
  }
  drop_unused(code.operations, used);
  drop_unused(code.prologue, used);
  std::erase_if(code.constants, [&](const auto& each) { return !used[each.plane]; });
  for (size_t plane = 0; plane < used.size(); ++plane) {
    if (used[plane] && code.homes[plane].uniform)
      code.homes[plane].vectors = code.end.vectors++;
  }
  Allocator(code).run();
}

}  // namespace cx::cpu
