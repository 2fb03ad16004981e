#include "cxarray/backend/cpu/fused/tiny.h"

#include <cstring>

#include "cxarray/backend/cpu/fused/patch.h"
#include "cxarray/backend/cpu/instruction_set.h"
#include "cxarray/backend/cpu/pair_loops.h"
#include "cxarray/ops/op.h"

namespace cx::cpu {
namespace {

constexpr size_t kMaxPlanes = std::size(kSlotsInOrder);
constexpr size_t kPlaneBytes = kMaxTinyElements * kMaxItemSize;

class Stepper {
 public:
  Stepper(const Elementwise& step, std::span<const ReadyOperand> operands)
      : set_(instruction_set()), operands_(operands), result_(step.result) {
    if (step.is_cast) {
      loop_ = set_.loops().cast(step.loop, step.result);
      return;
    }
    if (is_complex(step.loop)) loop_ = set_.pair_loops().map(step.op, step.loop);
    paired_ = loop_ != nullptr;
    if (!paired_) loop_ = set_.loops().map(step.op, step.loop);
  }

  [[nodiscard]] bool is_split(Type type) const { return is_complex(type) && !paired_; }

  /// `place(i)` gives the Patch or Line of an operand. Past kMaxTinyElements, the loop
  /// must be able to take every array as it lies.
  void run(int64_t elements, auto place, std::byte* result, bool has_room) const {
    alignas(kVectorBytes) std::byte scratch[kMaxPlanes][kPlaneBytes];
    Plane planes[kMaxPlanes];
    size_t used = 0;
    const auto take = [&](Type type, size_t mask) {
      const Parts parts{scratch[used], scratch[used + is_split(type)]};
      planes[used++] = {parts.real, mask};
      if (is_split(type)) planes[used++] = {parts.imag, mask};
      return parts;
    };

    const Parts computed = take(result_, kVarying);
    const bool direct = has_room && !is_split(result_);
    if (direct) planes[0].data = result;

    for (size_t i = 0; i < operands_.size(); ++i) {
      const Type type = operands_[i].type;
      const auto& patch = place(i);
      auto* array = const_cast<std::byte*>(operands_[i].data);
      const int64_t width = size_of(type) >> is_split(type);
      const int64_t spare = elements * width % kVectorBytes;
      if (patch.steps_by(0)) {
        const int64_t lanes = kVectorBytes >> __builtin_ctzll(width);
        load_for(type)({0, 0, 1, lanes, 0, 0, 0}, array, take(type, 0));
      } else if (spare == 0 && !is_split(type) && patch.steps_by(width)) {
        planes[used++] = {array + patch.offset(), kVarying};
      } else {
        const Parts parts = take(type, kVarying);
        if (spare != 0) {
          // Whatever the stack holds could send a whole vector down a slow path.
          const Parts last = parts + (elements * width - spare);
          std::memset(last.real, 0, kVectorBytes);
          std::memset(last.imag, 0, kVectorBytes);
        }
        patch.transfer(load_for(type), array, parts);
      }
    }

    loop_(planes, kSlotsInOrder, elements);
    if (direct) return;
    const auto find = is_complex(result_) && paired_ ? set_.transfers().store_pairs
                                                     : set_.transfers().store;
    find(result_, false)({0, 0, 1, elements, 0, size_of(result_), 0}, result, computed);
  }

 private:
  [[nodiscard]] Transfer load_for(Type type) const {
    return is_complex(type) && paired_ ? set_.transfers().load_pairs(type)
                                       : set_.transfers().load(type);
  }

  const InstructionSet& set_;
  std::span<const ReadyOperand> operands_;
  Type result_;
  MapLoop loop_ = nullptr;
  bool paired_ = false;
};

}  // namespace

void copy_tile(const Shape& shape, const ReadyOperand& operand, std::byte* result) {
  const auto& [data, type, strides] = operand;
  const Transfers& transfers = instruction_set().transfers();
  const Transfer load =
      (is_complex(type) ? transfers.load_pairs : transfers.load)(type);
  Patch(shape, *strides).transfer(load, const_cast<std::byte*>(data), {result, result});
}

void compute_tiny(const Elementwise& step, const Shape& shape,
                  std::span<const ReadyOperand> operands, std::byte* result) {
  if (!step.is_cast && step.op == "copy"_op)
    return copy_tile(shape, operands[0], result);
  const int64_t elements = count(shape);
  const Stepper stepper(step, operands);
  if (shape.size() == 1) {
    const auto line = [&](size_t i) {
      return Line{0, (*operands[i].strides)[0], elements};
    };
    return stepper.run(elements, line, result, elements > 1);
  }
  const auto patch = [&](size_t i) { return Patch(shape, *operands[i].strides); };
  stepper.run(elements, patch, result, elements > 1);
}

void fold_tiny(Op op, const ReadyOperand& operand, int64_t elements,
               std::byte* result) {
  const InstructionSet& set = instruction_set();
  const auto& [data, type, strides] = operand;
  alignas(kVectorBytes) std::byte scratch[2][kPlaneBytes];
  const Parts parts{scratch[0], scratch[1]};
  set.transfers().load(type)({0, 0, 1, elements, 0, strides->back(), 0},
                             const_cast<std::byte*>(data), parts);

  alignas(kVectorBytes) std::byte total[2][kVectorBytes] = {};
  alignas(kVectorBytes) std::byte zeros[kVectorBytes] = {};
  const Plane planes[] = {{total[0], kVarying},
                          {total[1], kVarying},
                          {parts.real, kVarying},
                          {parts.imag, kVarying},
                          {zeros, 0}};
  set.loops().fold(op, type)(planes, is_complex(type) ? kSlotsInOrder : kRealSlots, 1,
                             elements);
  if (op == "add"_op && is_inexact(type)) {
    static constexpr uint16_t kPlusZero[][3] = {{0, 0, 4}, {1, 1, 4}};
    for (size_t part = 0; part <= is_complex(type); ++part) {
      set.loops().map(op, real_of(type))(planes, kPlusZero[part], 1);
    }
  }
  set.transfers().store(type, false)({0, 0, 1, 1, 0, size_of(type), 0}, result,
                                     {total[0], total[1]});
}

bool is_line(const Shape& shape, const Strides& strides) {
  for (size_t axis = 1; axis < shape.size(); ++axis) {
    if (strides[axis - 1] != strides[axis] * shape[axis]) return false;
  }
  return !shape.empty();
}

void compute_lines(const Elementwise& step, const Shape& shape,
                   std::span<const ReadyOperand> operands, std::byte* result) {
  const Stepper stepper(step, operands);
  bool as_they_lie = !stepper.is_split(step.result);
  for (const auto& [data, type, strides] : operands) {
    as_they_lie &= strides->back() == 0 ||
                   (strides->back() == size_of(type) && !stepper.is_split(type));
  }
  const int64_t total = count(shape);
  for (int64_t first = 0, elements; first < total; first += elements) {
    const int64_t left = total - first;
    const int64_t most = as_they_lie ? left - left % kVectorBytes : 0;
    elements = most != 0 ? most : std::min(left, kMaxTinyElements);
    const auto line = [&](size_t i) {
      const int64_t stride = operands[i].strides->back();
      return Line{first * stride, stride, elements};
    };
    stepper.run(elements, line, result + first * size_of(step.result), true);
  }
}

}  // namespace cx::cpu
