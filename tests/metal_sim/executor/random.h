#pragma once

#include <cstdint>
#include <numeric>

namespace metal_sim {

/// The SplitMix64 sequence.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t next() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

  uint64_t below(uint64_t bound) { return (__uint128_t{next()} * bound) >> 64; }

 private:
  uint64_t state_;
};

/// The numbers below `count` in a scrambled order, which takes no memory.
class Scramble {
 public:
  Scramble(uint64_t count, Random& random)
      : count_(count), first_(random.below(count)) {
    do {
      step_ = random.below(count);
    } while (std::gcd(step_, count) != 1);
  }

  uint64_t operator[](uint64_t index) const {
    return (first_ + __uint128_t{index} * step_) % count_;
  }

  /// Cheaper than a subscript. It comes round to the start after `count` steps.
  [[nodiscard]] uint64_t after(uint64_t number) const {
    return number + step_ - (number + step_ >= count_ ? count_ : 0);
  }

 private:
  uint64_t count_;
  uint64_t first_;
  uint64_t step_;
};

}  // namespace metal_sim
