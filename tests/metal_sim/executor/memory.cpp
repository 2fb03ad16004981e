#include "memory.h"

#include <algorithm>
#include <cstring>

#include "system.h"

namespace metal_sim {

void Memory::bind(const Function& function, std::span<const Binding> bindings,
                  const Observer& observer) {
  function_ = &function;
  observer_ = &observer;
  transfers_.clear();
  std::fill_n(regions_.begin(), tags_in_use_, Region{});
  tags_in_use_ = kFirstVariableTag;
  threadgroup_bytes_ = 0;
  for (const BufferParameter& parameter : function.buffers) {
    const size_t slot = parameter.slot;
    if (slot >= bindings.size() || bindings[slot].pointer == nullptr) {
      throw Fault(concat("has nothing bound to '", parameter.name, "' in slot ", slot));
    }
    const Binding& binding = bindings[slot];
    regions_[1 + slot] = {static_cast<std::byte*>(binding.pointer), binding.size,
                          parameter.access == Access::write,
                          observer && parameter.access != Access::constant};
    arguments_[slot] = address_of(1 + slot) + binding.offset;
  }
}

void Memory::start_threadgroup(std::span<const std::byte> image) {
  image_ = image;
  poison(0, threadgroup_bytes_);
  order_threadgroup();
}

void Memory::report_transfers() {
  if (transfers_.empty()) return;
  (*observer_)(transfers_);
  transfers_.clear();
}

void Memory::poison(size_t begin, size_t end) {
  for (size_t i = begin; i < end; i += sizeof kPoison) {
    std::memcpy(&threadgroup_[i], &kPoison, sizeof kPoison);
  }
}

uint64_t Memory::variable(int index, uint64_t size) {
  constexpr uint64_t kGranule = 16;
  const int tag = kFirstVariableTag + index;
  if (tag >= kTags) throw Fault("declares too many threadgroup variables");
  if (regions_[tag].start == nullptr) {
    const size_t end = threadgroup_bytes_ + (size + kGranule - 1) / kGranule * kGranule;
    if (end > kMaxThreadgroupBytes) {
      throw Fault(concat("needs ", end, " bytes of threadgroup memory, and there are ",
                         kMaxThreadgroupBytes));
    }
    regions_[tag] = {threadgroup_.data() + threadgroup_bytes_, size, true};
    tags_in_use_ = std::max(tags_in_use_, tag + 1);
    poison(threadgroup_bytes_, end);
    threadgroup_bytes_ = end;
    history_.resize(std::max(history_.size(), end));
  }
  return address_of(tag);
}

std::string Memory::name_of(const Region& region) const {
  const auto tag = &region - regions_.data();
  for (const BufferParameter& parameter : function_->buffers) {
    if (1 + parameter.slot == tag) {
      return concat("'", parameter.name, "' in slot ", parameter.slot);
    }
  }
  return concat("threadgroup variable ", tag - kFirstVariableTag);
}

void* Memory::access_outside(uint64_t address, uint64_t size, uint32_t alignment,
                             int flags) {
  const bool writes = (flags & kWrites) != 0;
  const uint64_t in_image = address - reinterpret_cast<uintptr_t>(image_.data());
  if (!writes && in_image < image_.size() && size <= image_.size() - in_image) {
    return reinterpret_cast<void*>(address);
  }

  const std::string action = concat(writes ? "writes " : "reads ", size, " bytes");
  const uint64_t tag = address >> kTagShift;
  const Region& region = regions_[tag];
  if (region.start == nullptr) throw Fault(action + " through a null or wild pointer");
  const uint64_t offset = address - address_of(tag);
  const std::string place = concat(action, " at byte ", static_cast<int64_t>(offset),
                                   " of ", name_of(region));
  if (offset >= region.size || size > region.size - offset) {
    throw Fault(concat(place, ", outside its ", region.size, " bytes"));
  }
  if (writes && !region.is_writable) throw Fault(place + ", which is read-only");
  throw Fault(concat(place, ", which is not aligned to ", alignment));
}

bool Memory::is_ordered(const Touch& earlier, const Touch& now) const {
  return earlier.time < ordered_ || earlier.thread == now.thread ||
         (earlier.simdgroup == now.simdgroup &&
          earlier.time < simdgroup_ordered_[now.simdgroup]);
}

void Memory::check_races(const Region& region, uint64_t offset, uint64_t size,
                         int flags, int thread) {
  const bool writes = (flags & kWrites) != 0;
  const Touch now{clock_, static_cast<int16_t>(thread),
                  static_cast<int16_t>(thread / kSimdWidth), (flags & kIsAtomic) != 0};
  const auto races = [&](const Touch& earlier) {
    return !is_ordered(earlier, now) && !(earlier.is_atomic && now.is_atomic);
  };
  History* first = &history_[region.start + offset - threadgroup_.data()];
  for (History& byte : std::span(first, size)) {
    if (races(byte.write) || (writes && races(byte.read))) {
      throw Fault(concat(writes ? "writes" : "reads", " byte ", offset, " of ",
                         name_of(region), ", which another thread ",
                         races(byte.write) ? "wrote" : "read",
                         " with no mem_threadgroup barrier since: a race"));
    }
    Touch& latest = writes ? byte.write : byte.read;
    if (is_ordered(latest, now)) {
      latest = now;
      continue;
    }
    latest = {clock_, Touch::kSeveral,
              latest.simdgroup == now.simdgroup ? now.simdgroup : Touch::kSeveral,
              latest.is_atomic && now.is_atomic};
  }
}

}  // namespace metal_sim
