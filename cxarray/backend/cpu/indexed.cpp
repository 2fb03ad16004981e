#include "cxarray/backend/cpu/indexed.h"

#include <algorithm>
#include <functional>

#include "cxarray/core/element.h"
#include "cxarray/ops/op.h"

namespace cx::cpu {
namespace {

/// Enough elements to cover the wait for main memory.
constexpr int64_t kPrefetchDistance = 32;

/// Calls `Move::part(element's part, plane's part)` for each part of each element.
template <typename Move, typename Word, bool Complex>
void each_element(std::byte* array, const int64_t* offsets, int64_t count,
                  Parts planes) {
  for (int64_t i = 0; i < std::min(count, kPrefetchDistance); ++i)
    __builtin_prefetch(array + offsets[i]);
  for (int64_t i = 0; i < count; ++i) {
    __builtin_prefetch(array + offsets[std::min(i + kPrefetchDistance, count - 1)]);
    std::byte* element = array + offsets[i];
    Move::template part<Word>(element, planes.real + i * sizeof(Word));
    if (Complex)
      Move::template part<Word>(element + sizeof(Word), planes.imag + i * sizeof(Word));
  }
}

struct Load {
  template <typename Word>
  static void part(const std::byte* element, std::byte* plane) {
    write_element(plane, read_element<Word>(element));
  }
};

struct Store {
  template <typename Word>
  static void part(std::byte* element, const std::byte* plane) {
    write_element(element, read_element<Word>(plane));
  }
};

template <typename Operator>
struct Combine {
  template <typename Word>
  static void part(std::byte* element, const std::byte* plane) {
    write_element<Word>(
        element, Operator()(read_element<Word>(element), read_element<Word>(plane)));
  }
};

/// Integers of either sign are unsigned words, which wrap.
template <typename Move>
IndexedTransfer loop_for(Type type) {
  switch (type) {
    case Type::float32:
      return each_element<Move, float, false>;
    case Type::float64:
      return each_element<Move, double, false>;
    case Type::complex64:
      return each_element<Move, float, true>;
    case Type::complex128:
      return each_element<Move, double, true>;
    default:
      break;
  }
  switch (size_of(type)) {
    case 1:
      return each_element<Move, uint8_t, false>;
    case 2:
      return each_element<Move, uint16_t, false>;
    case 4:
      return each_element<Move, uint32_t, false>;
    default:
      return each_element<Move, uint64_t, false>;
  }
}

}  // namespace

IndexedTransfer gather_loop(Type type) { return loop_for<Load>(type); }

IndexedTransfer scatter_loop(Op op, Type type) {
  if (op == "copy"_op) return loop_for<Store>(type);
  if (type == Type::boolean) return nullptr;
  if (op == "add"_op) return loop_for<Combine<std::plus<>>>(type);
  return op == "subtract"_op ? loop_for<Combine<std::minus<>>>(type) : nullptr;
}

}  // namespace cx::cpu
