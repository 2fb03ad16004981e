#include "tokens.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <utility>

namespace metal_sim {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

size_t word_length(std::string_view text) {
  size_t length = 0;
  for (const char c : text) {
    if (!is_word_character(c)) break;
    ++length;
  }
  return length;
}

size_t number_length(std::string_view text) {
  size_t length = 1;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool signs_exponent =
        (c == '+' || c == '-') &&
        std::string_view("eEpP").find(text[length - 1]) != std::string_view::npos;
    if (!is_word_character(c) && c != '.' && c != '\'' && !signs_exponent) break;
  }
  return length;
}

/// Up to and with the first `end` that no backslash escapes.
size_t length_through(std::string_view text, char end) {
  size_t length = 1;
  while (length < text.size() && text[length] != end) {
    length += text[length] == '\\' ? 2 : 1;
  }
  return std::min(length + 1, text.size());
}

/// Of the white space or the comment that `text` starts with.
size_t gap_length(std::string_view text) {
  if (text[0] != '/') return std::isspace(static_cast<unsigned char>(text[0])) != 0;
  if (text.starts_with("//")) return length_through(text, '\n');
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
  return 0;
}

Token first_token(std::string_view text) {
  const char c = text[0];
  if (is_digit(c) || (c == '.' && text.size() > 1 && is_digit(text[1]))) {
    return {text.substr(0, number_length(text)), Token::number};
  }
  if (is_word_character(c)) return {text.substr(0, word_length(text)), Token::word};
  if (c == '"' || c == '\'') {
    return {text.substr(0, length_through(text, c)), Token::quoted};
  }
  const std::string_view two = text.substr(0, 2);
  return {Token{two}.is_any({"::", "->", "&&"}) ? two : text.substr(0, 1)};
}

std::string_view without_indent(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

Directive first_directive(std::string_view text, int line) {
  text = text.substr(0, length_through(text, '\n'));
  const std::string_view rest = without_indent(text.substr(1));
  const std::string_view name = rest.substr(0, word_length(rest));
  return {text, name, without_indent(rest.substr(name.size())), line};
}

}  // namespace

void refuse(int line, const std::string& reason) {
  throw Refusal(std::string(kSourceName) + ":" + std::to_string(line) +
                ": error: " + reason + "\n");
}

// The lint spends its time here, in a build with no inlining.
bool Token::is_any(std::initializer_list<const char*> others) const {
  const char* const start = text.data();
  const size_t length = text.size();
  if (length == 0) return false;
  for (const char* other : others) {
    if (*other == *start && std::strncmp(other, start, length) == 0 &&
        other[length] == '\0') {
      return true;
    }
  }
  return false;
}

Tokens::Tokens(std::string_view text, int line) {
  bool follows_space = true;
  while (!text.empty()) {
    size_t length = gap_length(text);
    if (length > 0) {
      follows_space = true;
    } else if (text[0] == '#') {
      const Directive directive = first_directive(text, line);
      length = directive.text.size();
      if (!directive.name.empty() && is_digit(directive.name[0])) {
        line = std::stoi(std::string(directive.name)) - 1;
      } else {
        directives_.push_back(directive);
      }
    } else {
      Token token = first_token(text);
      token.line = line;
      token.follows_space = std::exchange(follows_space, false);
      length = token.text.size();
      tokens_.push_back(token);
    }
    for (const char c : std::string_view(text.data(), length)) line += c == '\n';
    text.remove_prefix(length);
  }
  pair_brackets();
}

void Tokens::pair_brackets() {
  partners_.assign(tokens_.size(), -1);
  std::vector<int> open;
  for (int i = 0; i < size(); ++i) {
    if (tokens_[i].is_any({"(", "[", "{"})) {
      open.push_back(i);
    } else if (tokens_[i].is_any({")", "]", "}"}) && !open.empty()) {
      partners_[i] = open.back();
      partners_[open.back()] = i;
      open.pop_back();
    }
  }
}

const Token& Tokens::operator[](int index) const {
  static constexpr Token kNone;
  return index >= 0 && index < size() ? tokens_[index] : kNone;
}

int Tokens::partner(int bracket) const {
  if (partners_[bracket] < 0) {
    refuse(tokens_[bracket].line,
           "unmatched '" + std::string(tokens_[bracket].text) + "'");
  }
  return partners_[bracket];
}

int Tokens::closing_angle(int open) const {
  const Tokens& tokens = *this;
  int depth = 0;
  for (int i = open; i < size() && !tokens[i].is_any({";", ")", "]", "{", "}"}); ++i) {
    if (tokens[i].is_any({"(", "["})) {
      i = partner(i);
    } else if (tokens[i] == "<" && tokens[i - 1].kind == Token::word &&
               !tokens[i + 1].is_any({"<", "="})) {
      ++depth;
    } else if (depth == 0) {
      break;
    } else if (tokens[i] == ">" &&
               (tokens[i + 1] != "=" || tokens[i + 1].follows_space) && --depth == 0) {
      return i;
    }
  }
  return open;
}

int Tokens::opening_angle(int close) const {
  for (int i = close - 1; i >= 0 && !tokens_[i].is_any({";", "(", "[", "{", "}"});
       --i) {
    if (tokens_[i].is_any({")", "]"})) {
      i = partner(i);
    } else if (tokens_[i] == "<" && closing_angle(i) == close) {
      return i;
    }
  }
  return close;
}

int Tokens::skip(int index) const {
  const Token& token = (*this)[index];
  if (token.is_any({"(", "[", "{"})) return partner(index) + 1;
  return (token == "<" ? closing_angle(index) : index) + 1;
}

bool Tokens::starts_attribute(int index) const {
  return (*this)[index] == "[" && (*this)[index + 1] == "[";
}

std::vector<Range> Tokens::split(Range range) const {
  std::vector<Range> parts;
  int begin = range.begin;
  for (int i = begin; i < range.end; i = skip(i)) {
    if (tokens_[i] != ",") continue;
    parts.push_back({begin, i});
    begin = i + 1;
  }
  if (begin < range.end) parts.push_back({begin, range.end});
  return parts;
}

}  // namespace metal_sim
