#pragma once

// A Program as calls of one instruction set's loops on the planes of a tile.

#include <vector>

#include "cxarray/backend/cpu/indexed.h"
#include "cxarray/backend/cpu/instruction_set.h"
#include "cxarray/plan/kernel.h"

namespace cx::cpu {

/// The planes of one value. They are the same one unless it is complex.
struct Slots {
  uint16_t real;
  uint16_t imag;
};

/// Each plane is written once, so taking or joining the parts of a complex value is
/// only naming. Planes whose lives do not overlap share a register.
struct Bytecode {
  struct Operation {
    enum class Kind : uint8_t { load, gather, index, apply };

    Kind kind;
    Type type;                       ///< Of its result.
    SmallVector<uint16_t, 8> slots;  ///< The result's planes, then each operand's.
    MapLoop loop = nullptr;
    Transfer load = nullptr;
    uint32_t source = 0;  ///< Which of the kernel's inputs, or of its indices.
    IndexedTransfer gather = nullptr;
    bool feeds_output = false;  ///< An output is this load as it stands.

    [[nodiscard]] size_t results() const { return is_complex(type) ? 2 : 1; }
  };

  /// A uniform plane: `size` bytes at `offset` in a scalar argument.
  struct Constant {
    uint16_t plane;
    uint32_t scalar;
    uint8_t offset;
    uint8_t size;
  };

  /// Its planes are never uniform.
  struct Result {
    Type type;
    Slots slots;
    /// Whether the loop that computes it may write straight to the array.
    bool owns_plane = false;
    MapLoop combine = nullptr;  ///< Set if it reduces.
    FoldLoop fold = nullptr;    ///< Set if it may do so in any order.
    bool starts_from_zero = false;
    bool is_product = false;  ///< Of floating numbers.
  };

  /// The uniform plane of zero bits.
  static constexpr uint16_t kZeros = 0;
  static constexpr uint16_t kNoRegister = 0xffff;

  Bytecode(const Program& program, const InstructionSet& set);

  const Transfers& transfers;
  std::vector<Operation> operations;
  std::vector<Constant> constants;
  std::vector<Result> results;
  std::vector<uint16_t> register_of;  ///< By plane. A uniform one has none.
  int64_t registers = 0;
  int64_t widest = 1;  ///< The largest element in any plane, in bytes.
  int64_t work;        ///< For one element.
};

}  // namespace cx::cpu
