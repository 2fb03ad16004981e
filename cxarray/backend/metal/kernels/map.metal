// The elementwise kernel. source.cpp says what `Fused` and `Arrays` hold.

#include "cxarray/backend/metal/kernels/access.h"

namespace cx {
namespace msl {

/// One thread for each element, in the order of the outputs, so that neighbouring
/// threads touch neighbouring memory.
template <typename Fused, typename Arrays>
void map_elements(constant long* words, Arrays arrays, uint thread_index) {
  using Index = typename Fused::Index;
  const Grid grid = grid_of(words);
  const Index position = Index(grid.first) + thread_index;
  if (position >= Index(grid.threads)) return;
  Fused::visit(words, arrays, locate_kept<Fused>(words, grid, position));
}

}  // namespace msl
}  // namespace cx
