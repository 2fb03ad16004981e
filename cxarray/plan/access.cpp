#include "cxarray/plan/access.h"

#include <algorithm>
#include <numeric>

namespace cx {
namespace {

/// A node's axes, with neighbours merged wherever its input is evenly spaced across
/// them. The fewer there are, the more views line up with them.
struct MergedAxes {
  Shape extents;
  Strides strides;
  Shape shifts;

  MergedAxes(const Shape& shape, const Strides& input, const Shape& rolls) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const int64_t shift = rolls.empty() ? 0 : rolls[axis];
      if (axis > 0 && shift == 0 && shifts.back() == 0 &&
          strides.back() == input[axis] * shape[axis]) {
        extents.back() *= shape[axis];
        strides.back() = input[axis];
      } else {
        extents.push_back(shape[axis]);
        strides.push_back(input[axis]);
        shifts.push_back(shift);
      }
    }
  }

  [[nodiscard]] Shape index_of(int64_t element) const {
    Shape index(extents.size());
    for (size_t axis = extents.size(); axis-- > 0; element /= extents[axis]) {
      index[axis] = element % extents[axis];
    }
    return index;
  }

  [[nodiscard]] int64_t bytes_for(const Shape& index) const {
    return std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
  }
};

/// How a node's index moves along one axis of the domain: by `step` each time, and by
/// `jump` more on reaching `from`.
struct Motion {
  Shape step;
  Shape jump;
  int64_t from = 0;  ///< Zero if it never jumps.
};

Shape minus(Shape a, const Shape& b, int64_t times = 1) {
  for (size_t i = 0; i < a.size(); ++i) a[i] -= times * b[i];
  return a;
}

const Wrap* wrap_on(const Access& access, size_t axis) {
  for (const Wrap& wrap : access.wraps) {
    if (wrap.axis == static_cast<int64_t>(axis)) return &wrap;
  }
  return nullptr;
}

/// Guesses the motion from the first elements. It is right if the index never leaves
/// the node's shape, which the caller checks.
Motion motion_along(const Access& outer, size_t axis, int64_t extent, int64_t itemsize,
                    const MergedAxes& axes) {
  const Wrap* wrap = wrap_on(outer, axis);
  const auto index_at = [&](int64_t i) {
    const int64_t jump = wrap && i >= wrap->from ? wrap->jump : 0;
    return axes.index_of((outer.offset + i * outer.strides[axis] + jump) / itemsize);
  };
  Motion motion{Shape(axes.extents.size()), Shape(axes.extents.size())};
  const int64_t sample = wrap && wrap->from == 1 ? 1 : 0;
  if (sample + 1 < extent) motion.step = minus(index_at(sample + 1), index_at(sample));
  if (wrap) {
    motion.from = wrap->from;
    motion.jump =
        minus(minus(index_at(wrap->from), index_at(0)), motion.step, wrap->from);
  }
  return motion;
}

/// The least and greatest of `i * step + (i >= from ? jump : 0)` for `i` below
/// `extent`.
std::pair<int64_t, int64_t> reach(int64_t extent, int64_t step, int64_t from,
                                  int64_t jump) {
  return std::minmax({int64_t{0}, std::max<int64_t>(from - 1, 0) * step,
                      from * step + jump, (extent - 1) * step + jump});
}

/// Adds to `access` the wrap that comes of rolling axis `rolled` of the node, whose
/// index starts at `start` and lies on both sides of the shift.
bool add_roll(Access& access, std::span<const Motion> motions, const MergedAxes& axes,
              size_t rolled, int64_t start) {
  std::optional<size_t> driver;
  for (size_t axis = 0; axis < motions.size(); ++axis) {
    if (motions[axis].jump[rolled] != 0) return false;
    if (motions[axis].step[rolled] == 0) continue;
    if (driver || wrap_on(access, axis)) return false;
    driver = axis;
  }
  const int64_t step = motions[*driver].step[rolled];
  const int64_t shift = axes.shifts[rolled];
  const int64_t turn = axes.extents[rolled] * axes.strides[rolled];
  const auto axis = static_cast<int64_t>(*driver);
  if (turn == 0) return true;
  if (step > 0) {
    access.offset += turn;
    access.wraps.push_back({axis, (shift - start + step - 1) / step, -turn});
  } else {
    access.wraps.push_back({axis, (start - shift) / -step + 1, turn});
  }
  return true;
}

}  // namespace

Access identity_access(const Shape& domain, int64_t itemsize) {
  return {0, Layout::dense(domain, itemsize).strides, {}};
}

Access reduced_access(const Shape& domain, AxisSet reduced, Type type) {
  Shape kept = domain;
  for (size_t axis = 0; axis < kept.size(); ++axis) {
    if (has_axis(reduced, axis)) kept[axis] = 1;
  }
  return {0, Layout::dense(kept, size_of(type)).broadcast(domain)->strides, {}};
}

std::optional<Access> compose(const Access& outer, const Shape& domain,
                              const Shape& shape, int64_t itemsize,
                              const Strides& strides, const Shape& shifts) {
  if (shifts.empty() && domain == shape && outer == identity_access(shape, itemsize)) {
    return Access{0, strides, {}};
  }
  const MergedAxes axes(shape, strides, shifts);
  const Shape start = axes.index_of(outer.offset / itemsize);
  Shape lowest = start;
  Shape highest = start;
  Access access{axes.bytes_for(start), {}, {}};
  std::vector<Motion> motions;
  for (size_t axis = 0; axis < domain.size(); ++axis) {
    const Motion& motion =
        motions.emplace_back(motion_along(outer, axis, domain[axis], itemsize, axes));
    for (size_t i = 0; i < start.size(); ++i) {
      const auto [low, high] =
          reach(domain[axis], motion.step[i], motion.from, motion.jump[i]);
      lowest[i] += low;
      highest[i] += high;
      if (lowest[i] < 0 || highest[i] >= axes.extents[i]) return std::nullopt;
    }
    access.strides.push_back(axes.bytes_for(motion.step));
    if (const int64_t jump = axes.bytes_for(motion.jump)) {
      access.wraps.push_back({static_cast<int64_t>(axis), motion.from, jump});
    }
  }

  // Element i of a rolled axis is element i - shift of the input, wrapped round.
  for (size_t i = 0; i < start.size(); ++i) {
    const int64_t shift = axes.shifts[i];
    access.offset -= shift * axes.strides[i];
    if (highest[i] < shift) {
      access.offset += axes.extents[i] * axes.strides[i];
    } else if (lowest[i] < shift && !add_roll(access, motions, axes, i, start[i])) {
      return std::nullopt;
    }
  }
  return access;
}

Wrap wrap_on(const Access& access, const Shape& domain, int64_t axis) {
  const auto* found = std::ranges::find(access.wraps, axis, &Wrap::axis);
  return found != access.wraps.end() ? *found : Wrap{axis, domain[axis], 0};
}

bool steps_by(const Access& access, int64_t itemsize) {
  int64_t bits = 0;
  for (const int64_t stride : access.strides) bits |= stride;
  for (const Wrap& wrap : access.wraps) bits |= wrap.jump;
  return (bits & (itemsize - 1)) == 0;
}

}  // namespace cx
