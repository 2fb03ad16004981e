#include "cxarray/backend/cpu/sort_search.h"

#include "cxarray/backend/cpu/sort_keys.h"
#include "cxarray/core/element.h"

namespace cx::cpu {
namespace {

template <typename T>
struct Bisection {
  using Keys = SortKeys<T>;
  using Element = typename Keys::Element;

  /// Several searches go in step, so that they wait for their loads together.
  template <int Count, bool Right>
  static void search_from(const SortedSearch& search, int64_t first) {
    const auto key_at = [](const std::byte* element) {
      return Keys::key(read_element<Element>(element));
    };
    typename Keys::Key sought[Count];
    int64_t places[Count] = {};
    for (int i = 0; i < Count; ++i)
      sought[i] = key_at(search.values + (first + i) * search.value_stride);
    const auto goes_after = [&, table = search.table, stride = search.table_stride](
                                int i, int64_t place) {
      const auto found = key_at(table + place * stride);
      return Right ? found <= sought[i] : found < sought[i];
    };
    for (int64_t length = search.length; length > 1; length -= length / 2) {
      for (int i = 0; i < Count; ++i)
        places[i] += -int64_t{goes_after(i, places[i] + length / 2)} & (length / 2);
    }
    for (int i = 0; i < Count; ++i)
      search.places[first + i] = places[i] + goes_after(i, places[i]);
  }

  template <bool Right>
  static void search_side(const SortedSearch& search) {
    constexpr int kInStep = 8;
    int64_t i = 0;
    for (; i + kInStep <= search.count; i += kInStep)
      search_from<kInStep, Right>(search, i);
    for (; i < search.count; ++i) search_from<1, Right>(search, i);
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
