#include "outline.h"

#include <charconv>

namespace metal_sim {
namespace {

constexpr int kLastSlot = 30;

class Outliner {
 public:
  explicit Outliner(const Tokens& tokens) : tokens_(tokens) {}

  void read_scope(Range scope, bool is_class) {
    for (int i = scope.begin; i < scope.end;) {
      if (tokens_[i] == ";") {
        ++i;
      } else if (tokens_[i].is_any({"public", "private", "protected"})) {
        i += 2;
      } else {
        i = read_declaration({i, scope.end}, is_class);
      }
    }
  }

  std::vector<Declaration> declarations;

 private:
  int read_declaration(Range rest, bool is_member) {
    Declaration declaration;
    declaration.is_member = is_member;
    while (tokens_[rest.begin] == "template" && tokens_[rest.begin + 1] == "<") {
      declaration.is_template = true;
      rest.begin = tokens_.skip(rest.begin + 1);
    }
    declaration.head = {rest.begin, end_of_head(rest)};
    int i = declaration.head.end;
    if (tokens_[i] == "(") declaration.parameters = {i + 1, tokens_.partner(i)};
    declaration.kind = kind_of(declaration);
    declaration.is_kernel = has(declaration.head, {"kernel"});
    for (const Attribute& attribute : attributes_in(tokens_, declaration.head)) {
      declaration.is_kernel |= attribute.name == "kernel";
    }

    if (tokens_[i] == "{" && !has(declaration.head, {"enum"})) {
      const Range inside{i + 1, tokens_.partner(i)};
      if (has(declaration.head, {"namespace"})) {
        read_scope(inside, false);
        return inside.end + 1;
      }
      if (has(declaration.head, {"struct", "class", "union"})) read_scope(inside, true);
    }
    bool initialises_members = false;
    for (; i < rest.end && tokens_[i] != ";"; i = tokens_.skip(i)) {
      initialises_members |= tokens_[i] == ":";
      if (tokens_[i] == "{" && declaration.kind == Declaration::function &&
          (!initialises_members || tokens_[i - 1].is_any({")", "}"}))) {
        declaration.body = {i + 1, tokens_.partner(i)};
        i = declaration.body->end;
        break;
      }
    }
    declaration.end = std::min(i + 1, rest.end);
    declarations.push_back(declaration);
    return declaration.end;
  }

  int end_of_head(Range rest) const {
    int i = rest.begin;
    for (; i < rest.end && !tokens_[i].is_any({";", "=", "{"}); i = tokens_.skip(i)) {
      if (tokens_[i] == "operator") {
        for (i += 2; i < rest.end && tokens_[i] != "(";) ++i;
        break;
      }
      if (tokens_[i] == "(" &&
          !tokens_[i - 1].is_any({"decltype", "alignas", "__attribute__"})) {
        break;
      }
    }
    return std::min(i, rest.end);
  }

  Declaration::Kind kind_of(const Declaration& declaration) const {
    if (tokens_[declaration.head.begin] == "template")
      return Declaration::instantiation;
    if (has(declaration.head, {"using", "typedef", "static_assert", "namespace"})) {
      return Declaration::other;
    }
    if (declaration.parameters) return Declaration::function;
    const bool is_type = has(declaration.head, {"struct", "class", "union", "enum"});
    return is_type ? Declaration::other : Declaration::variable;
  }

  bool has(Range range, std::initializer_list<const char*> words) const {
    for (int i = range.begin; i < range.end; i = tokens_.skip(i)) {
      if (tokens_[i].is_any(words)) return true;
    }
    return false;
  }

