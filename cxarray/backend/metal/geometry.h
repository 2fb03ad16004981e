#pragma once

// How a fused kernel is spread over threads, passes and dispatches.

#include <optional>
#include <type_traits>
#include <vector>

#include "cxarray/backend/metal/kernels/grid.h"
#include "cxarray/backend/metal/task.h"
#include "cxarray/plan/traversal.h"

namespace cx::metal {

/// Which template of kernels/ runs it.
enum class Form : uint8_t { map, tiles, rows, columns, ordered };

/// All that its source depends on, beside its program.
struct LayoutClass {
  Form form;
  bool wide;  ///< Indices take 64 bits.
  bool rolled;
  bool aligned;
  uint32_t tile_bits;  ///< A tile has 2 to this power elements.
  uint32_t staged;     ///< The inputs that pass through it, a bit for each.

  [[nodiscard]] bool stages(size_t input) const { return staged >> input & 1; }
};

static_assert(std::has_unique_object_representations_v<LayoutClass>,
              "its bytes are part of a key");

/// For one element on the GPU, in fused additions.
int64_t element_work(const Program& program);

/// The order in which a reduction combines follows from its shape alone, so that a sum
/// has the same bits whatever is fused into it.
class Geometry {
 public:
  /// `own_work` is what each element costs beside the program, in fused additions.
  explicit Geometry(const Kernel& kernel, int64_t own_work = 0);

  [[nodiscard]] LayoutClass layout_class() const { return class_; }
  [[nodiscard]] const Traversal& traversal() const { return traversal_; }
  /// For each input, and then for each output.
  [[nodiscard]] const std::vector<Extent>& extents() const { return extents_; }
  /// Whether one of those is the table of a gather or a scatter, and so may be used
  /// beyond its extent.
  [[nodiscard]] bool is_table(size_t array) const { return tables_ >> array & 1; }
  /// The end of the constants: the axes, as kernels/access.h reads them.
  [[nodiscard]] const std::vector<int64_t>& axes() const { return axes_; }

  /// `group` is the number of threads in a threadgroup, a power of two.
  [[nodiscard]] msl::Grid first_pass(int64_t group) const;
  [[nodiscard]] std::optional<msl::Grid> next_pass(msl::Grid pass, int64_t group) const;
  /// How many totals all the passes keep in the scratch.
  [[nodiscard]] int64_t scratch_totals(int64_t group) const;

  /// How long so many of its threads keep the GPU, in fused additions.
  [[nodiscard]] int64_t dispatch_work(const msl::Grid& pass, int64_t threads) const;
  /// The most that one dispatch may have, in whole groups.
  [[nodiscard]] int64_t dispatch_threads(const msl::Grid& pass, int64_t group) const;

 private:
  void choose_tiles(std::vector<size_t>& order);
  void describe_axes(const std::vector<size_t>& order);
  void divide(msl::Grid& pass, int64_t group) const;
  [[nodiscard]] int64_t thread_work(const msl::Grid& pass) const;

  Traversal traversal_;
  LayoutClass class_{};
  std::vector<Extent> extents_;
  uint64_t tables_ = 0;
  std::vector<int64_t> axes_;
  msl::Grid whole_{};  ///< What every pass has in common, and the first one's length.
  int64_t tiles_ = 0;
  int64_t element_work_;
  int64_t batch_work_;
  int64_t least_run_;
};

}  // namespace cx::metal
