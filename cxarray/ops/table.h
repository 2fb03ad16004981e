// The op table: one row per elementwise op. An Op is the position of its row.
//
// A row names its body, a function in cx::scalar, and then gives its OpInfo. To add
// an op, write its body and add its row to one of the chapters below.
//
// This file is a list, so it has no include guard. Its reader defines
// CX_ROW(arity, body, info...). That lets op.h know the names without parsing the
// bodies. Use op.h to look a row up, and bodies.h to instantiate the bodies.

#define CX_UNARY(...) CX_ROW(1, __VA_ARGS__)
#define CX_BINARY(...) CX_ROW(2, __VA_ARGS__)
#define CX_TERNARY(...) CX_ROW(3, __VA_ARGS__)

#include "cxarray/ops/table/arithmetic.h"
#include "cxarray/ops/table/internal.h"
#include "cxarray/ops/table/logic.h"
#include "cxarray/ops/table/transcendental.h"

#undef CX_UNARY
#undef CX_BINARY
#undef CX_TERNARY
#undef CX_ROW
