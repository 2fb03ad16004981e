#pragma once

#include <cstddef>
#include <cstring>

namespace cx {

/// An element at any alignment.
template <typename T>
T read_element(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
void write_element(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

}  // namespace cx
