// The Sorter for long lines of elements of one or two bytes.

#include <algorithm>
#include <utility>

#include "cxarray/backend/cpu/sort_keys.h"
#include "cxarray/backend/cpu/sorter.h"
#include "cxarray/core/buffer.h"
#include "cxarray/core/element.h"

namespace cx::cpu {
namespace {

/// Each piece counts its own keys. Then it deals its elements to the places that follow
/// those of the smaller keys, and of the same key in the pieces before it.
template <typename T>
class CountingSorter final : public Sorter {
 public:
  CountingSorter(const SortSpec& spec, int threads)
      : spec_(spec),
        pieces_(std::min(std::max<int64_t>(threads, spec.length / longest_piece() / 4),
                         spec.length / kKeys + 1)),
        buffer_(Buffer::allocate(pieces_ * kKeys * sizeof(int64_t))),
        places_(reinterpret_cast<int64_t*>(buffer_->host())) {}

  int64_t begin(const std::byte* input, std::byte* output) override {
    input_ = input;
    output_ = output;
    has_counted_ = false;
    return pieces_;
  }

  void run(int64_t piece) override {
    const SortSpec spec = spec_;
    const int64_t each = spec.length / pieces_;
    const int64_t end = piece + 1 < pieces_ ? (piece + 1) * each : spec.length;
    const auto for_each = [&, input = input_](auto visit) {
      for (int64_t i = piece * each; i < end; ++i)
        visit(i, read_element<Element>(input + i * spec.input_stride));
    };
    int64_t* places = places_ + piece * kKeys;
    const auto place_for = [&, output = output_](Element element) {
      // Another thread may be changing an input that is shared with NumPy.
      const int64_t place = std::min(places[Keys::key(element)]++, spec.length - 1);
      return output + place * spec.output_stride;
    };
    if (!has_counted_) {
      std::fill_n(places, kKeys, 0);
      for_each([&](int64_t, Element element) { ++places[Keys::key(element)]; });
    } else if (spec.gives_positions) {
      for_each([&](int64_t i, Element x) { write_element(place_for(x), i); });
    } else {
      for_each([&](int64_t, Element x) { write_element(place_for(x), x); });
    }
  }

  int64_t next_round() override {
    if (std::exchange(has_counted_, true)) return 0;
    int64_t* places = places_;
    int64_t total = 0;
    for (int64_t key = 0, end = pieces_ * kKeys; key < kKeys; ++key) {
      for (int64_t i = key; i < end; i += kKeys)
        total += std::exchange(places[i], total);
    }
    return pieces_;
  }

 private:
  using Keys = SortKeys<T>;
  using Element = typename Keys::Element;
  static constexpr int64_t kKeys = 1 << 8 * sizeof(T);

  SortSpec spec_;
  int64_t pieces_;
  Ref<Buffer> buffer_;
  int64_t* places_;  ///< By piece and then key. At first they are counts.
  const std::byte* input_ = nullptr;
  std::byte* output_ = nullptr;
  bool has_counted_ = false;
};

}  // namespace

bool suits_counting(const SortSpec& spec) {
  const int64_t size = size_of(spec.type);
  return size <= 2 && spec.length >= (1 << 8 * size) / 2;
}

std::unique_ptr<Sorter> counting_sorter(const SortSpec& spec, int threads) {
  switch (spec.type) {
    case Type::boolean:
      return std::make_unique<CountingSorter<bool>>(spec, threads);
    case Type::int8:
      return std::make_unique<CountingSorter<int8_t>>(spec, threads);
    case Type::uint8:
      return std::make_unique<CountingSorter<uint8_t>>(spec, threads);
    case Type::int16:
      return std::make_unique<CountingSorter<int16_t>>(spec, threads);
    default:
      return std::make_unique<CountingSorter<uint16_t>>(spec, threads);
  }
}

}  // namespace cx::cpu
