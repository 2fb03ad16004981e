#pragma once

#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace cx {

/// The base of every error that the core raises. Each kind bears the name of the
/// Python exception that it becomes.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};
struct ValueError : Error {
  using Error::Error;
};
struct TypeError : Error {
  using Error::Error;
};
struct IndexError : Error {
  using Error::Error;
};
struct OverflowError : Error {
  using Error::Error;
};
struct MemoryError : Error {
  using Error::Error;
};
struct RuntimeError : Error {
  using Error::Error;
};

/// Replaces each `{}` in `pattern` with the next argument, as `<<` prints it. It is an
/// object, or an argument from `std` would make a call ambiguous with `std::format`.
inline constexpr auto format = [](std::string_view pattern, const auto&... args) {
  std::ostringstream out;
  [[maybe_unused]] const auto print = [&](const auto& arg) {
    const size_t hole = pattern.find("{}");
    out << pattern.substr(0, hole) << arg;
    pattern.remove_prefix(hole == pattern.npos ? pattern.size() : hole + 2);
  };
  (print(args), ...);
  out << pattern;
  return out.str();
};

/// What an error that comes at a read adds about the line that caused it, if it knows
/// one.
inline std::string ran_later(std::string_view origin) {
  if (origin.empty()) return {};
  return format(
      "\nThe operation was recorded at {} and ran later. Set CXARRAY_EAGER=1 to stop "
      "on that line.",
      origin);
}

template <typename Kind, typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(std::string_view pattern,
                                                 const Args&... args) {
  throw Kind(format(pattern, args...));
}

}  // namespace cx
