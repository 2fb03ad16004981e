#pragma once

#include <vector>

#include "cxarray/backend/backend.h"
#include "cxarray/backend/cpu/bytecode.h"
#include "cxarray/backend/cpu/scratch.h"
#include "cxarray/backend/cpu/tiling.h"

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
    bool direct;  ///< Its loop may write straight to it.
  };

  /// With no outputs, the caller takes the results from the interpreter.
  explicit Operands(std::span<const Binding> bindings = {});
  Operands(const Bytecode& code, const Tiling& tiling, const Arguments& arguments);

  SmallVector<Input, 8> inputs;
  SmallVector<Output, 4> outputs;
  bool in_place = false;  ///< Some output is in the buffer of some input.
  bool streams = false;
};

/// Runs bytecode on one tile at a time. Each thread has its own.
class Interpreter {
 public:
  Interpreter(const Bytecode& code, const Operands& operands, int64_t tile_elements,
              const std::vector<Scalar>& scalars);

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
  [[nodiscard]] Parts parts(Slots slots) const {
    return {planes_[slots.real].data, planes_[slots.imag].data};
  }
  [[nodiscard]] std::byte* home(uint16_t plane) const {
    return scratch_.data() + code_.register_of[plane] * register_bytes_;
  }
  /// `places` gives the Patch or Line of each array.
  void execute(const auto& places, int64_t elements);
  void aim(size_t output, const auto& patch, int64_t elements);
  void load(const Bytecode::Operation& operation, const auto& patch, int64_t elements);
  void gather(const Bytecode::Operation& operation, const auto& patch,
              int64_t elements);

  const Bytecode& code_;
  const Operands& operands_;
  int64_t register_bytes_;
  Scratch scratch_;  ///< The registers, then the uniform planes.
  SmallVector<Plane, 16> planes_;
  std::vector<int64_t> offsets_;  ///< Of a tile's elements in a gather's table.
};

}  // namespace cx::cpu
