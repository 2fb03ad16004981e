#pragma once

#include "object.h"

namespace metal_sim::runtime {

struct String : Instance<String> {
  explicit String(std::string text) : text(std::move(text)) {}
  static const Class& kind();

  const char* utf8() { return text.c_str(); }

  const std::string text;
};

struct Error : Instance<Error> {
  explicit Error(std::string text) : text(std::move(text)) {}
  static const Class& kind();

  Id description() { return autoreleased(std::make_shared<String>(text)); }

  const std::string text;
};

struct Array : Instance<Array> {
  static const Class& kind();

  Id first() { return items.empty() ? nullptr : autoreleased(items.front()); }

  std::vector<std::shared_ptr<Object>> items;
};

}  // namespace metal_sim::runtime
