#pragma once

#include <vector>

#include "cxarray/plan/kernel.h"

namespace cx::cpu {

/// The lines along the reduced axis of a kernel, numbered in C order.
struct Lines {
  /// A number of bytes for each operand.
  struct Step {
    int64_t input = 0;
    int64_t keys = 0;
    int64_t output = 0;

    Step operator*(int64_t n) const { return {input * n, keys * n, output * n}; }
    Step operator+(const Step& other) const {
      return {input + other.input, keys + other.keys, output + other.output};
    }
    friend bool operator==(const Step&, const Step&) = default;
  };
  struct Axis {
    int64_t extent;
    Step step;
  };

  explicit Lines(const Kernel& kernel) {
    const Access& input = kernel.inputs.front();
    const Access& keys = kernel.inputs.back();
    const Access& output = kernel.outputs[0];
    origin = {input.offset, keys.offset, output.offset};
    for (size_t i = 0; i < kernel.domain.size(); ++i) {
      const Axis axis{kernel.domain[i],
                      {input.strides[i], keys.strides[i], output.strides[i]}};
      if (has_axis(kernel.reduced, i)) {
        length = axis.extent;
        along = axis.step;
        continue;
      }
      count *= axis.extent;
      if (!others.empty() && others.back().step == axis.step * axis.extent) {
        others.back() = {others.back().extent * axis.extent, axis.step};
      } else {
        others.push_back(axis);
      }
    }
    if (others.empty()) others.push_back({1, {}});
  }

  /// Where a line starts.
  [[nodiscard]] Step start(int64_t line) const {
    Step result = origin;
    for (size_t i = others.size() - 1; i > 0; --i) {
      result = result + others[i].step * (line % others[i].extent);
      line /= others[i].extent;
    }
    return result + others[0].step * line;
  }

  int64_t count = 1;
  int64_t length = 1;
  Step origin;
  Step along;
  std::vector<Axis> others;  ///< At least one. Those that run on are merged.
};

}  // namespace cx::cpu
