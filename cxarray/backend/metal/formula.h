#pragma once

// A Program as MSL that computes one element. It knows nothing of memory.

#include <string>
#include <string_view>
#include <vector>

#include "cxarray/plan/kernel.h"

namespace cx::metal {

inline bool is_double(Type type) { return real_of(type) == Type::float64; }

/// The MSL type, in the namespace cx::msl, that holds an element as memory does:
/// `uchar` for a boolean, `Binary64` for a float64 and `Complex<...>` of the part's
/// type.
std::string_view stored_type(Type type);

/// Definitions for the namespace cx::msl, where `Stored` stands for a `stored_type`:
///
///     struct Values { T0 value0; T1 value1; };  // One for each output.
///     Values compute(Stored load0, ..., Stored scalar0, ..., long index0, ...);
///
/// The `T` of an output that does not reduce is its `Stored`. That of output `i`, if it
/// does, is the form in which its op computes, and there are also
///
///     Ti combine<i>(Ti earlier, Ti later);
///     Stored finish<i>(Ti total);  // A floating sum adds +0 here.
///
/// with `i` spelt into the name, and `shuffle_down(Ti, ushort delta)` in the headers.
struct Formula {
  std::vector<std::string_view> headers;  ///< What it needs, as `prelude` takes them.
  std::string text;
};

/// Its parameters are the kernel's inputs, scalars and indices, each in their order.
/// The input of a gather is a `Table`.
Formula write_formula(const Program& program);

/// Adds the definitions of another program, in a namespace of their own.
void append_formula(Formula& formula, const Program& program, std::string_view space);

}  // namespace cx::metal
