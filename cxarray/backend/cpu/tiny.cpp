#include "cxarray/backend/cpu/tiny.h"

#include <cstring>

#include "cxarray/backend/cpu/instruction_set.h"
#include "cxarray/backend/cpu/partwise.h"
#include "cxarray/backend/cpu/patch.h"

namespace cx::cpu {
namespace {

constexpr size_t kMaxPlanes = 2 * (kMaxArity + 1);
constexpr size_t kPlaneBytes = kMaxTinyElements * kMaxItemSize;
constexpr uint16_t kInOrder[kMaxPlanes] = {0, 1, 2, 3, 4, 5, 6, 7};

/// Returns false unless the step is real arithmetic on dense parts.
bool compute_parts(const Elementwise& step, const Shape& shape,
                   std::span<const ReadyOperand> operands, std::byte* result) {
  if (step.is_cast || !is_complex(step.loop) || !is_partwise(step.op) ||
      count(shape) == 1)
    return false;
  const Type part = real_of(step.loop);
  const Strides dense{size_of(part)};
  ReadyOperand parts[kMaxArity];
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!Patch(shape, *operands[i].strides).steps_by(size_of(step.loop))) return false;
    parts[i] = {operands[i].data, part, &dense};
  }
  compute_tiny({step.op, part, part}, {2 * count(shape)}, {parts, operands.size()},
               result);
  return true;
}

}  // namespace

void compute_tiny(const Elementwise& step, const Shape& shape,
                  std::span<const ReadyOperand> operands, std::byte* result) {
  if (compute_parts(step, shape, operands, result)) return;
  const InstructionSet& set = instruction_set();
  const Transfers& transfers = set.transfers();
  const int64_t elements = count(shape);
  alignas(kVectorBytes) std::byte scratch[kMaxPlanes][kPlaneBytes];
  Plane planes[kMaxPlanes];
  size_t used = 0;
  const auto take = [&](Type type, size_t mask) {
    Parts parts{scratch[used], scratch[used + 1]};
    planes[used++] = {parts.real, mask};
    if (is_complex(type)) planes[used++] = {parts.imag, mask};
    return parts;
  };

  const Parts computed = take(step.result, kVarying);
  const bool direct = elements > 1 && !is_complex(step.result);
  if (direct) planes[0].data = result;

  for (const auto& [data, type, strides] : operands) {
    auto* array = const_cast<std::byte*>(data);
    const Patch patch(shape, *strides);
    const int64_t size = size_of(real_of(type));
    const int64_t spare = elements * size % kVectorBytes;
    if (patch.steps_by(0)) {
      const int64_t lanes = kVectorBytes >> __builtin_ctzll(size);
      transfers.load(type)({0, 0, 1, lanes, 0, 0, 0}, array, take(type, 0));
    } else if (spare == 0 && !is_complex(type) && patch.steps_by(size)) {
      planes[used++] = {array, kVarying};
    } else {
      const Parts parts = take(type, kVarying);
      if (spare != 0) {
        // Whatever the stack holds could send a whole vector down a slow path.
        const Parts last = parts + (elements * size - spare);
        std::memset(last.real, 0, kVectorBytes);
        std::memset(last.imag, 0, kVectorBytes);
      }
      patch.transfer(transfers.load(type), array, parts);
    }
  }

  const Loops& loops = set.loops();
  const MapLoop loop =
      step.is_cast ? loops.cast(step.loop, step.result) : loops.map(step.op, step.loop);
  loop(planes, kInOrder, elements);
  if (direct) return;
  transfers.store(step.result, false)({0, 0, 1, elements, 0, size_of(step.result), 0},
                                      result, computed);
}

}  // namespace cx::cpu
