#include "cxarray/plan/overlap.h"

#include <algorithm>
#include <numeric>

namespace cx {
namespace {

constexpr int kMostTries = 256;

int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b < 0); }
int64_t ceil_divide(int64_t a, int64_t b) { return a / b + (a % b > 0); }

/// Looks for whole numbers, each within its bounds, whose weighted sum is in a range.
class Search {
 public:
  /// Unless `apart`, terms of equal weight become one, which is quicker.
  void add(int64_t weight, int64_t least, int64_t most, bool apart = false) {
    if (weight == 0) return;
    if (weight < 0) return add(-weight, -most, -least, apart);
    for (Term& term : terms_) {
      if (apart || term.weight != weight) continue;
      term.least += least;
      term.most += most;
      return;
    }
    terms_.push_back({weight, least, most, {}});
  }

  /// With `but_zero`, the numbers may not all be zero.
  bool might_reach(int64_t low, int64_t high, bool but_zero) {
    std::ranges::sort(terms_, {}, &Term::weight);
    Reach reach;
    for (Term& term : terms_) {
      term.below = reach;
      reach = {reach.low + term.weight * term.least,
               reach.high + term.weight * term.most,
               std::gcd(reach.period, term.weight)};
    }
    return search(terms_.size(), low, high, but_zero);
  }

 private:
  /// The sums that some terms can make.
  struct Reach {
    int64_t low = 0;
    int64_t high = 0;
    int64_t period = 0;
  };
  struct Term {
    int64_t weight;
    int64_t least;
    int64_t most;
    Reach below;  ///< Of the lighter terms.
  };

  /// The heaviest term goes first, since it leaves the fewest choices.
  bool search(size_t terms, int64_t low, int64_t high, bool but_zero) {
    if (terms == 0) return low <= 0 && high >= 0 && !but_zero;
    const auto& [weight, least, most, below] = terms_[terms - 1];
    const int64_t period = std::gcd(weight, below.period);
    if (ceil_divide(low, period) > floor_divide(high, period)) return false;
    const int64_t last = std::min(most, floor_divide(high - below.low, weight));
    for (int64_t n = std::max(least, ceil_divide(low - below.high, weight)); n <= last;
         ++n) {
      if (++tries_ > kMostTries ||
          search(terms - 1, low - n * weight, high - n * weight, but_zero && n == 0)) {
        return true;
      }
    }
    return false;
  }

  SmallVector<Term, 8> terms_;
  int tries_ = 0;
};

}  // namespace

bool conflicts(const Footprint& read, const Footprint& write, const Shape& domain) {
  // In step, the unknowns are how far one index is from the other. An element may
  // overwrite what it has itself read.
  const bool in_step =
      read.access.strides == write.access.strides && read.access.wraps.empty();
  Search search;
  for (size_t axis = 0; axis < domain.size(); ++axis) {
    const int64_t last = domain[axis] - 1;
    if (in_step) {
      search.add(read.access.strides[axis], -last, last, true);
    } else {
      search.add(read.access.strides[axis], 0, last);
      search.add(write.access.strides[axis], -last, 0);
    }
  }
  for (const Wrap& wrap : read.access.wraps) search.add(wrap.jump, 0, 1);
  const int64_t ahead = write.address - read.address;
  return search.might_reach(ahead - read.itemsize + 1, ahead + write.itemsize - 1,
                            in_step);
}

}  // namespace cx
