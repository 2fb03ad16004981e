#pragma once

// A Program as calls of one instruction set's loops on the planes of a tile.

#include <functional>
#include <memory>
#include <vector>

#include "cxarray/backend/cpu/indexing/indexed.h"
#include "cxarray/backend/cpu/instruction_set.h"
#include "cxarray/plan/kernel.h"

namespace cx::cpu {

/// The planes of one value. They are the same one unless it is complex and split.
struct Slots {
  uint16_t real;
  uint16_t imag;
};

/// Which complex results may be left as one plane of pairs (see pair_loops.h).
enum class Pairing : uint8_t {
  none,  ///< Nor is any other value.
  stores,
  stores_and_sums,
};

/// Each plane is written once, so taking or joining the parts of a split value is only
/// naming. Planes whose lives do not overlap share a register.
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
    bool paired = false;        ///< Its result is.
    bool feeds_output = false;  ///< An output is this load as it stands.
    uint8_t shuffles = 0;

    [[nodiscard]] size_t results() const { return is_complex(type) && !paired ? 2 : 1; }
    /// The bytes of an element in each of those.
    [[nodiscard]] int64_t width() const {
      return size_of(paired ? type : real_of(type));
    }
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
    bool paired = false;
    /// Whether the loop that computes it may write straight to the array.
    bool owns_plane = false;
    Transfer store = nullptr;
    Transfer stream = nullptr;
    MapLoop combine = nullptr;  ///< Set if it reduces.
    FoldLoop fold = nullptr;    ///< Set if it may do so in any order.
    RowsLoop rows = nullptr;    ///< Set if that is also real arithmetic on each plane.
    bool starts_from_zero = false;
    bool is_product = false;  ///< Of floating numbers.

    [[nodiscard]] int64_t planes() const { return is_complex(type) && !paired ? 2 : 1; }
    [[nodiscard]] int64_t width() const { return size_of(type) / planes(); }
  };

  /// Where a plane is in scratch memory: after `varying` bytes for each element of a
  /// tile, and `vectors` times kVectorBytes.
  struct Home {
    int32_t varying = 0;
    int32_t vectors = 0;
    bool uniform = false;
    uint8_t width = 0;  ///< Of its elements, unless it is uniform.
  };

  /// The uniform plane of zero bits.
  static constexpr uint16_t kZeros = 0;
  /// What it costs to split or merge a value, in the units of `shuffles`.
  static constexpr uint8_t kConversion = 5;

  Bytecode(const Program& program, const InstructionSet& set,
           Pairing pairing = Pairing::none);

  const Transfers& transfers;
  std::vector<Constant> constants;
  std::vector<Operation> prologue;  ///< Those on uniform planes, which run once.
  std::vector<Operation> operations;
  std::vector<Result> results;
  std::vector<Home> homes;  ///< By plane.
  Home end;                 ///< Of them all.
  int64_t work;             ///< For one element.
  int64_t shuffles = 0;     ///< What it spends on rearranging complex values.
};

/// Gives the bytecode of a program, which the backend caches.
using Lowerer = std::function<std::shared_ptr<const Bytecode>(const Program&, Pairing)>;

}  // namespace cx::cpu
