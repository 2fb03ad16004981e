#pragma once

// The bodies for booleans, where a sum is "or" and a product is "and".

#include "cxarray/scalar/kinds.h"

namespace cx {
namespace scalar {

template <typename M>
CX_INLINE IfBoolean<M> nonzero(M x) {
  return x;
}

template <typename M>
CX_INLINE IfBoolean<M> add(M a, M b) {
  return a || b;
}

template <typename M>
CX_INLINE IfBoolean<M> multiply(M a, M b) {
  return a && b;
}

template <typename M>
CX_INLINE IfBoolean<M> multiply_add(M a, M b, M c) {
  return (a && b) || c;
}

template <typename M>
CX_INLINE IfBoolean<M> absolute(M x) {
  return x;
}

template <typename M>
CX_INLINE IfBoolean<M> floor(M x) {
  return x;
}

template <typename M>
CX_INLINE IfBoolean<M> ceil(M x) {
  return x;
}

template <typename M>
CX_INLINE IfBoolean<M> trunc(M x) {
  return x;
}

template <typename M>
CX_INLINE IfBoolean<M> maximum(M a, M b) {
  return a || b;
}

template <typename M>
CX_INLINE IfBoolean<M> minimum(M a, M b) {
  return a && b;
}

template <typename M>
CX_INLINE IfBoolean<M> fmax(M a, M b) {
  return a || b;
}

template <typename M>
CX_INLINE IfBoolean<M> fmin(M a, M b) {
  return a && b;
}

template <typename M>
CX_INLINE IfBoolean<M> equal(M a, M b) {
  return a == b;
}

template <typename M>
CX_INLINE IfBoolean<M> less(M a, M b) {
  return !a && b;
}

template <typename M>
CX_INLINE IfBoolean<M> less_equal(M a, M b) {
  return !a || b;
}

template <typename M>
CX_INLINE IfBoolean<M> isnan(M) {
  return M(false);
}

template <typename M>
CX_INLINE IfBoolean<M> isinf(M) {
  return M(false);
}

template <typename M>
CX_INLINE IfBoolean<M> isfinite(M) {
  return M(true);
}

template <typename M>
CX_INLINE IfBoolean<M> bitwise_and(M a, M b) {
  return a && b;
}

template <typename M>
CX_INLINE IfBoolean<M> bitwise_or(M a, M b) {
  return a || b;
}

template <typename M>
CX_INLINE IfBoolean<M> bitwise_xor(M a, M b) {
  return a != b;
}

template <typename M>
CX_INLINE IfBoolean<M> invert(M x) {
  return !x;
}

}  // namespace scalar
}  // namespace cx
