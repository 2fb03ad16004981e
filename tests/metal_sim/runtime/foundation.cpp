#include "foundation.h"

namespace metal_sim::runtime {
namespace {

struct StringClass : Instance<StringClass> {
  static const Class& kind() {
    static const auto& type = *new Class{
        "the class NSString", {method("stringWithUTF8String:", &StringClass::make)}};
    return type;
  }

  Id make(const char* text) {
    require(text != nullptr, "the text is null");
    return autoreleased(std::make_shared<String>(text));
  }
};

}  // namespace

const Class& String::kind() {
  static const auto& type =
      *new Class{"NSString", {method("UTF8String", &String::utf8)}};
  return type;
}

const Class& Error::kind() {
  static const auto& type =
      *new Class{"NSError", {method("localizedDescription", &Error::description)}};
  return type;
}

const Class& Array::kind() {
  static const auto& type =
      *new Class{"NSArray", {method("firstObject", &Array::first)}};
  return type;
}

std::shared_ptr<Object> string_class_object() {
  return std::make_shared<StringClass>();
}

std::vector<const Class*> foundation_classes() {
  return {&StringClass::kind(), &String::kind(), &Error::kind(), &Array::kind()};
}

}  // namespace metal_sim::runtime
