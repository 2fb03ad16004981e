#pragma once

// Compiled kernels, cached by what their source depends on.

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "cxarray/backend/backend.h"
#include "cxarray/backend/metal/gpu.h"

namespace cx::metal {

/// A pipeline, which is compiled when it is first needed.
class Variant {
 public:
  /// `source` may be called without the graph lock.
  Variant(std::function<std::string()> source, std::string_view entry)
      : source_(std::move(source)), entry_(entry) {}

  [[nodiscard]] std::string source() const { return source_(); }
  /// Returns whether this call compiled it.
  bool settle(Gpu& gpu);
  [[nodiscard]] bool is_settled() const { return settled_; }
  /// Once it is settled, there is either a pipeline or a refusal.
  [[nodiscard]] const std::shared_ptr<const Pipeline>& pipeline() const {
    return pipeline_;
  }
  [[nodiscard]] const std::string& refusal() const { return refusal_; }

 private:
  std::function<std::string()> source_;
  std::string entry_;
  std::mutex mutex_;
  std::atomic<bool> settled_ = false;
  std::shared_ptr<const Pipeline> pipeline_;
  std::string refusal_;
};

/// The variant of an entry function that has a key.
/// `instructions` is about how many operations it has.
std::shared_ptr<Variant> find_variant(std::string_view entry, std::string key,
                                      int64_t instructions,
                                      const std::function<std::string()>& source);

void forget_variants();

/// What needs some variants before it can start. There must be a GPU.
class GpuExecutable : public Executable {
 public:
  bool is_prepared() const final;
  int prepare() const final;
  std::string_view refusal() const override;
  std::string source() const override { return variants_[0]->source(); }
  void check_scratch() const final;

 protected:
  /// The bytes of the largest buffer that a task takes for itself.
  [[nodiscard]] virtual int64_t largest_scratch() const { return 0; }

  Gpu& gpu_ = *Gpu::discover().gpu;
  std::vector<std::shared_ptr<Variant>> variants_;
};

}  // namespace cx::metal
