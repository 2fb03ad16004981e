// What the other kernels assume of a device. self_test.cpp checks the answers.

#include <metal_stdlib>

namespace cx_probe {

// The operands come from memory, so that the compiler cannot fold them.
struct Probe {
  float a;
  float b;
  float minus_square;  // -(a * a), rounded.
  float sum;
  float sum_error;
  float product;
  float product_error;
  float unfused;
  uint simd_lanes;
};

}  // namespace cx_probe

[[kernel]] void cx_self_test(device cx_probe::Probe* probes [[buffer(1)]],
                             device metal::atomic_uint* counter [[buffer(2)]],
                             uint position [[thread_position_in_grid]]) {
  cx_probe::Probe probe = probes[position];
  const float a = probe.a;
  const float b = probe.b;

  // Fast math would simplify both errors to zero.
  probe.sum = a + b;
  const float b_rounded = probe.sum - a;
  probe.sum_error = (a - (probe.sum - b_rounded)) + (b - b_rounded);
  probe.product = a * b;
  probe.product_error = metal::fma(a, b, -probe.product);

  probe.unfused = a * a + probe.minus_square;
  probe.simd_lanes = metal::simd_sum(1u);
  probes[position] = probe;

  uint seen = metal::atomic_load_explicit(counter, metal::memory_order_relaxed);
  while (!metal::atomic_compare_exchange_weak_explicit(counter, &seen, seen + 1u,
                                                       metal::memory_order_relaxed,
                                                       metal::memory_order_relaxed)) {
  }
}
