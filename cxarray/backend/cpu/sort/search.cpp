#include "cxarray/backend/cpu/sort/search.h"

#include <algorithm>

#include "cxarray/backend/cpu/sort/keys.h"
#include "cxarray/core/element.h"

namespace cx::cpu {
namespace {

template <typename T>
struct Bisection {
  using Keys = SortKeys<T>;
  using Element = typename Keys::Element;
  using Key = typename Keys::Key;

  static Key key_at(const std::byte* element) {
    return Keys::key(read_element<Element>(element));
  }

  /// Several searches go in step, so that they wait for their loads together. Each
  /// ends from `start` to `start + length`.
  template <int Count, bool Right>
  static void bisect(const SortedSearch& search, const Key* sought, int64_t start,
                     int64_t length, int64_t* results) {
    int64_t places[Count];
    std::fill_n(places, Count, start);
    const auto goes_after = [&, table = search.table, stride = search.table_stride](
                                int i, int64_t place) {
      const auto found = key_at(table + place * stride);
      return Right ? found <= sought[i] : found < sought[i];
    };
    for (; length > 1; length -= length / 2) {
      for (int i = 0; i < Count; ++i)
        places[i] += -int64_t{goes_after(i, places[i] + length / 2)} & (length / 2);
    }
    for (int i = 0; i < Count; ++i)
      results[i] = places[i] + (length > 0 && goes_after(i, places[i]));
  }

  /// A block's extremes bound the places of the rest, closely if the values are in
  /// order or vary slowly.
  template <bool Right>
  static void search_side(const SortedSearch& search) {
    constexpr int kInStep = 8;
    constexpr int64_t kBlock = 64;
    for (int64_t first = 0; first < search.count; first += kBlock) {
      const int64_t count = std::min(kBlock, search.count - first);
      Key sought[kBlock];
      Key extremes[] = {~Key{0}, 0};
      for (int64_t i = 0; i < count; ++i) {
        sought[i] = key_at(search.values + (first + i) * search.value_stride);
        extremes[0] = std::min(extremes[0], sought[i]);
        extremes[1] = std::max(extremes[1], sought[i]);
      }
      int64_t ends[] = {0, search.length};
      if (count > kInStep) bisect<2, Right>(search, extremes, 0, search.length, ends);
      const int64_t length = ends[1] - ends[0];
      int64_t* places = search.places + first;
      int64_t i = 0;
      for (; i + kInStep <= count; i += kInStep)
        bisect<kInStep, Right>(search, sought + i, ends[0], length, places + i);
      for (; i < count; ++i)
        bisect<1, Right>(search, sought + i, ends[0], length, places + i);
    }
  }

  static void search_all(const SortedSearch& search) {
    search.right ? search_side<true>(search) : search_side<false>(search);
  }

  static constexpr auto value = &search_all;
};

}  // namespace

void search_sorted(const SortedSearch& search) {
  kByType<Bisection>[static_cast<size_t>(search.type)](search);
}

}  // namespace cx::cpu
