// The Sorter for integers that take few values.

#include <algorithm>
#include <limits>
#include <utility>

#include "cxarray/backend/cpu/sort/keys.h"
#include "cxarray/backend/cpu/sort/sorter.h"
#include "cxarray/core/buffer.h"
#include "cxarray/core/element.h"

namespace cx::cpu {
namespace {

constexpr int64_t kShortestCounted = 256;
constexpr int64_t kMostKeys = 1 << 16;

/// Each piece counts its own keys. Then it deals its elements to the places that follow
/// those of the smaller keys, and of the same key in the pieces before it.
template <typename T>
class CountingSorter final : public Sorter {
 public:
  CountingSorter(const SortSpec& spec, int threads, std::unique_ptr<Sorter> otherwise)
      : spec_(spec),
        otherwise_(std::move(otherwise)),
        pieces_(
            std::max(std::clamp<int64_t>(spec.length / shortest_piece(), 1, threads),
                     spec.length / longest_piece() / 4)),
        room_(std::min(2 * spec.length / pieces_, sizeof(T) == 1 ? 256 : kMostKeys)),
        buffer_(Buffer::allocate(pieces_ * room_ * sizeof(int64_t))),
        places_(reinterpret_cast<int64_t*>(buffer_->host())) {}

  int64_t begin(const std::byte* input, std::byte* output) override {
    input_ = input;
    output_ = output;
    step_ = Step::survey;
    return pieces_;
  }

  void run(int64_t piece) override {
    if (step_ == Step::otherwise) return otherwise_->run(piece);
    const SortSpec spec = spec_;
    const int64_t first = spec.length / pieces_ * piece;
    const int64_t end =
        piece + 1 < pieces_ ? first + spec.length / pieces_ : spec.length;
    const auto element = [&, input = input_](int64_t i) {
      return read_element<typename Keys::Element>(input + i * spec.input_stride);
    };
    int64_t* places = places_ + piece * room_;
    // The two limits matter only if another thread changes an input shared with NumPy.
    const auto tally = [&, least = least_, last = Key(keys_ - 1)](auto x) {
      return places[std::min<Key>(Keys::key(x) - least, last)]++;
    };
    const auto place = [&, output = output_](auto x) {
      return output + std::min(tally(x), spec.length - 1) * spec.output_stride;
    };

    if (step_ == Step::survey) {
      Key least = Keys::key(element(first));
      Key most = least;
      for (int64_t i = first; i < end && fits(least, most); i += kShortestCounted) {
        for (int64_t j = i; j < std::min(i + kShortestCounted, end); ++j) {
          const Key key = Keys::key(element(j));
          least = key < least ? key : least;
          most = key > most ? key : most;
        }
      }
      places[0] = least;
      places[1] = most;
    } else if (step_ == Step::count) {
      std::fill_n(places, keys_, 0);
      for (int64_t i = first; i < end; ++i) tally(element(i));
    } else if (spec.gives_positions) {
      for (int64_t i = first; i < end; ++i) write_element(place(element(i)), i);
    } else {
      for (int64_t i = first; i < end; ++i)
        write_element(place(element(i)), element(i));
    }
  }

  int64_t next_round() override {
    if (step_ == Step::otherwise) return otherwise_->next_round();
    if (step_ == Step::survey) return end_survey();
    if (step_ == Step::deal) return 0;
    int64_t total = 0;
    for (int64_t key = 0, keys = keys_, room = room_, end = pieces_ * room; key < keys;
         ++key) {
      for (int64_t i = key; i < end; i += room)
        total += std::exchange(places_[i], total);
    }
    step_ = Step::deal;
    return pieces_;
  }

 private:
  using Keys = SortKeys<T>;
  using Key = typename Keys::Key;
  enum class Step { survey, count, deal, otherwise };

  [[nodiscard]] bool fits(Key least, Key most) const {
    return most - least < Key(room_);
  }

  int64_t end_survey() {
    least_ = std::numeric_limits<Key>::max();
    Key most = 0;
    for (int64_t piece = 0; piece < pieces_; ++piece) {
      least_ = std::min<Key>(least_, places_[piece * room_]);
      most = std::max<Key>(most, places_[piece * room_ + 1]);
    }
    if (!fits(least_, most)) {
      step_ = Step::otherwise;
      return otherwise_->begin(input_, output_);
    }
    keys_ = most - least_ + 1;
    step_ = Step::count;
    return pieces_;
  }

  SortSpec spec_;
  std::unique_ptr<Sorter> otherwise_;
  int64_t pieces_;
  int64_t room_;  ///< For so many keys.
  Ref<Buffer> buffer_;
  /// By piece and then key. Before that it has each piece's bounds, and then its
  /// counts.
  int64_t* places_;

  const std::byte* input_ = nullptr;
  std::byte* output_ = nullptr;
  Step step_{};
  Key least_ = 0;
  int64_t keys_ = 0;
};

template <typename T>
struct Counting {
  static std::unique_ptr<Sorter> make(const SortSpec& spec, int threads,
                                      std::unique_ptr<Sorter> otherwise) {
    if constexpr (std::is_integral_v<T>) {
      return std::make_unique<CountingSorter<T>>(spec, threads, std::move(otherwise));
    } else {
      return otherwise;
    }
  }

  static constexpr auto value = &make;
};

}  // namespace

std::unique_ptr<Sorter> counting_if_apt(const SortSpec& spec, int threads,
                                        std::unique_ptr<Sorter> otherwise) {
  // A quicksort of values gains from repeats by itself, and one of positions cannot.
  const bool gains = spec.gives_positions || size_of(spec.type) <= 2;
  if (!gains || spec.selects() || spec.length < kShortestCounted) return otherwise;
  return kByType<Counting>[static_cast<size_t>(spec.type)](spec, threads,
                                                           std::move(otherwise));
}

}  // namespace cx::cpu
