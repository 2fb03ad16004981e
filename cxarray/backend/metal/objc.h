#pragma once

// Just enough of the Objective-C runtime to call Metal from C++, with no Apple header.

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

namespace cx::metal {

using Id = struct ObjcObject*;
using Selector = struct ObjcSelector*;
using Closure = struct ObjcBlock*;

/// MTLSize, which methods take by value.
struct Size {
  uint64_t width;
  uint64_t height = 1;
  uint64_t depth = 1;
};

/// Whether there are libraries to load: on macOS, or if CXARRAY_METAL_LIBRARY names one
/// that replaces them all.
bool is_installed();

/// Whether this process is a fork. A message to Metal would then crash or hang.
bool is_forked();

/// These three load the libraries, and raise RuntimeError if something is missing.
void* find_symbol(const char* name);
Id find_class(const char* name);
Selector find_selector(const char* name, const std::string& signature);

/// Objective-C's type encoding.
template <typename T>
constexpr const char* encoding() {
  if (std::is_void_v<T>) return "v";
  if (std::is_same_v<T, bool>) return "B";
  if (std::is_same_v<T, int64_t>) return "q";
  if (std::is_same_v<T, uint64_t>) return "Q";
  if (std::is_same_v<T, Id>) return "@";
  if (std::is_same_v<T, Id*>) return "^@";
  if (std::is_same_v<T, Selector>) return ":";
  if (std::is_same_v<T, Closure>) return "@?";
  if (std::is_same_v<T, Size>) return "{MTLSize=QQQ}";
  if (std::is_same_v<T, const char*>) return "*";
  return std::is_pointer_v<T> ? "^v" : "?";
}

template <typename Signature>
class Method;

/// A selector and its exact signature. objc_msgSend jumps to the method with the
/// registers as they are, so calling it as a variadic function fails on arm64.
template <typename Result, typename... Args>
class Method<Result(Args...)> {
 public:
  explicit Method(const char* name)
      : send_(reinterpret_cast<Send>(find_symbol("objc_msgSend"))),
        selector_(find_selector(name, signature())) {}

  Result operator()(Id receiver, Args... args) const {
    return send_(receiver, selector_, args...);
  }
  [[nodiscard]] Selector selector() const { return selector_; }

 private:
  static std::string signature() {
    std::string text(encoding<Result>());
    text += "@:";
    ((text += encoding<Args>()), ...);
    return text;
  }

  using Send = Result (*)(Id, Selector, Args...);

  Send send_;
  Selector selector_;
};

/// Any message may autorelease something, so each needs one of these on its thread.
class AutoreleasePool {
 public:
  AutoreleasePool();
  ~AutoreleasePool();
  AutoreleasePool(const AutoreleasePool&) = delete;
  AutoreleasePool& operator=(const AutoreleasePool&) = delete;

 private:
  void* token_;
};

/// One reference to an object, or nil. A forked child abandons it.
class Owned {
 public:
  Owned() = default;
  /// For the result of `new`, `Copy` or `Create`, which the caller already owns.
  static Owned adopt(Id object) { return Owned(object); }
  /// For any other result.
  static Owned retain(Id object);

  Owned(Owned&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Owned& operator=(Owned other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Owned();

  [[nodiscard]] Id get() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  explicit Owned(Id object) : object_(object) {}

  Id object_ = nullptr;
};

}  // namespace cx::metal