  const Tokens& tokens_;
};

int slot_of(const Tokens& tokens, const Attribute& buffer) {
  const std::string_view digits = tokens[buffer.arguments.begin].text;
  int slot = -1;
  std::from_chars(digits.data(), digits.data() + digits.size(), slot);
  if (buffer.arguments.end != buffer.arguments.begin + 1 || slot < 0 ||
      slot > kLastSlot) {
    refuse(buffer.line, "a buffer slot must be a literal from 0 to 30");
  }
  return slot;
}

KernelParameter kernel_parameter(const Tokens& tokens, Range range) {
  KernelParameter parameter;
  bool is_pointer = false;
  for (int i = range.begin; i < range.end; i = tokens.skip(i)) {
    if (tokens[i].kind == Token::word) parameter.name = tokens[i].text;
    parameter.is_reference |= tokens[i] == "&";
    is_pointer |= tokens[i] == "*";
  }
  const int line = tokens[range.begin].line;
  const std::vector<Attribute> attributes = attributes_in(tokens, range);
  if (attributes.size() == 1 && attributes[0].name == "buffer") {
    parameter.slot = slot_of(tokens, attributes[0]);
    if (find_word(tokens, range, "thread") || find_word(tokens, range, "threadgroup") ||
        (!is_pointer && !parameter.is_reference)) {
      refuse(line, "a buffer must be a device or constant pointer or reference");
    }
  } else if (attributes.size() == 1) {
    parameter.position = position_index(attributes[0].name);
  }
  if (!parameter.slot && !parameter.position) {
    refuse(line, "the kernel parameter '" + parameter.name +
                     "' needs one attribute: a buffer slot or a position");
  }
  return parameter;
}

}  // namespace

std::vector<Declaration> outline(const Tokens& tokens) {
  Outliner outliner(tokens);
  outliner.read_scope({0, tokens.size()}, false);
  return std::move(outliner.declarations);
}

std::optional<int> find_word(const Tokens& tokens, Range range, const char* word) {
  for (int i = range.begin; i < range.end; i = tokens.skip(i)) {
    if (tokens[i] == word) return i;
  }
  return std::nullopt;
}

std::vector<Attribute> attributes_in(const Tokens& tokens, Range range) {
  std::vector<Attribute> attributes;
  for (int i = range.begin; i < range.end; i = tokens.skip(i)) {
    if (!tokens.starts_attribute(i)) continue;
    for (const Range part : tokens.split({i + 2, tokens.partner(i + 1)})) {
      const Token& name = tokens[part.begin];
      const bool has_arguments = tokens[part.begin + 1] == "(";
      const Range arguments =
          has_arguments ? Range{part.begin + 2, part.end - 1} : Range{};
      attributes.push_back({name.text, arguments, name.line});
    }
  }
  return attributes;
}

std::vector<KernelParameter> kernel_parameters(const Tokens& tokens, Range list) {
  std::vector<KernelParameter> parameters;
  for (const Range range : tokens.split(list)) {
    const KernelParameter parameter = kernel_parameter(tokens, range);
    for (const KernelParameter& earlier : parameters) {
      if (earlier.slot == parameter.slot && earlier.position == parameter.position) {
        refuse(tokens[range.begin].line,
               std::string(parameter.slot ? "the slot" : "the position") + " of '" +
                   parameter.name + "' is already used by '" + earlier.name + "'");
      }
    }
    parameters.push_back(parameter);
  }
  return parameters;
}

std::vector<Range> threadgroup_variables(const Tokens& tokens, Range body) {
  std::vector<Range> statements;
  for (int begin = body.begin; begin < body.end; ++begin) {
    if (!tokens[begin - 1].is_any({";", "{", "}"})) continue;
    int head = begin;
    while (head < body.end && !tokens[head].is_any({";", "=", "(", "{", "}", "*", "&",
                                                    "using", "typedef"})) {
      head = tokens.skip(head);
    }
    if (tokens[head].is_any({";", "=", "{"}) &&
        find_word(tokens, {begin, head}, "threadgroup")) {
      if (tokens[head] != ";") {
        refuse(tokens[head].line, "a threadgroup variable cannot have an initialiser");
      }
      statements.push_back({begin, head});
    }
  }
  return statements;
}

}  // namespace metal_sim
