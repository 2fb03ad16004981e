#include "cxarray/backend/metal/fft_tables.h"

#include <bit>
#include <cstring>

#include "cxarray/backend/fourier.h"
#include "cxarray/core/cache.h"
#include "cxarray/core/error.h"

namespace cx::metal {
namespace {

constexpr int64_t kLargestEvenRadix = 8;
/// Up to this order, a table has every root.
constexpr int64_t kDirectOrder = 1 << 14;
constexpr int64_t kCachedFilterBytes = 32 << 20;
/// What a filter weighs besides its bytes.
constexpr int64_t kFilterWeight = 4096;

Cache<std::shared_ptr<Ref<Buffer>>>& filters() {
  static auto& instance = *new Cache<std::shared_ptr<Ref<Buffer>>>(kCachedFilterBytes);
  return instance;
}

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

msl::Twiddles lay_out_twiddles(int64_t turns, int64_t terms, bool by_term) {
  const int bits =
      turns * terms <= kDirectOrder ? 0 : int(std::bit_width<uint64_t>(turns) / 2);
  const int fine_turns = bits == 0 ? int(turns) : 1 << bits;
  return {int(terms), bits, by_term ? 1 : int(terms), by_term ? fine_turns : 1};
}

Ref<Buffer> stage_table(int64_t length, bool in_pairs) {
  const int64_t root_bytes = 2 * part_bytes(in_pairs);
  const int64_t roots = length + msl::kUnitRoots;
  const auto fill = [=](std::byte* table) {
    const Shape radices = stage_radices(length);
    std::byte* to = table;
    int64_t turns = length;
    for (size_t stage = 0; stage < radices.size(); ++stage) {
      const int64_t blocks = length / turns;
      turns /= radices[stage];
      std::byte* units = table + (length + stage * msl::kLargestRadix) * root_bytes;
      for (int64_t j = 0; j < radices[stage]; ++j) {
        units = put_root(units, fourier::unit_root(j, radices[stage]), in_pairs);
        for (int64_t turn = 0; j != 0 && turn < turns; ++turn) {
          to = put_root(to, fourier::unit_root(j * turn * blocks, length), in_pairs);
        }
      }
    }
    to = table + roots * root_bytes;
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
                        roots * root_bytes + length * sizeof(uint16_t), fill);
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

Ref<Buffer> twiddle_table(int64_t turns, msl::Twiddles layout, bool in_pairs) {
  const int64_t root_bytes = 2 * part_bytes(in_pairs);
  const int64_t terms = layout.terms;
  const int64_t fine = layout.bits == 0 ? turns : int64_t{1} << layout.bits;
  const int64_t coarse = layout.bits == 0 ? 0 : divide_up(turns, fine);
  const auto fill = [=](std::byte* table) {
    const auto put = [&](int64_t place, int64_t k, double less) {
      put_root(table + place * root_bytes, fourier::unit_root(k, turns * terms) - less,
               in_pairs);
    };
    for (int64_t k = 0; k < terms; ++k) {
      for (int64_t low = 0; low < fine; ++low) {
        put(low * layout.turn_step + k * layout.term_step, low * k, coarse != 0);
      }
      for (int64_t high = 0; high < coarse; ++high) {
        put((fine + high) * terms + k, high * fine * k, 0);
      }
    }
  };
  return fourier::table(
      format("metal twiddles {} {} {}", root_bytes, terms, layout.turn_step), turns,
      (fine + coarse) * terms * root_bytes, fill);
}

Ref<Buffer> chirp_table(int64_t length, bool in_pairs) {
  const auto fill = [=](std::byte* to) {
    for (int64_t k = 0; k < length; ++k) {
      to = put_root(to, fourier::chirp(k, length), in_pairs);
    }
  };
  return fourier::table(in_pairs ? "metal chirps in pairs" : "metal chirps", length,
                        length * 2 * part_bytes(in_pairs), fill);
}

std::shared_ptr<Ref<Buffer>> filter_shelf(std::string_view key, int64_t nbytes) {
  if (const auto* known = filters().find(key)) return *known;
  auto shelf = std::make_shared<Ref<Buffer>>();
  if (nbytes <= kCachedFilterBytes)
    filters().insert(key, shelf, nbytes + kFilterWeight);
  return shelf;
}

void forget_filters() { filters().clear(); }

}  // namespace cx::metal
