#include "cxarray/backend/fourier.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "cxarray/core/cache.h"

namespace cx::fourier {
namespace {

constexpr int64_t kCachedBytes = 32 << 20;
/// What an entry weighs besides its bytes.
constexpr int64_t kTableWeight = 4096;

Cache<Ref<Buffer>>& tables() {
  static auto& instance = *new Cache<Ref<Buffer>>(kCachedBytes);
  return instance;
}

/// The cosine and sine of `k / n` eighths of a turn, where `0 <= k <= n`.
std::complex<double> in_first_octant(int64_t k, int64_t n) {
  // The angle is the sum of two doubles, since its rounding would cost another ulp.
  constexpr double kEighth = std::numbers::pi / 4;
  constexpr double kEighthLow = 3.061616997868383e-17;
  const double ratio = double(k) / double(n);
  const double ratio_low = std::fma(-ratio, double(n), double(k)) / double(n);
  const double angle = ratio * kEighth;
  const double low =
      std::fma(ratio, kEighth, -angle) + (ratio * kEighthLow + ratio_low * kEighth);
  const double cosine = std::cos(angle);
  const double sine = std::sin(angle);
  return {cosine - low * sine, sine + low * cosine};
}

}  // namespace

Factors factorise(int64_t n, int64_t largest_prime, int64_t largest_even) {
  Factors factors;
  int twos = std::countr_zero(uint64_t(n));
  n >>= twos;
  const int most = std::countr_zero(uint64_t(largest_even));
  for (int groups = (twos + most - 1) / most; groups > 0; --groups) {
    const int share = (twos + groups - 1) / groups;
    factors.radices.push_back(int64_t{1} << share);
    twos -= share;
  }
  for (int64_t prime = 3; prime <= largest_prime && n > 1; prime += 2) {
    for (; n % prime == 0; n /= prime) factors.radices.push_back(prime);
  }
  factors.rest = n;
  return factors;
}

int64_t middle_divisor(int64_t n) {
  auto divisor = int64_t(std::sqrt(double(n)));
  while (n % divisor != 0) --divisor;
  return divisor;
}

int64_t smooth_length(int64_t least) {
  auto best = int64_t(std::bit_ceil(uint64_t(least)));
  for (int64_t fives = 1; fives < best; fives *= 5) {
    for (int64_t odd = fives; odd < best; odd *= 3) {
      const auto twos = int64_t(std::bit_ceil(uint64_t((least + odd - 1) / odd)));
      best = std::min(best, odd * twos);
    }
  }
  return best;
}

int64_t convolution_length(int64_t n) { return smooth_length(2 * n - 1); }

std::complex<double> unit_root(int64_t k, int64_t n) {
  k %= n;
  if (k < 0) k += n;
  const int64_t octant = 8 * k / n;
  const int64_t past = 8 * k % n;
  const std::complex<double> near = in_first_octant(octant % 2 ? n - past : past, n);
  const bool swapped = (octant + 1) & 2;
  const double cosine = swapped ? near.imag() : near.real();
  const double sine = swapped ? near.real() : near.imag();
  return {(octant + 2) & 4 ? 0.0 - cosine : cosine, octant & 4 ? sine : 0.0 - sine};
}

std::complex<double> chirp(int64_t k, int64_t n) {
  return unit_root(int64_t(__int128{k} * k % (2 * n)), 2 * n);
}

Ref<Buffer> table(std::string_view name, int64_t n, int64_t nbytes,
                  const std::function<void(std::byte*)>& fill) {
  std::string key(name);
  key.append(reinterpret_cast<const char*>(&n), sizeof n);
  if (const Ref<Buffer>* known = tables().find(key)) return *known;
  Ref<Buffer> made = Buffer::allocate(nbytes);
  fill(made->host());
  if (nbytes <= kCachedBytes) tables().insert(key, made, nbytes + kTableWeight);
  return made;
}

void forget_tables() { tables().clear(); }

}  // namespace cx::fourier
