#include "cxarray/backend/metal/prelude.h"

#include <algorithm>
#include <stdexcept>
#include <vector>

namespace cx::metal {
namespace {

struct EmbeddedFile {
  std::string_view name;
  const char* text;
};

constexpr EmbeddedFile kFiles[] = {
#include "metal_sources.inc"  // From cmake/embed.cmake.
};

// Even in its safe mode Metal would fuse a * b + c, which double-single cannot survive.
// The second spelling is for a compiler that does not know the first.
constexpr std::string_view kOpening =
    "#pragma METAL fp contract(off)\n"
    "#pragma STDC FP_CONTRACT OFF\n"
    "#include <metal_stdlib>\n";

std::string_view text_of(std::string_view name) {
  for (const EmbeddedFile& file : kFiles) {
    if (file.name == name) return file.text;
  }
  throw std::logic_error("no Metal source is named " + std::string(name));
}

/// Metal compiles a string, and so can find no file of ours.
class Expander {
 public:
  void append(std::string_view name) {
    if (std::ranges::find(seen_, name) != seen_.end()) return;
    seen_.push_back(name);
    for (std::string_view rest = text_of(name); !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      append_line(line);
    }
  }

  std::string finish() && {
    return std::move(source_) + "// Generated from here on.\n";
  }

 private:
  void append_line(std::string_view line) {
    constexpr std::string_view include = "#include \"";
    if (line.starts_with(include)) {
      line.remove_prefix(include.size());
      append(line.substr(0, line.find('"')));
    } else if (line != "#pragma once" && line != "#include <metal_stdlib>") {
      source_.append(line).push_back('\n');
    }
  }

  std::string source_{kOpening};
  std::vector<std::string_view> seen_;
};

}  // namespace

std::string prelude(std::span<const std::string_view> files) {
  Expander expander;
  for (const std::string_view name : files) expander.append(name);
  return std::move(expander).finish();
}

}  // namespace cx::metal
