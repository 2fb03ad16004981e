#include "cxarray/backend/cpu/indexed.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "cxarray/core/element.h"
#include "cxarray/ops/op.h"

namespace cx::cpu {
namespace {

/// Enough elements to cover the wait for main memory.
constexpr int64_t kPrefetchDistance = 32;
/// One thread owns all of a page, which hardware prefetchers do not leave.
constexpr int kPageBits = 12;

/// Calls `visit(i)` for each update, once `place(i)` is on its way to the cache.
void each_update(int64_t count, auto place, auto visit) {
  const int64_t early = std::max<int64_t>(count - kPrefetchDistance, 0);
  for (int64_t i = 0; i < count - early; ++i) __builtin_prefetch(place(i));
#pragma GCC unroll 2
  for (int64_t i = 0; i < early; ++i) {
    __builtin_prefetch(place(i + kPrefetchDistance));
    visit(i);
  }
  for (int64_t i = early; i < count; ++i) visit(i);
}

template <typename Word>
struct PairOf {
  typedef Word Type __attribute__((vector_size(2 * sizeof(Word))));
};

/// The loops for elements of one Word, or of two that go as one vector.
template <typename Word, bool Complex>
struct Elements {
  using Pair = typename PairOf<Word>::Type;
  using Element = std::conditional_t<Complex, Pair, Word>;

  struct [[gnu::packed]] Update {
    int64_t offset;
    Element value;
  };

  static Element at(Parts planes, int64_t i) {
    const Word real = read_element<Word>(planes.real + i * sizeof(Word));
    if constexpr (Complex) {
      return Pair{real, read_element<Word>(planes.imag + i * sizeof(Word))};
    } else {
      return real;
    }
  }

  template <Op op>
  static void combine(std::byte* place, Element value) {
    Element old;
    std::memcpy(&old, place, sizeof old);
    if constexpr (op == "add"_op) value = old + value;
    if constexpr (op == "subtract"_op) value = old - value;
    std::memcpy(place, &value, sizeof value);
  }

  static void gather(std::byte* array, const int64_t* offsets, int64_t count,
                     Parts planes) {
    const auto place = [=](int64_t i) { return array + offsets[i]; };
    each_update(count, place, [=](int64_t i) {
      const std::byte* element = place(i);
      write_element(planes.real + i * sizeof(Word), read_element<Word>(element));
      if (Complex) {
        write_element(planes.imag + i * sizeof(Word),
                      read_element<Word>(element + sizeof(Word)));
      }
    });
  }

  template <Op op>
  static void scatter(std::byte* array, const int64_t* offsets, int64_t count,
                      Parts planes) {
    const auto place = [=](int64_t i) { return array + offsets[i]; };
    each_update(count, place, [=](int64_t i) { combine<op>(place(i), at(planes, i)); });
  }

  static void post(const int64_t* offsets, int64_t shift, int64_t count, Parts planes,
                   std::byte** ends, uint32_t owners) {
    // Pages that are dealt in turn would leave each owner only some sets of its cache.
    constexpr uint32_t kGoldenRatio = 0x9e3779b9;
#pragma GCC unroll 2
    for (int64_t i = 0; i < count; ++i) {
      const int64_t offset = offsets[i] + shift;
      const Element value = at(planes, i);
      const uint32_t hash = uint32_t(offset >> kPageBits) * kGoldenRatio;
      std::byte*& end = ends[uint64_t{hash} * owners >> 32];
      std::byte* const update = std::exchange(end, end + sizeof(Update));
      write_element(update, offset);
      std::memcpy(update + sizeof offset, &value, sizeof value);
    }
  }

  template <Op op>
  static void apply(std::byte* array, const std::byte* begin, const std::byte* end) {
    const auto place = [=](int64_t i) {
      return array + read_element<int64_t>(begin + i * sizeof(Update));
    };
    each_update((end - begin) / sizeof(Update), place, [=](int64_t i) {
      Element value;
      std::memcpy(&value, begin + i * sizeof(Update) + sizeof(int64_t), sizeof value);
      combine<op>(place(i), value);
    });
  }
};

/// Calls `choose` with the Elements of a type. Integers of either sign are unsigned
/// words, which wrap.
auto for_type(Type type, auto choose) {
  if (type == Type::float32) return choose(Elements<float, false>());
  if (type == Type::float64) return choose(Elements<double, false>());
  if (type == Type::complex64) return choose(Elements<float, true>());
  if (type == Type::complex128) return choose(Elements<double, true>());
  if (size_of(type) == 1) return choose(Elements<uint8_t, false>());
  if (size_of(type) == 2) return choose(Elements<uint16_t, false>());
  if (size_of(type) == 4) return choose(Elements<uint32_t, false>());
  return choose(Elements<uint64_t, false>());
}

}  // namespace

IndexedTransfer gather_loop(Type type) {
  return for_type(type, []<typename E>(E) { return &E::gather; });
}

IndexedTransfer scatter_loop(Op op, Type type) {
  return for_type(type, [=]<typename E>(E) -> IndexedTransfer {
    if (op == "copy"_op) return E::template scatter<"copy"_op>;
    if (type == Type::boolean) return nullptr;
    if (op == "add"_op) return E::template scatter<"add"_op>;
    if (op == "subtract"_op) return E::template scatter<"subtract"_op>;
    return nullptr;
  });
}

PostedScatter posted_scatter(Op op, Type type) {
  return for_type(type, [=]<typename E>(E) {
    PostedScatter loops{E::post, E::template apply<"copy"_op>,
                        sizeof(typename E::Update)};
    if (op == "add"_op) loops.apply = E::template apply<"add"_op>;
    if (op == "subtract"_op) loops.apply = E::template apply<"subtract"_op>;
    return loops;
  });
}

}  // namespace cx::cpu
