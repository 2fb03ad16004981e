#pragma once

#include <string>

namespace cx::cpu {

/// A routine of the platform's BLAS and LAPACK: OpenBLAS, kept to the calling thread,
/// or Accelerate. The name is as in C, such as "cblas_dgemm" or "dgesv_".
///
/// Loads the library on first use, under the graph lock. Raises RuntimeError.
void* library_routine(const std::string& name);

}  // namespace cx::cpu
