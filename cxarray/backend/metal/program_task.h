#pragma once

#include "cxarray/backend/metal/geometry.h"

namespace cx::metal {

/// A launch of a kernel that runs a Program. It binds the arrays, and lays out the
/// constants as kernels/access.h reads them.
class ProgramTask : public GpuTask {
 protected:
  /// `use` is that of the outputs. The constants have room for `own_scalars` after the
  /// program's scalars and the bounds of the tables.
  ProgramTask(Gpu& gpu, std::shared_ptr<const Pipeline> pipeline,
              const Geometry& geometry, const Arguments& arguments, Use use,
              size_t own_scalars = 0);

  [[nodiscard]] void* own_scalars() { return &words_[own_words_]; }
  /// Queues so many threads of a pass, from `pass.first` on.
  void dispatch(const msl::Grid& pass, int64_t threads);
  /// Queues as many as one dispatch may have, and returns whether the pass has ended.
  bool continue_pass(msl::Grid& pass);

  const Geometry& geometry_;
  const int64_t group_;      ///< The threads in a threadgroup.
  std::vector<Slot> slots_;  ///< The inputs, the outputs, and whatever a kernel adds.

 private:
  /// Returns the array's first offset.
  int64_t bind_next(const Binding& binding, const Access& access, Use use);

  std::shared_ptr<const Pipeline> pipeline_;
  std::vector<int64_t> words_;
  size_t own_words_;
};

}  // namespace cx::metal
