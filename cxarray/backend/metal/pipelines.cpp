#include "cxarray/backend/metal/pipelines.h"

#include <algorithm>

#include "cxarray/core/cache.h"

namespace cx::metal {
namespace {

/// Instructions in all the cached pipelines, each of which also weighs kPipelineWeight.
constexpr int64_t kCachedInstructions = 1 << 17;
constexpr int64_t kPipelineWeight = 64;

Cache<std::shared_ptr<Variant>>& cache() {
  static auto& instance = *new Cache<std::shared_ptr<Variant>>(kCachedInstructions);
  return instance;
}

}  // namespace

bool Variant::settle(Gpu& gpu) {
  const std::lock_guard lock(mutex_);
  if (settled_) return false;
  try {
    pipeline_ = gpu.compile(source_(), entry_);
  } catch (const CompileError& error) {
    refusal_ = error.what();
  }
  settled_ = true;
  return true;
}

std::shared_ptr<Variant> find_variant(std::string_view entry, std::string key,
                                      int64_t instructions,
                                      const std::function<std::string()>& source) {
  key.append(" ").append(entry);
  if (const auto* known = cache().find(key)) return *known;
  return cache().insert(key, std::make_shared<Variant>(source, entry),
                        kPipelineWeight + instructions);
}

void forget_variants() { cache().clear(); }

bool GpuExecutable::is_prepared() const {
  return std::ranges::all_of(variants_, &Variant::is_settled);
}

int GpuExecutable::prepare() const {
  int compiled = 0;
  for (const auto& variant : variants_) compiled += variant->settle(gpu_);
  return compiled;
}

std::string_view GpuExecutable::refusal() const {
  for (const auto& variant : variants_) {
    if (!variant->refusal().empty()) return variant->refusal();
  }
  return {};
}

void GpuExecutable::check_scratch() const {
  const int64_t nbytes = largest_scratch();
  // It is the pool's block that is mapped, which may be larger by so much.
  if (nbytes != 0) gpu_.check_size(nbytes + nbytes / 8 + 2 * Block::kAlignment);
}

}  // namespace cx::metal
