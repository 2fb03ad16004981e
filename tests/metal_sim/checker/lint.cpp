#include "lint.h"

namespace metal_sim {
namespace {

std::string in_quotes(std::string_view text) { return "'" + std::string(text) + "'"; }

bool is_address_space(const Token& token) {
  return token.is_any({"device", "constant", "thread", "threadgroup"});
}

bool is_built_in_type(std::string_view name) {
  if (name.starts_with("packed_")) name.remove_prefix(7);
  if (name.ends_with('2') || name.ends_with('3') || name.ends_with('4')) {
    name.remove_suffix(1);
  }
  return Token{name}.is_any(
      {"void",     "bool",       "char",        "uchar",        "short",     "ushort",
       "int",      "uint",       "long",        "ulong",        "half",      "float",
       "signed",   "unsigned",   "auto",        "size_t",       "ptrdiff_t", "int8_t",
       "int16_t",  "int32_t",    "int64_t",     "uint8_t",      "uint16_t",  "uint32_t",
       "uint64_t", "atomic_int", "atomic_uint", "atomic_float", "atomic",    "vec"});
}

class Linter {
 public:
  Linter(const Tokens& tokens, TypeNames& types) : tokens_(tokens), types_(types) {}

  void check_token(int i) {
    const Token& token = tokens_[i];
    if (token.kind == Token::word) {
      learn_type(i);
      check_keyword(i);
      check_name(i);
    } else if (token.kind == Token::number) {
      check_number(token);
    } else if (token.is_any({"*", "&", "&&"})) {
      check_address_space(i);
    } else if (tokens_.starts_attribute(i)) {
      check_attributes(i);
    } else if (token == "[") {
      check_subscript(i);
    }
  }

  void check_declaration(const Declaration& declaration) const {
    const int line = tokens_[declaration.head.begin].line;
    const bool is_program_scope =
        !declaration.is_member || find_word(tokens_, declaration.head, "static");
    if (declaration.kind == Declaration::variable && is_program_scope &&
        !find_word(tokens_, declaration.head, "constant")) {
      refuse(line, "a program-scope variable must be in the constant address space");
    }
    if (declaration.kind != Declaration::function) return;
    if (declaration.is_kernel) {
      if (declaration.is_member || !find_word(tokens_, declaration.head, "void")) {
        refuse(line, "a kernel must be a free function that returns void");
      }
      kernel_parameters(tokens_, *declaration.parameters);
    } else {
      check_plain_parameters(*declaration.parameters);
    }
    if (declaration.body) check_body(*declaration.body, declaration.is_kernel);
  }

 private:
  void learn_type(int i) {
    int name = i + 1;
    if (tokens_[i] == "typedef") {
      while (name + 1 < tokens_.size() && !tokens_[name + 1].is_any({";", "["})) {
        name = tokens_[name + 1] == "{" ? tokens_.partner(name + 1) : name + 1;
      }
    } else if (tokens_[i] == "using") {
      if (tokens_[name + 1] != "=") return;
    } else if (!tokens_[i].is_any({"struct", "class", "union", "enum", "typename"}) ||
               tokens_[name + 1] == "::") {
      return;
    }
    if (tokens_[name] == "alignas") name = tokens_.skip(name + 1);
    if (tokens_[name].kind == Token::word) types_.emplace(tokens_[name].text);
  }

  void check_keyword(int i) const {
    const Token& token = tokens_[i];
    if (token.is_any({"double", "goto", "virtual", "try", "catch", "throw", "new",
                      "dynamic_cast", "typeid", "register", "thread_local", "asm"}) ||
        (token == "delete" && tokens_[i - 1] != "=")) {
      refuse(token.line, "MSL has no " + in_quotes(token.text));
    }
    if (token == "long" && (tokens_[i + 1] == "long" || tokens_[i + 2] == "long") &&
        tokens_[i + 1].is_any({"long", "unsigned", "signed", "int"})) {
      refuse(token.line, "MSL has no 'long long'");
    }
    if (token == "std" && tokens_[i + 1] == "::") {
      refuse(token.line, "MSL has no C++ standard library");
    }
    if (token.is_any({"struct", "class"}) && tokens_[i - 1] != "enum") {
      int next = i + 1;
      while (tokens_[next].kind == Token::word || tokens_[next].is_any({"<", "::"}) ||
             (tokens_[next] == "(" && tokens_[next - 1] == "alignas")) {
        next = tokens_.skip(next);
      }
      if (tokens_[next] == ":") refuse(token.line, "MSL has no derived classes");
    }
  }

