#include "cxarray/backend/cpu/indexing/indexed.h"

#include <algorithm>
#include <cstring>
#include <utility>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include "cxarray/core/element.h"
#include "cxarray/ops/op.h"

namespace cx::cpu {
namespace {

/// Enough elements to cover the wait for main memory.
constexpr int64_t kPlacesAhead = 48;
/// Amid random accesses, hardware prefetchers fall behind on plain streams too.
constexpr int64_t kStreamAhead = 192;
/// So many of the widest elements fill a cache line.
constexpr int64_t kGroup = 4;
/// One thread owns all of a page, which hardware prefetchers do not leave.
constexpr int kPageBits = 12;
/// An owner sifts so many updates at a time, while the last ones' places arrive.
constexpr int64_t kSifted = 128;
/// From here on, a call of `memcpy` beats a loop over elements.
constexpr int64_t kLongRowBytes = 64;

enum class Reuse { none = 0, soon = 3 };

template <Reuse reuse = Reuse::soon>
void prefetch(const void* address) {
  __builtin_prefetch(address, 0, int(reuse));
  // GCC drops a call of a function that does nothing but prefetch.
  asm volatile("");
}

/// Calls `visit(i)` for each place, and `fetch(i)` for one in each group.
[[gnu::always_inline]] inline void each_place(int64_t count, bool prefetches,
                                              auto place, auto fetch, auto visit) {
  int64_t i = 0;
  if (prefetches) {
    for (int64_t j = 0; j < std::min(count, kPlacesAhead); ++j) prefetch(place(j));
    for (; i + kGroup + kPlacesAhead <= count; i += kGroup) {
      fetch(i);
#pragma GCC unroll 4
      for (int64_t j = 0; j < kGroup; ++j) {
        prefetch(place(i + j + kPlacesAhead));
        visit(i + j);
      }
    }
  }
  for (; i + kGroup <= count; i += kGroup) {
    fetch(i);
#pragma GCC unroll 4
    for (int64_t j = 0; j < kGroup; ++j) visit(i + j);
  }
  for (; i < count; ++i) visit(i);
}

template <typename T>
void write_past_cache(std::byte* to, T value) {
#ifdef __x86_64__
  if constexpr (sizeof value == sizeof(int)) {
    return _mm_stream_si32(reinterpret_cast<int*>(to), __builtin_bit_cast(int, value));
  } else if constexpr (sizeof value >= sizeof(long long)) {
    long long words[sizeof value / sizeof(long long)];
    std::memcpy(words, &value, sizeof value);
    for (size_t i = 0; i < std::size(words); ++i)
      _mm_stream_si64(reinterpret_cast<long long*>(to) + i, words[i]);
    return;
  }
#endif
  write_element(to, value);
}

template <typename Word>
struct PairOf {
  typedef Word Type __attribute__((vector_size(2 * sizeof(Word))));
};

/// The loops for elements of one Word, or of two that go as one vector.
///
/// Each works on its own copy of a Run, which its stores cannot be taken to change.
template <typename Word, bool Complex>
struct Elements {
  using Pair = typename PairOf<Word>::Type;
  using Element = std::conditional_t<Complex, Pair, Word>;

  static constexpr int64_t kSize = sizeof(Element);
  /// A posted update is its place and then its element.
  static constexpr int64_t kUpdateBytes = sizeof(std::byte*) + kSize;

  /// Calls `use` with a function that reads the element of a run at an index.
  [[gnu::always_inline]] static void with_reader(const Run& run, auto use) {
    const Parts parts = run.elements;
    const int64_t stride = run.stride;
    if constexpr (Complex) {
      if (parts.imag != parts.real + sizeof(Word)) {
        return use([=](int64_t i) {
          return Pair{read_element<Word>(parts.real + i * sizeof(Word)),
                      read_element<Word>(parts.imag + i * sizeof(Word))};
        });
      }
    }
    use([=](int64_t i) { return read_element<Element>(parts.real + i * stride); });
  }

  template <Op op>
  static void combine(std::byte* place, Element value) {
    if constexpr (op == "add"_op) value = read_element<Element>(place) + value;
    if constexpr (op == "subtract"_op) value = read_element<Element>(place) - value;
    write_element(place, value);
  }

  template <Op op>
  static void combine_row(std::byte* to, const std::byte* from, int64_t step,
                          int64_t count) {
    if (op == "copy"_op && step != 0 && count * kSize >= kLongRowBytes) {
      std::memcpy(to, from, count * kSize);
      return;
    }
#pragma GCC unroll 2
    for (int64_t i = 0; i < count; ++i)
      combine<op>(to + i * kSize, read_element<Element>(from + i * step));
  }

  template <Op op, bool Takes>
  static void rows(const Run run) {
    for (int64_t i = 0; i < run.count; ++i) {
      if (run.prefetches && i + kPlacesAhead < run.count) {
        const std::byte* ahead = run.place(i + kPlacesAhead);
        prefetch(ahead);
        prefetch(ahead + std::min(run.row * kSize - 1, kLongRowBytes));
      }
      std::byte* elements = run.elements.real + i * run.stride;
      Takes ? combine_row<op>(elements, run.place(i), kSize, run.row)
            : combine_row<op>(run.place(i), elements, run.row_step, run.row);
    }
  }

  static void gather(std::byte* array, Int64s offsets, int64_t count, Parts planes) {
    const auto place = [=](int64_t i) { return array + offsets[i]; };
    each_place(
        count, true, place, [](int64_t) {},
        [=](int64_t i) {
          const std::byte* element = place(i);
          write_element(planes.real + i * sizeof(Word), read_element<Word>(element));
          if (Complex) {
            write_element(planes.imag + i * sizeof(Word),
                          read_element<Word>(element + sizeof(Word)));
          }
        });
  }

