#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cxarray/core/layout.h"
#include "cxarray/core/options.h"
#include "cxarray/ops/row.h"
#include "cxarray/ops/settings.h"

namespace cx {

/// From index `from` of `axis` on, an Access is `jump` bytes further.
struct Wrap {
  int64_t axis;
  int64_t from;
  int64_t jump;

  friend bool operator==(const Wrap&, const Wrap&) = default;
};

/// Maps each index of a kernel's domain to a byte offset.
struct Access {
  int64_t offset = 0;
  Strides strides;
  SmallVector<Wrap, 1> wraps;  ///< From rolls. At most one for each axis.

  friend bool operator==(const Access&, const Access&) = default;
};

enum class Code : uint8_t {
  load,     ///< The element of input `args[0]`.
  scalar,   ///< Scalar argument `args[0]`.
  index,    ///< The int64 that `indices[args[0]]` gives, which counts elements.
  gather,   ///< The element of input `args[1]`, as many bytes on as value `args[0]`
            ///< says.
  map,      ///< `op`, in its loop for type `loop`, of the values `args`.
  cast,     ///< Value `args[0]`, converted.
  bitcast,  ///< The bits of value `args[0]`. Neither type is complex.
  real,     ///< A part of the complex value `args[0]`.
  imag,
};

/// Defines one value of `type`, which later instructions name by its position.
struct Instruction {
  Code code;
  Type type;
  Op op{};
  Type loop{};
  std::array<uint32_t, kMaxArity> args{};

  /// How many of `args` name values.
  [[nodiscard]] size_t arity() const;
};

/// Whether a reduction or a scan may combine in any order. A floating product may not:
/// that of some elements can overflow or underflow where no running product does.
bool is_reorderable(Op op, Type type);

/// A floating sum starts from +0. What is not reorderable goes in C order.
struct Output {
  uint32_t value;
  bool reduces = false;  ///< Combine with `op` along the kernel's reduced axes.
  Op op{};
};

/// What a fused kernel computes for each element. It holds no size, offset or scalar.
struct Program {
  std::vector<Instruction> instructions;
  std::vector<Output> outputs;

  [[nodiscard]] Type output_type(size_t i) const {
    return instructions[outputs[i].value].type;
  }
  /// Equal for equal programs. Backends cache what they compile under it.
  [[nodiscard]] std::string key() const;
  [[nodiscard]] std::string listing() const;
  /// The work for one element, in fused additions.
  [[nodiscard]] int64_t work() const;
  /// Whether it only moves its inputs.
  [[nodiscard]] bool only_copies() const;
};

struct alignas(kMaxItemSize) Scalar {
  std::byte bytes[kMaxItemSize];
};

/// How a scatter makes an element's new value from its old one, which is load 0, and an
/// update, which is load 1. The program has one output, and need not use both loads.
struct Combiner : Attachment {
  Program program;
  std::vector<Scalar> scalars;
  bool reorderable;  ///< The updates of an element may come in any order.

  /// Its op, if it is nothing but `op(element, update)`, all of one type.
  [[nodiscard]] std::optional<Op> plain_op() const;
};

/// One launch on a device, less its buffers and scalars.
struct Kernel {
  enum class Family : uint8_t {
    fused,
    /// `domain` is (batch..., m, k, n), with k reduced, and `program` is empty. The
    /// two inputs may have any strides, and the output is dense. If the output is
    /// complex, one input may be real.
    matmul,
    /// The program's two outputs are an update and an int64 to add to the offset of the
    /// kernel's one output, which it reads too. No input overlaps that. The updates of
    /// one element take effect in C order, unless a Combiner says that they need not.
    scatter,
    // These work along the one `reduced` axis, which is at least 2 long, and have no
    // program. Inputs may have any strides, and the output is dense. See
    // graph/opaque.h.
    scan,
    sort,
    argsort,
    argreduce,  ///< Its output has no stride on that axis.
    recurrence,
    /// The same, but along one `reduced` axis or several. `domain` is the input's
    /// shape.
    fft,
    /// `domain` is (batch..., m, n, k). The first input has no stride along k, and the
    /// others none along n. ops/routines.h lays out the output.
    linalg,
    /// The attachment says all. Its inputs are dense from their offsets.
    custom,
  };

  Family family = Family::fused;
  /// Of the first input, or of the output of a scatter or a matmul. A fused one has
  /// none.
  Type type{};
  SmallVector<Type, 3> input_types;  ///< If it has no program.
  Op op{};                           ///< Of a scan or an argreduce.
  Settings settings;
  std::shared_ptr<const Attachment> attachment;
  Program program;
  Shape domain;  ///< Never empty of elements. No axes means one element.
  AxisSet reduced = 0;
  std::vector<Access> inputs;
  std::vector<Access> indices;
  std::vector<Access> outputs;  ///< One that reduces has no stride on a reduced axis.
  /// Whether each element starts at a multiple of its size, or of its part's size.
  bool aligned = true;

  /// Of a scatter. Null if it assigns.
  [[nodiscard]] const Combiner* combiner() const {
    return static_cast<const Combiner*>(attachment.get());
  }
  /// In fused additions, or the most that fits.
  [[nodiscard]] int64_t work() const;
  /// Whether it reduces with an op that must take its elements in order.
  [[nodiscard]] bool is_ordered() const;
  /// A short name for profiles, such as "multiply, exp, add.reduce".
  [[nodiscard]] std::string label() const;
};

/// The most that a backend takes in one fused kernel.
struct Limits {
  int64_t buffers;  ///< Inputs and outputs together.
  int64_t instructions;
  int64_t argument_bytes;  ///< For scalars, offsets and strides.
};

}  // namespace cx
