#include "cxarray/backend/cpu/tiny.h"

#include <cstring>

#include "cxarray/backend/cpu/instruction_set.h"
#include "cxarray/backend/cpu/patch.h"

namespace cx::cpu {
namespace {

constexpr size_t kMaxPlanes = 2 * (kMaxArity + 1);
constexpr size_t kPlaneBytes = kMaxTinyElements * kMaxItemSize / 2;
constexpr uint16_t kInOrder[kMaxPlanes] = {0, 1, 2, 3, 4, 5, 6, 7};

}  // namespace

void compute_tiny(const Elementwise& step, const Shape& shape,
                  std::span<const ReadyOperand> operands, std::byte* result) {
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