  template <bool Streaming>
  static void take(const Run& given) {
    if (given.row != 1) return rows<"copy"_op, true>(given);
    const Run run = given;
    const auto place = [&](int64_t i) { return run.place(i); };
    const auto fetch = [&](int64_t i) {
      prefetch(run.positions.address(i + kStreamAhead));
    };
    each_place(run.count, run.prefetches, place, fetch, [&](int64_t i) {
      const auto element = read_element<Element>(place(i));
      std::byte* to = run.elements.real + i * kSize;
      Streaming ? write_past_cache(to, element) : write_element(to, element);
    });
  }

  template <Op op>
  static void scatter(const Run& given) {
    if (given.row != 1) return rows<op, false>(given);
    with_reader(given, [&](auto element) {
      const Run run = given;
      const auto place = [&](int64_t i) { return run.place(i); };
      const auto fetch = [&](int64_t i) {
        prefetch(run.positions.address(i + kStreamAhead));
        prefetch(run.elements.real + (i + kStreamAhead) * run.stride);
      };
      each_place(run.count, run.prefetches, place, fetch,
                 [&](int64_t i) { combine<op>(place(i), element(i)); });
    });
  }

  /// Lists some updates from `first` on whose pages hash into a range, with no branch.
  [[gnu::always_inline]] static int64_t sift(const Run& run, int64_t first,
                                             uint32_t low, uint32_t width,
                                             int64_t* own) {
    // Pages that are dealt in turn would leave each owner only some sets of its cache.
    constexpr uint32_t kGoldenRatio = 0x9e3779b9;
    int64_t count = 0;
    const auto fetch = [&](int64_t i) {
      // The cache is better spent on the table.
      prefetch<Reuse::none>(run.positions.address(first + i + kStreamAhead));
      prefetch<Reuse::none>(run.elements.real +
                            (first + i + kStreamAhead) * run.stride);
    };
    const auto place = [&](int64_t i) { return run.place(first + i); };
    each_place(
        std::min(kSifted, run.count - first), false, place, fetch, [&](int64_t i) {
          const uint32_t page = reinterpret_cast<uintptr_t>(place(i)) >> kPageBits;
          own[count] = first + i;
          count += page * kGoldenRatio - low < width;
        });
    return count;
  }

  template <Op op>
  static void apply_own(const Run& given, uint32_t owner, uint32_t owners) {
    const auto start = [=](uint64_t of) { return (of << 32) / owners; };
    const uint32_t low = start(owner);
    const uint32_t width = start(owner + 1) - low;
    with_reader(given, [&](auto element) {
      const Run run = given;
      int64_t lists[2][kSifted];
      int64_t* due = lists[0];
      int64_t* next = lists[1];
      int64_t due_count = 0;
      for (int64_t first = 0; first < run.count + kSifted; first += kSifted) {
        const int64_t next_count = sift(run, first, low, width, next);
        const auto fetch = [&](int64_t i) { prefetch(run.place(next[i])); };
        const auto apply = [&](int64_t i) {
          combine<op>(run.place(due[i]), element(due[i]));
        };
        const int64_t both = std::min(due_count, next_count);
        for (int64_t i = 0; i < both; ++i) {
          fetch(i);
          apply(i);
        }
        for (int64_t i = both; i < next_count; ++i) fetch(i);
        for (int64_t i = both; i < due_count; ++i) apply(i);
        std::swap(due, next);
        due_count = next_count;
      }
    });
  }

  static std::byte* post(const Run& given, std::byte* end) {
    with_reader(given, [&](auto element) {
      const Run run = given;
      std::byte* update = end;
#pragma GCC unroll 4
      for (int64_t i = 0; i < run.count; ++i, update += kUpdateBytes) {
        write_element(update + sizeof(std::byte*), element(i));
        write_element(update, run.place(i));
      }
    });
    return end + given.count * kUpdateBytes;
  }

  template <Op op>
  static void apply_posted(const std::byte* begin, const std::byte* end,
                           bool prefetches) {
    const auto update = [=](int64_t i) { return begin + i * kUpdateBytes; };
    const auto place = [=](int64_t i) { return read_element<std::byte*>(update(i)); };
    const auto fetch = [=](int64_t i) {
      prefetch(update(i + kStreamAhead / 2));
      prefetch(update(i + kStreamAhead / 2 + kGroup / 2));
    };
    each_place((end - begin) / kUpdateBytes, prefetches, place, fetch, [=](int64_t i) {
      combine<op>(place(i), read_element<Element>(update(i) + sizeof(std::byte*)));
    });
  }

  template <Op op>
  static SharedScatter shared() {
    return {apply_own<op>, post, apply_posted<op>, kUpdateBytes};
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

RunLoop take_loop(Type type, bool streaming) {
  return for_type(type, [=]<typename E>(E) -> RunLoop {
    if (streaming) return E::template take<true>;
    return E::template take<false>;
  });
}

RunLoop scatter_loop(Op op, Type type) {
  return for_type(type, [=]<typename E>(E) -> RunLoop {
    if (op == "copy"_op) return E::template scatter<"copy"_op>;
    if (type == Type::boolean) return nullptr;
    if (op == "add"_op) return E::template scatter<"add"_op>;
    if (op == "subtract"_op) return E::template scatter<"subtract"_op>;
    return nullptr;
  });
}

SharedScatter shared_scatter(Op op, Type type) {
  return for_type(type, [=]<typename E>(E) {
    if (op == "add"_op) return E::template shared<"add"_op>();
    if (op == "subtract"_op) return E::template shared<"subtract"_op>();
    return E::template shared<"copy"_op>();
  });
}

}  // namespace cx::cpu
