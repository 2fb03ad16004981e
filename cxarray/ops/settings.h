#pragma once

// What an operation with a kernel of its own needs to know, besides its operands.

#include <array>
#include <cstdint>
#include <variant>

namespace cx {

struct MatmulSettings {
  std::array<bool, 2> conjugates{};  ///< Whether each input stands for its conjugate.

  [[nodiscard]] int64_t key() const { return conjugates[0] + 2 * conjugates[1]; }
  friend bool operator==(const MatmulSettings&, const MatmulSettings&) = default;
};

/// The sum over j of `x[j] * exp(-2 pi i j k / n)`, along each transformed axis.
struct FftSettings {
  enum class Form : uint8_t {
    complex,    ///< Along any number of axes.
    from_real,  ///< Along one axis, of which it keeps the first n / 2 + 1 terms.
    /// From those terms, along one axis. It ignores the imaginary parts of term 0 and,
    /// for an even n, of term n / 2.
    to_real,
  };
  /// What divides the sums. Its n is the product of the transformed lengths.
  enum class Divisor : uint8_t { one, root_of_n, n };

  Form form = Form::complex;
  bool inverse = false;  ///< The exponent is positive. Any form may have either sign.
  Divisor divisor = Divisor::one;
  bool odd = false;  ///< Whether the n of `to_real` is.

  /// The n of an axis whose input has `extent` elements.
  [[nodiscard]] int64_t length(int64_t extent) const {
    return form == Form::to_real ? 2 * (extent - 1) + odd : extent;
  }
  [[nodiscard]] int64_t result_extent(int64_t extent) const {
    return form == Form::from_real ? extent / 2 + 1 : length(extent);
  }
  [[nodiscard]] int64_t key() const {
    return int(form) + 4 * int(divisor) + 16 * inverse + 32 * odd;
  }
  friend bool operator==(const FftSettings&, const FftSettings&) = default;
};

enum class Routine : uint8_t;  // See ops/routines.h.

struct LinalgSettings {
  Routine routine{};
  uint8_t options = 0;  ///< Bits whose meaning the routine gives.

  [[nodiscard]] int64_t key() const { return int(routine) + 256 * options; }
  friend bool operator==(const LinalgSettings&, const LinalgSettings&) = default;
};

/// A sort that need only put one element, or two neighbours, in place, with none that
/// is larger before and none that is smaller after. A backend may sort all the same.
struct PartitionSettings {
  int64_t rank = 0;
  bool with_next = false;

  [[nodiscard]] int64_t key() const { return 1 + 2 * rank + with_next; }
  friend bool operator==(const PartitionSettings&, const PartitionSettings&) = default;
};

struct NoSettings {
  [[nodiscard]] int64_t key() const { return 0; }
  friend bool operator==(const NoSettings&, const NoSettings&) = default;
};

using Settings = std::variant<NoSettings, MatmulSettings, FftSettings, LinalgSettings,
                              PartitionSettings>;

/// Tells apart any two settings of one kind.
inline int64_t key_of(const Settings& settings) {
  return std::visit([](const auto& each) { return each.key(); }, settings);
}

/// Code that a node carries to the backends. The graph only tells one from another.
struct Attachment {
  virtual ~Attachment() = default;
  const int64_t id = ++count;

 private:
  static inline int64_t count = 0;
};

}  // namespace cx