  void check_name(int i) const {
    const Token& token = tokens_[i];
    const Token& next = tokens_[i + 1];
    const bool is_member = tokens_[i - 1].is_any({".", "->"});
    const bool is_used_as_name = is_member || next.is_any({"=", "[", ".", "->"});
    const bool is_declared = is_type(i - 1) && !tokens_[i - 1].is_any({"auto", ">"});
    if (token.is_any({"main", "vertex", "fragment"}) ||
        (token.text.starts_with("__") && token != "__attribute__" &&
         tokens_[i - 3] != "__attribute__") ||
        (token == "kernel" && (is_used_as_name || next.is_any({"(", ")", ";"}))) ||
        (token == "half" && (is_used_as_name || is_declared)) ||
        (is_address_space(token) &&
         (is_used_as_name || (is_declared && next.is_any({"(", ")", ",", ";"}))))) {
      refuse(token.line, in_quotes(token.text) + " is reserved in MSL");
    }
  }

  static void check_number(const Token& token) {
    const std::string_view text = token.text;
    if (text.find("ll") != text.npos || text.find("LL") != text.npos) {
      refuse(token.line, "MSL has no 'long long'");
    }
    if (text.find('.') != text.npos && (text.ends_with('l') || text.ends_with('L'))) {
      refuse(token.line, "MSL has no 'long double'");
    }
  }

  bool is_type(int i) const {
    if (tokens_[i] == ">") i = tokens_.opening_angle(i) - 1;
    if (tokens_[i] == ")") return tokens_[tokens_.partner(i) - 1] == "decltype";
    return tokens_[i].kind == Token::word && !tokens_[i - 1].is_any({".", "->"}) &&
           (is_built_in_type(tokens_[i].text) || types_.contains(tokens_[i].text));
  }

  void check_address_space(int declarator) const {
    int i = declarator - 1;
    while (tokens_[i].is_any({"const", "volatile"})) --i;
    const bool follows_pointer = tokens_[i] == "*" && is_type(i - 1);
    if (!follows_pointer && !is_type(i)) return;
    while (!is_address_space(tokens_[i])) {
      if (tokens_[i] == ">" && tokens_.opening_angle(i) != i) {
        i = tokens_.opening_angle(i);
      } else if (tokens_[i] == ")" && is_type(i)) {
        i = tokens_.partner(i);
      } else if (tokens_[i].kind != Token::word && tokens_[i] != "::") {
        refuse(tokens_[declarator].line,
               "a pointer or a reference needs an address space");
      }
      --i;
    }
  }

  void check_attributes(int i) const {
    for (const Attribute& attribute : attributes_in(tokens_, {i, i + 1})) {
      if (!position_index(attribute.name) &&
          !Token{attribute.name}.is_any({"kernel", "host_name", "buffer"})) {
        refuse(attribute.line,
               "unknown or unsupported attribute " + in_quotes(attribute.name));
      }
    }
  }

  /// Only a lambda starts an expression with a square bracket.
  void check_subscript(int i) const {
    const Token& before = tokens_[i - 1];
    if (before == "return" ||
        (before.kind == Token::symbol && !before.is_any({")", "]", "[", ">"}))) {
      refuse(before.line, "MSL 3.1 has no lambdas");
    }
  }

  void check_plain_parameters(Range list) const {
    for (const Range parameter : tokens_.split(list)) {
      const int line = tokens_[parameter.begin].line;
      if (!attributes_in(tokens_, parameter).empty()) {
        refuse(line, "only a kernel's parameters take attributes");
      }
      bool has_space = false;
      for (int i = parameter.begin; i < parameter.end && tokens_[i] != "=";
           i = tokens_.skip(i)) {
        has_space |= is_address_space(tokens_[i]);
        if (tokens_[i] == "[" && !has_space) {
          refuse(line, "an array parameter is a pointer, and needs an address space");
        }
      }
    }
  }

  void check_body(Range body, bool is_kernel) const {
    for (int i = body.begin; i < body.end; ++i) {
      if (tokens_[i] == "static") {
        refuse(tokens_[i].line, "a function cannot have static variables");
      }
    }
    const std::vector<Range> variables = threadgroup_variables(tokens_, body);
    if (!is_kernel && !variables.empty()) {
      refuse(tokens_[variables[0].begin].line,
             "only a kernel can declare threadgroup variables");
    }
  }

  const Tokens& tokens_;
  TypeNames& types_;
};

}  // namespace

void lint_directives(const Tokens& tokens) {
  for (const Directive& directive : tokens.directives()) {
    if (Token{directive.name}.is_any({"include", "include_next", "import"}) &&
        !directive.operand.starts_with("<metal_stdlib>")) {
      refuse(directive.line, "only <metal_stdlib> can be included");
    }
  }
}

void lint(const Tokens& tokens, std::span<const Declaration> declarations,
          TypeNames& types) {
  Linter linter(tokens, types);
  for (int i = 0; i < tokens.size(); ++i) linter.check_token(i);
  for (const Declaration& declaration : declarations) {
    linter.check_declaration(declaration);
  }
}

}  // namespace metal_sim
