#pragma once

// What the FFTs of every device share: factors, roots of unity and cached tables.

#include <complex>
#include <functional>
#include <string_view>

#include "cxarray/core/buffer.h"
#include "cxarray/core/layout.h"

namespace cx::fourier {

/// The prime factors of `n` up to `largest_prime`, and what they leave.
struct Factors {
  /// The odd primes, rising, after the twos in groups of at most `largest_even`, which
  /// are as equal as they can be.
  Shape radices;
  int64_t rest;  ///< Unless it is 1, the transform needs a convolution.
};

Factors factorise(int64_t n, int64_t largest_prime, int64_t largest_even);

/// The divisor of `n` that is nearest to its root from below.
int64_t middle_divisor(int64_t n);

/// The first length from `least` on that has no prime factor above 5.
int64_t smooth_length(int64_t least);

/// The same from `2 n - 1` on.
int64_t convolution_length(int64_t n);

/// `exp(-2 pi i k / n)` for any k, within an ulp, and exact on the axes.
std::complex<double> unit_root(int64_t k, int64_t n);

/// Bluestein's `exp(-pi i k^2 / n)`.
std::complex<double> chirp(int64_t k, int64_t n);

/// The table with that name and length, which `fill` writes unless it is still cached.
///
/// The cache is bounded in bytes, so ask at each launch and keep the table no longer.
/// Needs the graph lock. `fill` may ask for other tables. Raises MemoryError.
Ref<Buffer> table(std::string_view name, int64_t n, int64_t nbytes,
                  const std::function<void(std::byte*)>& fill);

void forget_tables();

}  // namespace cx::fourier
