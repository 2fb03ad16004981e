#pragma once

// Promotion: the dtypes that a ufunc computes in. NumPy decides, and this remembers.

#include <array>
#include <deque>
#include <map>
#include <span>

#include "python/src/conversion.h"

namespace cx::python {

/// The dtypes that the operands are cast to, and then those of the results.
using Loop = std::vector<DType>;

/// The loops of one ufunc. References to them stay good.
class Loops {
 public:
  /// `ufunc` is NumPy's, and is never given back.
  Loops(std::string_view name, nb::handle ufunc);

  /// The loop of a call with no keywords.
  const Loop& find(std::span<const Operand> operands) {
    size_t index = 0;
    for (const Operand& operand : operands) {
      if (operand.key() >= width_) return fill_table(operands);
      index = index * width_ + operand.key();
    }
    return table_[index] ? *table_[index] : fill_table(operands);
  }

  /// The loop of a call with `dtype=` or `casting=`.
  const Loop& find(std::span<const Operand> operands, std::optional<DType> dtype,
                   Casting casting);

  /// The loop of a call with `signature=`.
  const Loop& find_matching(std::span<const Operand> operands, nb::handle signature,
                            Casting casting);

  /// The loop of a reduction: the accumulator, the elements, and the accumulator again.
  const Loop& find_reduction(DType elements, std::optional<DType> dtype,
                             std::optional<DType> out);

 private:
  using Question = std::array<int, 6>;

  const Loop& fill_table(std::span<const Operand> operands);
  const Loop& ask_numpy(nb::handle dtypes, nb::handle signature, Casting casting,
                        bool reduction);

  std::string_view name_;
  nb::handle ufunc_;
  size_t results_;
  std::deque<Loop> loops_;  ///< Each one that NumPy has named, once.
  std::map<Question, const Loop*> answers_;
  /// The plain answers again, by the operands' keys, each below `width_`.
  std::vector<const Loop*> table_;
  size_t width_ = 0;
};

}  // namespace cx::python
