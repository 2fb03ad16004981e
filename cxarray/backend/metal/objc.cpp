#include "cxarray/backend/metal/objc.h"

#include <dlfcn.h>
#include <pthread.h>

#include <cstdlib>
#include <vector>

#include "cxarray/core/error.h"

namespace cx::metal {
namespace {

/// Written only in a child, while it has one thread.
bool forked = false;

[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { forked = true; });

std::vector<const char*> library_paths() {
  const char* replacement = std::getenv("CXARRAY_METAL_LIBRARY");
  if (replacement && *replacement) return {replacement};
#ifdef __APPLE__
  return {
      "/usr/lib/libobjc.A.dylib",
      "/System/Library/Frameworks/Foundation.framework/Foundation",
      // Without it, MTLCreateSystemDefaultDevice gives nil.
      "/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics",
      "/System/Library/Frameworks/Metal.framework/Metal",
  };
#else
  return {};
#endif
}

std::vector<void*> open_libraries() {
  std::vector<void*> libraries;
  for (const char* path : library_paths()) {
    libraries.push_back(dlopen(path, RTLD_NOW | RTLD_LOCAL));
    if (!libraries.back()) fail<RuntimeError>("Metal did not load: {}", dlerror());
  }
  return libraries;
}

void* find_optional_symbol(const char* name) {
  static const auto& libraries = *new std::vector<void*>(open_libraries());
  for (void* library : libraries) {
    if (void* symbol = dlsym(library, name)) return symbol;
  }
  return nullptr;
}

template <typename Signature>
Signature* find_function(const char* name) {
  return reinterpret_cast<Signature*>(find_symbol(name));
}

struct Ownership {
  void* (*push_pool)() = find_function<void*()>("objc_autoreleasePoolPush");
  void (*pop_pool)(void*) = find_function<void(void*)>("objc_autoreleasePoolPop");
  Method<Id()> retain{"retain"};
  Method<void()> release{"release"};
};

const Ownership& ownership() {
  static const Ownership functions;
  return functions;
}

}  // namespace

bool is_installed() { return !library_paths().empty(); }

bool is_forked() { return forked; }

void* find_symbol(const char* name) {
  void* symbol = find_optional_symbol(name);
  if (!symbol) fail<RuntimeError>("Metal did not load: it has no function {}", name);
  return symbol;
}

Id find_class(const char* name) {
  const Id found = find_function<Id(const char*)>("objc_getClass")(name);
  if (!found) fail<RuntimeError>("Metal did not load: it has no class {}", name);
  return found;
}

Selector find_selector(const char* name, const std::string& signature) {
  // Apple's runtime has no typed selectors. One that has can check our signatures.
  using Typed = Selector (*)(const char*, const char*);
  static const auto typed =
      reinterpret_cast<Typed>(find_optional_symbol("sel_registerTypedName"));
  if (typed) return typed(name, signature.c_str());
  return find_function<Selector(const char*)>("sel_registerName")(name);
}

AutoreleasePool::AutoreleasePool() : token_(ownership().push_pool()) {}

AutoreleasePool::~AutoreleasePool() { ownership().pop_pool(token_); }

Owned Owned::retain(Id object) {
  return Owned(object ? ownership().retain(object) : nullptr);
}

Owned::~Owned() {
  if (!object_ || forked) return;
  const AutoreleasePool pool;
  ownership().release(object_);
}

}  // namespace cx::metal
