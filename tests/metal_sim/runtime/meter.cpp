// The lanes of a SIMD-group go in step, so the nth time that each reaches a site, since
// the last barrier, is one request to memory. Lanes that skip a site only sometimes are
// matched with the wrong turn from there on.

#include "meter.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <unordered_map>
#include <utility>

#include "../executor/system.h"
#include "control.h"

namespace metal_sim::runtime {
namespace {

/// A bit for each byte of a line.
using Bytes = uint64_t;
constexpr uint64_t kLineBytes = 64;

/// The reads, or the writes, of one binding. `Traffic` in __init__.py describes them.
struct Traffic {
  int64_t requested_bytes = 0;
  int64_t distinct_bytes = 0;
  int64_t lines = 0;
  int64_t least_lines = 0;
  std::unordered_map<uint64_t, Bytes> touched;
};

/// What one lane wants of one line.
struct Want {
  uint64_t request;  ///< Its turn and its SIMD-group.
  uint64_t line;
  Bytes bytes;

  bool operator<(const Want& other) const {
    return request != other.request ? request < other.request : line < other.line;
  }
};

struct Site {
  Transfer first;
  std::array<uint32_t, kMaxThreadsPerGroup> turns{};
  std::vector<Want> wants{};

  [[nodiscard]] bool has(const Transfer& transfer) const {
    return transfer.site == first.site && transfer.slot == first.slot;
  }

  void add(const Transfer& transfer) {
    const uint64_t request =
        uint64_t{turns[transfer.thread]++} << 32 | transfer.thread / kSimdWidth;
    for (uint64_t at = transfer.offset, end = at + transfer.size; at < end;) {
      const uint64_t within = at % kLineBytes;
      const uint64_t size = std::min(end - at, kLineBytes - within);
      wants.push_back(
          {request, at / kLineBytes, ~Bytes{0} >> (kLineBytes - size) << within});
      at += size;
    }
  }
};

class Meter {
 public:
  void observe(std::span<const Transfer> transfers) {
    std::vector<Site> sites;
    for (const Transfer& transfer : transfers) {
      auto site = std::ranges::find_if(
          sites, [&](const Site& known) { return known.has(transfer); });
      if (site == sites.end()) site = sites.insert(site, {transfer});
      site->add(transfer);
    }
    for (Site& site : sites) std::sort(site.wants.begin(), site.wants.end());
    const std::lock_guard lock(mutex_);
    for (const Site& site : sites) {
      count(site.wants, traffic_[site.first.slot][site.first.writes]);
    }
  }

  /// As JSON, in the order of the fields in __init__.py.
  [[nodiscard]] std::string describe(const Function& function) const {
    std::string list;
    for (const BufferParameter& parameter : function.buffers) {
      for (const bool writes : {false, true}) {
        const Traffic& traffic = traffic_[parameter.slot][writes];
        if (traffic.lines == 0) continue;
        list += concat(list.empty() ? "[\"" : ",[\"", parameter.name, "\",",
                       writes ? "true," : "false,", traffic.requested_bytes, ",",
                       traffic.distinct_bytes, ",", traffic.lines, ",",
                       traffic.least_lines, "]");
      }
    }
    return concat("[\"", function.name, "\",[", list, "]]\n");
  }

 private:
  static void count(const std::vector<Want>& wants, Traffic& traffic) {
    for (auto want = wants.begin(); want != wants.end();) {
      const uint64_t request = want->request;
      const auto goes_on = [&] {
        return want != wants.end() && want->request == request;
      };
      uint64_t size = 0;
      while (goes_on()) {
        const uint64_t line = want->line;
        Bytes bytes = 0;
        for (; goes_on() && want->line == line; ++want) bytes |= want->bytes;
        Bytes& touched = traffic.touched[line];
        traffic.distinct_bytes += std::popcount(bytes & ~touched);
        touched |= bytes;
        size += std::popcount(bytes);
        ++traffic.lines;
      }
      traffic.requested_bytes += size;
      traffic.least_lines += (size + kLineBytes - 1) / kLineBytes;
    }
  }

  std::mutex mutex_;
  Traffic traffic_[kBufferSlots][2];
};

std::atomic<bool> is_metering = false;

/// A line for each dispatch. It is under the state mutex.
std::string& readings() {
  static auto& text = *new std::string;
  return text;
}

}  // namespace

std::string metered_dispatch(const Function& function, std::span<const Binding> buffers,
                             Size threadgroups, Size threads_per_group) {
  if (!is_metering) return dispatch(function, buffers, threadgroups, threads_per_group);
  Meter meter;
  std::string fault =
      dispatch(function, buffers, threadgroups, threads_per_group,
               [&](std::span<const Transfer> transfers) { meter.observe(transfers); });
  const std::lock_guard lock(state_mutex());
  readings() += meter.describe(function);
  return fault;
}

/// Turns it on or off, and gives the readings since the last call. The text lasts until
/// this thread's next call.
METAL_SIM_EXPORT const char* metal_sim_switch_meter(bool is_on) {
  thread_local std::string taken;
  const std::lock_guard lock(state_mutex());
  is_metering = is_on;
  taken = std::exchange(readings(), "");
  return taken.c_str();
}

}  // namespace metal_sim::runtime
