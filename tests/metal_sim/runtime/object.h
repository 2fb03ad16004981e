#pragma once

// Objects, their methods and their reference counts.

#include <cstdarg>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "control.h"

namespace metal_sim::runtime {

/// A number that is never reused, so that a stale or wild one is always recognised.
using Id = struct OpaqueId*;
using Selector = const struct OpaqueSelector*;
using Closure = struct OpaqueBlock*;

struct MTLSize {
  uint64_t width, height, depth;
};

struct Class;

/// Objects keep each other alive through shared_ptr, apart from the host's counts.
struct Object {
  virtual ~Object() = default;
  [[nodiscard]] virtual const Class& type() const = 0;
  /// The host has lost its last reference.
  virtual void on_last_release() {}
  /// A message to it broke a rule.
  virtual void on_violation(const std::string& /*message*/) {}
};

struct Method {
  std::string_view name;
  std::string signature;  ///< In Objective-C's type encoding.
  std::function<uintptr_t(Object&, va_list&)> call;
  bool needs_macos_15 = false;
};

struct Class {
  std::string_view name;
  std::vector<Method> methods;
};

/// The classes of each file, whose selectors are the only ones that exist.
std::vector<const Class*> foundation_classes();
std::vector<const Class*> device_classes();
std::vector<const Class*> command_classes();

/// What `objc_getClass` gives.
std::shared_ptr<Object> string_class_object();
std::shared_ptr<Object> compile_options_class_object();

/// Hands an object to the host, which must release it.
Id owned(std::shared_ptr<Object> object);
/// Hands an object to the host until this thread's innermost pool is popped.
Id autoreleased(std::shared_ptr<Object> object);

void require_autorelease_pool(const char* call);

/// A Violation unless the host may use `id`. `role` names it in the message.
std::shared_ptr<Object> lookup(Id id, std::string_view role);

template <typename T>
std::shared_ptr<T> lookup_as(Id id, std::string_view role) {
  const std::shared_ptr<Object> object = lookup(id, role);
  require(&object->type() == &T::kind(), role, " has the class ", object->type().name,
          ", not ", T::kind().name);
  return std::static_pointer_cast<T>(object);
}

/// The base of an object whose class `Self::kind()` describes.
template <typename Self>
struct Instance : Object, std::enable_shared_from_this<Self> {
  [[nodiscard]] const Class& type() const final { return Self::kind(); }
};

template <typename T>
inline constexpr const char* kEncoding = nullptr;
template <>
inline constexpr const char* kEncoding<void> = "v";
template <>
inline constexpr const char* kEncoding<bool> = "B";
template <>
inline constexpr const char* kEncoding<int64_t> = "q";
template <>
inline constexpr const char* kEncoding<uint64_t> = "Q";
template <>
inline constexpr const char* kEncoding<Id> = "@";
template <>
inline constexpr const char* kEncoding<Id*> = "^@";
template <>
inline constexpr const char* kEncoding<Closure> = "@?";
template <>
inline constexpr const char* kEncoding<void*> = "^v";
template <>
inline constexpr const char* kEncoding<const char*> = "*";
template <>
inline constexpr const char* kEncoding<MTLSize> = "{MTLSize=QQQ}";

/// On Linux, x86-64 and AArch64 pass these types alike to fixed and variadic functions.
template <typename T>
T next_argument(va_list& arguments) {
  if constexpr (std::is_same_v<T, bool>) {
    return (va_arg(arguments, int) & 0xff) != 0;
  } else {
    return va_arg(arguments, T);
  }
}

template <typename Self, typename Result, typename... Args>
Method method(std::string_view name, Result (Self::*member)(Args...),
              bool needs_macos_15 = false) {
  static_assert(kEncoding<Result> != nullptr && ((kEncoding<Args> != nullptr) && ...));
  const auto call = [member](Object& self, va_list& arguments) -> uintptr_t {
    // Braces evaluate from left to right.
    const std::tuple<Self*, Args...> values{static_cast<Self*>(&self),
                                            next_argument<Args>(arguments)...};
    if constexpr (std::is_void_v<Result>) {
      std::apply(member, values);
      return 0;
    } else if constexpr (std::is_pointer_v<Result>) {
      return reinterpret_cast<uintptr_t>(std::apply(member, values));
    } else {
      return static_cast<uintptr_t>(std::apply(member, values));
    }
  };
  return {name, ((std::string(kEncoding<Result>) + "@:") + ... + kEncoding<Args>), call,
          needs_macos_15};
}

/// Runs an exported function under the mutex. After a Violation it gives zero or nil.
template <typename Body>
auto entry_point(const char* name, Body body) -> decltype(body()) {
  refuse_after_fork(name);
  const std::lock_guard lock(state_mutex());
  try {
    return body();
  } catch (const Violation& violation) {
    report(violation.what());
    return decltype(body())();
  }
}

}  // namespace metal_sim::runtime
