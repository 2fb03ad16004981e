#include "cxarray/backend/metal/fft_tables.h"

#include <bit>
#include <cstring>

#include "cxarray/backend/fourier.h"
#include "cxarray/backend/metal/kernels/fft_grid.h"

namespace cx::metal {
namespace {

constexpr int64_t kLargestEvenRadix = 8;
/// Up to this order, a table has every root.
constexpr int64_t kDirectOrder = 1 << 14;

int64_t part_bytes(bool in_pairs) { return sizeof(float) * (in_pairs ? 2 : 1); }

/// Returns where the next entry goes.
std::byte* put_root(std::byte* to, std::complex<double> root, bool in_pairs) {
  for (const double part : {root.real(), root.imag()}) {
    std::memcpy(to, split_double(part).data(), part_bytes(in_pairs));
    to += part_bytes(in_pairs);
  }
  return to;
}

}  // namespace

std::array<float, 2> split_double(double x) {
  const auto high = float(x);
  return {high, float(x - double{high})};
}

Shape stage_radices(int64_t length) {
  return fourier::factorise(length, msl::kLargestRadix, kLargestEvenRadix).radices;
}

Ref<Buffer> stage_table(int64_t length, bool in_pairs) {
  const auto fill = [=](std::byte* to) {
    for (int64_t k = 0; k < length; ++k) {
      to = put_root(to, fourier::unit_root(k, length), in_pairs);
    }
    const Shape radices = stage_radices(length);
    for (int64_t k = 0; k < length; ++k) {
      uint16_t position = 0;
      int64_t digits = k;
      for (const int64_t radix : radices) {
        position = uint16_t(position * radix + digits % radix);
        digits /= radix;
      }
      std::memcpy(to + k * sizeof position, &position, sizeof position);
    }
  };
  return fourier::table(in_pairs ? "metal stages in pairs" : "metal stages", length,
                        length * (2 * part_bytes(in_pairs) + sizeof(uint16_t)), fill);
}

int root_table_bits(int64_t order) {
  return order <= kDirectOrder ? 0 : int(std::bit_width<uint64_t>(order) / 2);
}

Ref<Buffer> root_table(int64_t order, bool in_pairs) {
  const int64_t fine = int64_t{1} << root_table_bits(order);
  const int64_t coarse = divide_up(order, fine);
  const auto fill = [=](std::byte* to) {
    for (int64_t k = 0; k < fine; ++k) {
      to = put_root(to, fourier::unit_root(k, order) - 1.0, in_pairs);
    }
    for (int64_t k = 0; k < coarse; ++k) {
      to = put_root(to, fourier::unit_root(k * fine, order), in_pairs);
    }
  };
  return fourier::table(in_pairs ? "metal roots in pairs" : "metal roots", order,
                        (fine + coarse) * 2 * part_bytes(in_pairs), fill);
}

}  // namespace cx::metal
