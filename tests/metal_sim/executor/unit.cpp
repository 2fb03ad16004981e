#include "unit.h"

#include <cstring>
#include <unordered_map>

#include "instrument.h"
#include "rewrite.h"
#include "system.h"

namespace metal_sim {
namespace {

/// Digests that cover all that a definition refers to, but not the numbers that clang
/// gives to types, attributes and metadata, which vary from kernel to kernel.
class Digests {
 public:
  explicit Digests(const Ir& ir) {
    for (std::string_view line : ir.other_lines) {
      if (line.starts_with("attributes ")) line.remove_prefix(line.find('#'));
      if (!line.starts_with('%') && !line.starts_with('@') && !line.starts_with('#')) {
        continue;
      }
      const size_t length = 1 + name_after_sigil(line).size();
      definitions_[line.substr(0, length)].text = line.substr(length);
    }
    for (const auto& [name, function] : ir.functions) {
      definitions_[with_sigil(name)].text = {function.heading.begin(),
                                             function.body.end()};
    }
  }

  std::string_view of_function(std::string_view name) { return of(with_sigil(name)); }

 private:
  struct Definition {
    std::string_view text;
    std::string digest;
  };

  static std::string_view with_sigil(std::string_view name) {
    return {name.data() - 1, name.size() + 1};
  }

  std::string_view of(std::string_view name) {
    const auto found = definitions_.find(name);
    if (found == definitions_.end()) return name;
    Definition& definition = found->second;
    if (definition.digest.empty()) {
      definition.digest = name;  // For its own heading.
      definition.digest = digest(canonical(definition.text));
    }
    return definition.digest;
  }

  /// `text` is part of a string, and so a null character follows it somewhere.
  std::string canonical(std::string_view text) {
    std::string result;
    const char* const end = text.data() + text.size();
    const char* copied = text.data();
    for (const char* at = copied; (at = std::strpbrk(at, "%@#!")) && at < end;) {
      if (at[0] == '%' && at[1] >= '0' && at[1] <= '9') {
        ++at;
        continue;
      }
      const std::string_view name = with_sigil(name_after_sigil({at, end}));
      result.append(copied, at - copied);
      // Metadata is only hints, but a string constant may hold the same character.
      if (at[0] != '!' || !text.starts_with("define ")) result += of(name);
      copied = at += name.size();
    }
    return result.append(copied, end - copied);
  }

  std::unordered_map<std::string_view, Definition> definitions_;
};

/// The host has one, and its quick code generator gives up at a cast between two.
std::string without_address_spaces(std::string_view text) {
  constexpr std::string_view space = " addrspace";
  std::string result;
  result.reserve(text.size());
  for (size_t at; (at = text.find(space)) != text.npos;) {
    result += text.substr(0, at);
    text.remove_prefix(at + space.size());
    if (text.starts_with("cast")) {
      result += " bit";
    } else if (text.starts_with('(')) {
      text.remove_prefix(text.find(')') + 1);
    } else {
      result += space;
    }
  }
  return result += text;
}

std::string_view without_linkage(std::string_view text) {
  for (const std::string_view word :
       {"internal ", "private ", "linkonce_odr ", "weak_odr ", "dso_local "}) {
    if (text.starts_with(word)) text.remove_prefix(word.size());
  }
  return text;
}

/// From the result type to the attributes.
std::string_view signature_of(const IrFunction& function) {
  const std::string_view heading = function.heading.substr(std::strlen("define "));
  return without_linkage(heading.substr(0, heading.find(' ', heading.rfind('#'))));
}

class UnitWriter {
 public:
  UnitWriter(const Ir& ir, const std::function<bool(const std::string&)>& is_compiled)
      : ir_(ir), is_compiled_(is_compiled), digests_(ir) {}

