// The functions of libobjc.

#include "object.h"

#include <map>
#include <unordered_map>

namespace metal_sim::runtime {
namespace {

constexpr uintptr_t kFirstId = uintptr_t{0x1d} << 56;  // No address, so reads fault.

struct Reference {
  std::shared_ptr<Object> object;
  int64_t retains = 0;  ///< That the host must release.
  bool is_pooled = false;
  bool is_class = false;
};

struct Tables {
  std::unordered_map<Id, Reference> references;
  uintptr_t next_id = kFirstId;
  std::map<std::string, Id> class_objects;
  std::map<std::string, Selector> selectors;
  std::vector<std::string> selector_names{""};  ///< A Selector is an index, never zero.
};

Tables& tables() {
  static auto& instance = *new Tables;
  return instance;
}

struct Pool {
  Pool* outer;
  std::vector<Id> objects;
};

/// A bare pointer, since static destructors may still release objects.
thread_local Pool* innermost_pool = nullptr;

Id add_reference(Reference reference) {
  const Id id = reinterpret_cast<Id>(tables().next_id++);
  counts.live_objects += !reference.is_class;
  tables().references.emplace(id, std::move(reference));
  return id;
}

Reference& find_reference(Id id, std::string_view role) {
  require(id != nullptr, role, " is nil");
  const auto number = reinterpret_cast<uintptr_t>(id);
  require(number >= kFirstId && number < tables().next_id, role, " is not an object");
  const auto found = tables().references.find(id);
  require(found != tables().references.end(), role,
          " was already freed: it was over-released, or it outlived its autorelease "
          "pool");
  return found->second;
}

void free_if_unused(Id id) {
  const Reference reference = tables().references.at(id);
  if (reference.retains != 0 || reference.is_pooled || reference.is_class) return;
  tables().references.erase(id);
  --counts.live_objects;
  try {
    reference.object->on_last_release();
  } catch (const Violation& violation) {
    report(violation.what());
  }
}

const std::string& name_of(Selector selector) {
  const auto index = reinterpret_cast<uintptr_t>(selector);
  require(index != 0 && index < tables().selector_names.size(),
          "a selector did not come from sel_registerName");
  return tables().selector_names[index];
}

Selector intern(const std::string& name) {
  const auto next = reinterpret_cast<Selector>(tables().selector_names.size());
  const auto [place, is_new] = tables().selectors.emplace(name, next);
  if (is_new) tables().selector_names.push_back(name);
  return place->second;
}

const Method* find_method(const Class& type, std::string_view name) {
  for (const Method& method : type.methods) {
    if (method.name == name) {
      return method.needs_macos_15 && faults.old_macos ? nullptr : &method;
    }
  }
  return nullptr;
}

/// Empty if no class has such a method.
std::string_view signature_of(std::string_view name) {
  if (name == "retain") return "@@:";
  if (name == "release") return "v@:";
  if (name == "respondsToSelector:") return "B@::";
  for (const auto& group :
       {foundation_classes(), device_classes(), command_classes()}) {
    for (const Class* type : group) {
      for (const Method& method : type->methods) {
        if (method.name == name) return method.signature;
      }
    }
  }
  return {};
}

uintptr_t deliver(Id receiver, const std::string& name, va_list& arguments) {
  // Metal's own code may autorelease in any method.
  require(innermost_pool != nullptr, "this thread has no autorelease pool");
  Reference& reference = find_reference(receiver, "the receiver");
  const std::shared_ptr<Object> object = reference.object;
  if (name == "retain") {
    ++reference.retains;
    return reinterpret_cast<uintptr_t>(receiver);
  }
  if (name == "release") {
    require(reference.retains > 0, "over-release: the caller does not own this ",
            object->type().name);
    --reference.retains;
    free_if_unused(receiver);
    return 0;
  }
  if (name == "respondsToSelector:") {
    return find_method(object->type(), name_of(va_arg(arguments, Selector))) != nullptr;
  }
  const Method* method = find_method(object->type(), name);
  require(method != nullptr, "unrecognized selector sent to ", object->type().name);
  try {
    return method->call(*object, arguments);
  } catch (const Violation& violation) {
    object->on_violation("[" + name + "] " + violation.what());
    throw;
  }
}

}  // namespace

Id owned(std::shared_ptr<Object> object) {
  return add_reference({.object = std::move(object), .retains = 1});
}

Id autoreleased(std::shared_ptr<Object> object) {
  const Id id = add_reference({.object = std::move(object), .is_pooled = true});
  innermost_pool->objects.push_back(id);
  return id;
}

std::shared_ptr<Object> lookup(Id id, std::string_view role) {
  return find_reference(id, role).object;
}

void require_autorelease_pool(const char* call) {
  require(innermost_pool != nullptr, call, ": this thread has no autorelease pool");
}

METAL_SIM_EXPORT uintptr_t objc_msgSend(Id receiver, Selector selector, ...) {
  va_list arguments;
  va_start(arguments, selector);
  const uintptr_t result = entry_point("objc_msgSend", [&] {
    const std::string name = name_of(selector);
    try {
      return deliver(receiver, name, arguments);
    } catch (const Violation& violation) {
      throw Violation("[" + name + "] " + violation.what());
    }
  });
  va_end(arguments);
  return result;
}

METAL_SIM_EXPORT Selector sel_registerName(const char* name) {
  return entry_point("sel_registerName", [&] { return intern(name); });
}

/// From GNU's runtime. A call shows nothing of its types, so they are checked here.
METAL_SIM_EXPORT Selector sel_registerTypedName(const char* name, const char* types) {
  return entry_point("sel_registerTypedName", [&] {
    const std::string_view expected = signature_of(name);
    require(!expected.empty(), "[", name, "] no class has this selector");
    require(expected == types, "[", name, "] is declared as ", types,
            ", but its signature is ", expected);
    return intern(name);
  });
}

METAL_SIM_EXPORT Id objc_getClass(const char* name) {
  return entry_point("objc_getClass", [&] {
    auto& known = tables().class_objects;
    if (known.empty()) {
      for (const auto& [key, object] :
           {std::pair{"NSString", string_class_object()},
            std::pair{"MTLCompileOptions", compile_options_class_object()}}) {
        known[key] = add_reference({.object = object, .is_class = true});
      }
    }
    require(known.contains(name), "objc_getClass: there is no class ", name);
    return known[name];
  });
}

METAL_SIM_EXPORT void* objc_autoreleasePoolPush() {
  return entry_point("objc_autoreleasePoolPush", []() -> void* {
    return innermost_pool = new Pool{innermost_pool, {}};
  });
}

METAL_SIM_EXPORT void objc_autoreleasePoolPop(void* token) {
  entry_point("objc_autoreleasePoolPop", [&] {
    require(token != nullptr && token == innermost_pool,
            "objc_autoreleasePoolPop: this is not the thread's innermost pool");
    const std::unique_ptr<Pool> pool(innermost_pool);
    innermost_pool = pool->outer;
    for (const Id id : pool->objects) {
      tables().references.at(id).is_pooled = false;
      free_if_unused(id);
    }
  });
}

}  // namespace metal_sim::runtime
