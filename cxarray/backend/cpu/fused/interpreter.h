#pragma once

#include <vector>

#include "cxarray/backend/backend.h"
#include "cxarray/backend/cpu/fused/bytecode.h"
#include "cxarray/backend/cpu/fused/patch.h"
#include "cxarray/backend/cpu/scratch.h"

namespace cx::cpu {

/// Where the arrays of one launch are, and how each may be reached.
struct Operands {
  struct Input {
    std::byte* base;
    const std::byte* end;  ///< Of the bytes that can be read.
  };
  struct Output {
    std::byte* base;
    Transfer store;
    /// Its loop may write straight to it, in any tile where it is whole vectors. Unlike
    /// `last`, this serves several outputs at once, or a lone one in place.
    bool direct;
  };

  /// With no outputs, the caller takes the results from the interpreter.
  explicit Operands(std::span<const Binding> bindings = {});
  Operands(const Bytecode& code, const Tiling& tiling, const Arguments& arguments);

  SmallVector<Input, 8> inputs;
  SmallVector<Output, 4> outputs;
  /// The inputs that come from main memory, a line at a time, to a long program.
  SmallVector<uint32_t, 8> fetched;
  /// The output that the last operation, even a load, may write straight to at any
  /// length. It then does some elements twice, so it cannot work in place.
  std::optional<size_t> last;
  bool in_place = false;  ///< Some output is in the buffer of some input.
  bool streams = false;
};

/// Runs bytecode on one tile at a time. Each thread has its own.
class Interpreter {
 public:
  Interpreter(const Bytecode& code, const Operands& operands, int64_t tile_elements,
              const std::vector<Scalar>& scalars, int worker = 0);

  /// Computes a tile, and stores the results that do not reduce.
  void run(const Tile& tile);
  /// The same, so many elements at a time if the tile is one line of every array. Then
  /// no result is left to read.
  void run_in_strips(const Tile& tile, int64_t elements);

  /// Gives the first result of a program whose loads are these planes.
  Parts apply(std::span<const Parts> loads, int64_t elements);

  /// A result of the last tile. A vector's worth of bytes past its end can be read.
  [[nodiscard]] Parts result(size_t index) const {
    return parts(code_.results[index].slots);
  }

 private:
  /// Where an array lies in the tile at hand.
  struct Place {
    const Access* access;
    int64_t start;
    int64_t stride;
    bool is_line;  ///< If not, it takes a Patch.
  };

  [[nodiscard]] Parts parts(Slots slots) const {
    return {planes_[slots.real].data, planes_[slots.imag].data};
  }
  [[nodiscard]] std::byte* home(uint16_t plane) const {
    const Bytecode::Home& home = code_.homes[plane];
    return scratch_.data() + home.varying * tile_elements_ +
           home.vectors * kVectorBytes;
  }
  /// Returns whether the tile is one line of every array.
  bool enter(const Tile& tile);
  void execute(const Tile& tile, int64_t first, int64_t elements);
  void fetch_ahead(int64_t from, int64_t to) const;
  void apply_exactly(const Bytecode::Operation& operation, std::byte* result,
                     int64_t elements) const;
  void aim(size_t output, const Line& line);
  void load(const Bytecode::Operation& operation, const auto& patch, int64_t elements);
  void gather(const Bytecode::Operation& operation, const auto& patch,
              int64_t elements);

  const Bytecode& code_;
  const Operands& operands_;
  int64_t tile_elements_;  ///< Rounded up, so that every plane is aligned.
  Scratch scratch_;
  SmallVector<Plane, 20> planes_;
  SmallVector<Place, 6> places_;  ///< Of the inputs, the indices and the outputs.
  std::vector<int64_t> offsets_;  ///< Of a tile's elements in a gather's table.
};

}  // namespace cx::cpu
