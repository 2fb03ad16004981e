// The checker's share of `compile`, so that building this folder is enough.

#include "../checker/ir.cpp"
#include "../checker/lint.cpp"
#include "../checker/outline.cpp"
#include "../checker/tokens.cpp"
