#pragma once

// What the kernels on batches of matrices share: where the matrices are, their entry
// function, and how passes over them become dispatches.

#include <cstring>

#include "cxarray/backend/metal/kernels/matrix_grid.h"
#include "cxarray/backend/metal/sizing.h"
#include "cxarray/backend/metal/task.h"

namespace cx::metal {

/// The operands of a kernel whose domain is a batch and three more axes.
struct MatrixGeometry {
  struct Operand {
    size_t input;
    size_t row_axis;  ///< Among the last three.
    size_t column_axis;
    bool conjugates = false;
  };

  /// `views` has the one or two operands, in the order that the kernel takes them.
  MatrixGeometry(const Kernel& kernel, std::span<const Operand> views,
                 int64_t output_bytes);

  /// Makes sure that an `Index` can count so far.
  void reach(int64_t largest) { wide |= needs_wide_index(largest); }
  /// All that a source needs to know of the layout.
  [[nodiscard]] std::string declarations() const {
    return index_declarations(wide, aligned);
  }

  bool wide = false;  ///< Whether indices take 64 bits.
  bool aligned;
  int64_t batch_work;
  std::vector<Operand> operands;
  std::vector<Extent> extents;  ///< Of each operand.
  Extent output;
  msl::Matrices matrices{};   ///< Its offsets are from the Bindings.
  std::vector<int64_t> axes;  ///< As kernels/access.h reads them.
};

/// A source whose entry function runs `body`, which finds `self`, `scratch` and all of
/// the namespace cx::msl in scope. `definitions` go in that namespace.
std::string write_matrix_source(std::string_view file, std::string_view definitions,
                                std::string_view entry, std::string_view body);

struct MatrixPass {
  template <typename Constants>
  MatrixPass(std::shared_ptr<const Pipeline> pipeline, const Constants& constants,
             int64_t groups, int64_t threads, int64_t thread_work)
      : pipeline(std::move(pipeline)),
        groups(groups),
        threads(threads),
        thread_work(thread_work) {
    static_assert(sizeof constants <= sizeof words);
    std::memcpy(words.data(), &constants, sizeof constants);
  }

  std::shared_ptr<const Pipeline> pipeline;
  int64_t groups;
  int64_t threads;  ///< In each.
  int64_t thread_work;
  std::array<int64_t, msl::kBatchAxesStart - msl::kMatrixPassStart> words{};
};

/// Runs the passes in turn. Each may take several dispatches.
std::unique_ptr<Task> start_passes(Gpu& gpu, const MatrixGeometry& geometry,
                                   std::vector<MatrixPass> passes,
                                   int64_t scratch_bytes, const Arguments& arguments);

}  // namespace cx::metal