  Unit run() && {
    for (const std::string_view line : ir_.other_lines) add_line(line);
    for (const auto& [name, function] : ir_.functions) add_function(name, function);
    for (const std::string_view hook : instrumenter_.hooks()) {
      text_ += concat("@", hook, " = weak protected global ptr null\n");
    }
    text_ +=
        concat("@sim_kernels = weak constant [", kernels_.size() + 1, " x i8] c\"",
               kernels_, "\\00\"\n",
               "@__ehdr_start = external hidden global i8\n"
               "@_end = external hidden global i8\n"
               "@sim_image = weak constant [2 x ptr] [ptr @__ehdr_start, ptr @_end]\n");
    unit_.exports.insert(unit_.exports.end(),
                         {"sim_kernels", "sim_image", concat(kHookPrefix, "*")});
    unit_.ir = without_address_spaces(with_symbols(text_));
    return std::move(unit_);
  }

 private:
  void add_line(std::string_view line) {
    const bool declares_hook =
        line.starts_with("declare ") && line.find(kHookPrefix) != line.npos;
    if (declares_hook || line.starts_with('$')) return;
    if (!line.starts_with('@')) {
      text_ += concat(line, "\n");
      return;
    }
    // Each object has its own copy of a variable: another's may differ but for the
    // name.
    const std::string_view name = name_after_sigil(line);
    const bool is_exported = name.starts_with(kBuffersPrefix);
    if (is_exported) unit_.exports.emplace_back(name);
    const std::string_view rest = without_linkage(line.substr(line.find(" = ") + 3));
    const size_t comdat = std::min(rest.find(", comdat"), rest.size());
    text_ += concat(
        "@", name, is_exported ? " = weak " : " = internal ", rest.substr(0, comdat),
        rest.substr(std::min(rest.find(',', comdat + 1), rest.size())), "\n");
  }

  void add_function(std::string_view name, const IrFunction& function) {
    std::string_view linkage = "internal ";
    if (name.starts_with(kEntryPrefix)) {
      linkage = "weak ";
      unit_.exports.emplace_back(name);
      std::set<std::string_view> seen;
      kernels_ += concat(name.substr(kEntryPrefix.size()), " ", waits(name, seen), " ");
    } else if (is_compiled_) {
      linkage = "weak hidden ";
      const std::string& symbol = symbols_[name] =
          concat("f", digests_.of_function(name));
      if (is_compiled_(symbol)) {
        unit_.borrowed.push_back(symbol);
        text_ += concat("declare hidden ", signature_of(function), "\n");
        return;
      }
      unit_.offered.push_back(symbol);
    }
    text_ += concat("define ", linkage, signature_of(function), " {\n",
                    instrumenter_.instrument(name, Body(name, function.body)), "}\n");
  }

  bool waits(std::string_view name, std::set<std::string_view>& seen) const {
    if (name == "sim_hook_barrier" || name == "sim_hook_share") return true;
    const auto uses = ir_.uses.find(name);
    if (uses == ir_.uses.end() || !seen.insert(name).second) return false;
    for (const std::string_view callee : uses->second) {
      if (waits(callee, seen)) return true;
    }
    return false;
  }

  std::string with_symbols(std::string_view text) const {
    std::string result;
    for (size_t at; (at = text.find('@')) != text.npos;) {
      const std::string_view name = name_after_sigil(text.substr(at));
      const auto symbol = symbols_.find(name);
      result += text.substr(0, at + 1);
      result += symbol == symbols_.end() ? name : symbol->second;
      text.remove_prefix(at + 1 + name.size());
    }
    return result += text;
  }

  const Ir& ir_;
  const std::function<bool(const std::string&)>& is_compiled_;
  Digests digests_;
  Instrumenter instrumenter_;
  std::unordered_map<std::string_view, std::string> symbols_;
  std::string text_;
  std::string kernels_;
  Unit unit_;
};

}  // namespace

Unit make_unit(const Ir& ir,
               const std::function<bool(const std::string&)>& is_compiled) {
  return UnitWriter(ir, is_compiled).run();
}

}  // namespace metal_sim
