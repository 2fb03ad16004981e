#include <cmath>
#include <new>

#include "cxarray/backend/metal/metal_device.h"
#include "cxarray/backend/metal/prelude.h"
#include "cxarray/core/pages.h"

namespace cx::metal {
namespace {

constexpr int64_t kGroups = 4;
constexpr int64_t kProbes = kGroups * kSimdWidth;

/// As in kernels/self_test.metal.
struct Probe {
  float a;
  float b;
  float minus_square;
  float sum;
  float sum_error;
  float product;
  float product_error;
  float unfused;
  uint32_t simd_lanes;
};

/// It has pages of its own, since the pool needs the graph lock.
struct Page {
  Probe probes[kProbes];
  alignas(64) uint32_t counter;
};
static_assert(sizeof(Page) <= Block::kAlignment);

struct UnmapPage {
  void operator()(std::byte* data) const { unmap_pages(data, Block::kAlignment); }
};

/// Operands with full significands and nearby exponents: their sums and products are
/// exact as doubles, round either way as floats, and include ties.
Probe make_probe(int index) {
  Probe probe{};
  probe.a = std::sqrt(static_cast<float>(index) + 2.5f);
  probe.b = std::ldexp(index % 2 ? -1.0f : 1.0f, -(index % 16)) / (probe.a + 0.1f);
  probe.minus_square = -(probe.a * probe.a);
  return probe;
}

std::string fault_in(const Probe& given, const Probe& got) {
  const double sum = double{given.a} + given.b;
  const double product = double{given.a} * given.b;
  if (got.sum != static_cast<float>(sum) ||
      got.product != static_cast<float>(product)) {
    return "it does not round to nearest";
  }
  if (got.sum_error != sum - got.sum) return "the error of a sum is not exact";
  if (got.product_error != product - got.product) {
    return "the error of a product is not exact";
  }
  if (got.unfused != 0) return "it contracts a * b + c";
  if (got.simd_lanes != kSimdWidth) {
    return format("a SIMD group has {} lanes, not {}", got.simd_lanes, kSimdWidth);
  }
  return {};
}

std::string run_probes(MetalDevice& device) {
  const std::string_view files[] = {"cxarray/backend/metal/kernels/self_test.metal"};
  const auto pipeline = device.compile(prelude(files), "cx_self_test");

  const std::unique_ptr<std::byte, UnmapPage> memory(map_pages(Block::kAlignment));
  if (!memory) return "the system is out of memory";
  unpoison(memory.get(), Block::kAlignment);
  Page& page = *new (memory.get()) Page{};
  for (int i = 0; i < kProbes; ++i) page.probes[i] = make_probe(i);

  const auto mapping = device.wrap_pages(memory.get(), Block::kAlignment);
  if (!mapping) return "it is out of memory";
  const Slot slots[] = {{mapping, 0}, {mapping, offsetof(Page, counter)}};
  const auto fence = device.enqueue({.pipeline = pipeline,
                                     .constants = {},
                                     .buffers = slots,
                                     .groups = kGroups,
                                     .threads = kSimdWidth,
                                     .work = kProbes,
                                     .after = {}});
  fence->wait();

  std::string fault = fence->failure();
  for (int i = 0; i < kProbes && fault.empty(); ++i) {
    fault = fault_in(make_probe(i), page.probes[i]);
  }
  if (fault.empty() && page.counter != kProbes) {
    return format("compare-exchange counted {} of {} threads", page.counter, kProbes);
  }
  return fault;
}

}  // namespace

std::string self_test(MetalDevice& device) {
  try {
    return run_probes(device);
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace cx::metal
