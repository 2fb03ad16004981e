// Linear interpolation of ready arrays. _signals.py composes it for all other cases.

#include <cmath>

#include "cxarray/core/element.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/sources.h"
#include "cxarray/runtime/evaluate.h"
#include "cxarray/runtime/ordering.h"
#include "cxarray/runtime/pass.h"
#include "python/src/common_device.h"
#include "python/src/numbers.h"
#include "python/src/parts.h"

namespace cx::python {
namespace {

/// Up to so many times the size of a tiny array, recording the steps of the search
/// takes longer than computing the operands and searching.
constexpr int64_t kPointsAtOnce = 64;
/// The work for a point, in fused additions.
constexpr int64_t kPointWork = 32;

/// A vector of doubles that is on the host.
class Table {
 public:
  explicit Table(const Value& value)
      : first_(value.node->data() + value.layout.offset),
        stride_(value.layout.strides[0]),
        size_(value.size()) {}

  double operator[](int64_t i) const {
    return read_element<double>(first_ + i * stride_);
  }

  [[nodiscard]] int64_t size() const { return size_; }

  /// The last segment that starts at or before `x`, or else the first.
  [[nodiscard]] int64_t segment_of(double x, int64_t guess) const {
    const Table& knots = *this;
    const auto holds = [&](int64_t i) {
      return int{knots[i] <= x} & int{x < knots[i + 1]};
    };
    if (holds(guess)) return guess;
    if (guess + 2 < size_ && holds(guess + 1)) return guess + 1;
    int64_t first = 0;
    for (int64_t length = size_ - 1; length > 1; length -= length / 2) {
      first += -int64_t{knots[first + length / 2] <= x} & (length / 2);
    }
    return first;
  }

 private:
  const std::byte* first_;
  int64_t stride_;
  int64_t size_;
};

/// It has the bits of `_on_segments` in _signals.py.
double on_segment(double x, double x0, double y0, double x1, double y1) {
  if (x == x1) return y1;
  const double gap = x1 - x0;
  const double slope = (y1 - y0) / (gap == 0 ? INFINITY : gap);
  // An infinite end gives NaN when approached from one side, but not from the other.
  double line = slope * (x - x0) + y0;
  if (std::isnan(line)) line = slope * (x - x1) + y1;
  if (std::isnan(line) && y0 == y1 && !std::isnan(x)) line = y0;
  return x == x0 && line != y0 ? y0 : line;
}

void interpolate_range(const Table points, const Table knots, const Table heights,
                       int64_t first, int64_t count, double* results) {
  const int64_t last = knots.size() - 1;
  int64_t segment = 0;
  for (int64_t i = first; i < first + count; ++i) {
    const double point = points[i];
    if (point > knots[last]) {
      results[i] = heights[last];
    } else if (point < knots[0]) {
      results[i] = heights[0];
    } else {
      segment = knots.segment_of(point, segment);
      results[i] = on_segment(point, knots[segment], heights[segment],
                              knots[segment + 1], heights[segment + 1]);
    }
  }
}

/// The elements of a ready value in C order, as a ready vector.
Value flattened(const Value& value) {
  if (auto flat = value.layout.reshaped({value.size()}, sizeof(double)))
    return value.view(*std::move(flat));
  return flattened(computed(arrange(value, c_order(value.ndim()))));
}

nb::object interpolate(Arguments arguments) {
  constexpr std::string_view caller = "interp";
  const auto [points, abscissae, ordinates] =
      arguments.match(caller, {"x", "xp", "fp"}, 3);
  CommonDevice device(caller);
  const auto read = [&](nb::handle argument) {
    device.include(argument);
    return array_argument(argument, caller).array().read();
  };
  const Value values[] = {read(points), read(abscissae), read(ordinates)};
  const auto& [x, xp, fp] = values;
  const auto is_double = [](const Value& value) {
    return value.dtype == Type::float64;
  };
  if (!std::ranges::all_of(values, is_double) || xp.ndim() != 1 ||
      xp.shape() != fp.shape() || xp.size() < 2 || x.size() == 0 ||
      !is_worth_storing(x) || Recorder::listening() ||
      effective(device.device()) == Device::gpu) {
    return nb::none();
  }
  if (x.size() <= kPointsAtOnce * tuning.tiny_elements &&
      backlog.work <= tuning.chunk_work) {
    const Ref<Node> nodes[] = {x.node, xp.node, fp.node};
    settle(nodes);
  }
  if (!std::ranges::all_of(values, is_at_hand)) return nb::none();

  Value result = uninitialized(Type::float64, x.shape(), c_order(x.ndim()));
  result.device = device.device();
  const Value flat = flattened(x);
  const Table sought(flat);
  const Table knots(xp);
  const Table heights(fp);
  auto* results = reinterpret_cast<double*>(result.node->data());
  run_in_ranges("interp", x.size(), kPointWork, [&](int64_t first, int64_t count) {
    interpolate_range(sought, knots, heights, first, count, results);
  });
  return new_result(std::move(result));
}

}  // namespace

void define_interpolation(nb::module_& module) {
  define<interpolate>(module, "interpolate", "Interpolate at once, or give None.");
}

}  // namespace cx::python
