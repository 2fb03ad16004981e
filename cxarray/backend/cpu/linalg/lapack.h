#pragma once

// LAPACK's Fortran interface, in double precision. Matrices are column-major.

#include <complex>
#include <cstddef>
#include <string>
#include <type_traits>
#include <utility>

#include "cxarray/backend/cpu/library.h"

namespace cx::cpu {

using ComplexDouble = std::complex<double>;

template <typename T>
inline constexpr bool kIsComplex = !std::is_arithmetic_v<T>;

class LapackRoutine {
 public:
  explicit LapackRoutine(const std::string& name)
      : address_(library_routine(name + '_')) {}

  /// Takes every argument but `info`, which it returns. Numbers and letters go by
  /// value.
  template <typename... Arguments>
  int operator()(Arguments... arguments) const {
    constexpr size_t kLetters = (std::is_same_v<Arguments, char> + ...);
    int info = 0;
    call(std::make_index_sequence<kLetters>(), by_address(arguments)..., &info);
    return info;
  }

 private:
  template <typename T>
  static auto by_address(T& argument) {
    if constexpr (std::is_pointer_v<T>) {
      return argument;
    } else {
      static_assert(std::is_same_v<T, int> || std::is_same_v<T, char> ||
                    std::is_same_v<T, double>);
      return &argument;
    }
  }

  /// Fortran passes the length of each string after all the other arguments.
  template <size_t... kLetter, typename... Pointers>
  void call(std::index_sequence<kLetter...>, Pointers... pointers) const {
    using Function = void (*)(Pointers..., decltype(kLetter)...);
    reinterpret_cast<Function>(address_)(pointers..., (void(kLetter), size_t{1})...);
  }

  void* address_;
};

/// The routines for `double` or for `ComplexDouble`, less their first letter.
template <typename T>
class Lapack {
 public:
  /// Loads the library on first use, under the graph lock. Raises RuntimeError.
  static const Lapack& get() {
    static const Lapack routines;
    return routines;
  }

  LapackRoutine getrf = find("getrf");
  LapackRoutine getrs = find("getrs");
  LapackRoutine trtrs = find("trtrs");
  LapackRoutine potrf = find("potrf");
  LapackRoutine geqrf = find("geqrf");
  LapackRoutine ungqr = find(kIsComplex<T> ? "ungqr" : "orgqr");
  LapackRoutine heevd = find(kIsComplex<T> ? "heevd" : "syevd");
  LapackRoutine steqr = find("steqr");
  LapackRoutine sterf{"dsterf"};  ///< There is only a real one.
  LapackRoutine geev = find("geev");
  LapackRoutine gesdd = find("gesdd");
  LapackRoutine gelsd = find("gelsd");
  LapackRoutine gees = find("gees");
  LapackRoutine trsen = find("trsen");

 private:
  static LapackRoutine find(const std::string& stem) {
    return LapackRoutine((kIsComplex<T> ? 'z' : 'd') + stem);
  }
};

}  // namespace cx::cpu
