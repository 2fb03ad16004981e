#pragma once

#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace metal_sim {

/// Metal would not compile the source, or the simulator cannot.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What Metal's diagnostics call a source that came as a string.
inline constexpr std::string_view kSourceName = "program_source";

/// Words it as the compiler would.
[[noreturn]] void refuse(int line, const std::string& reason);

struct Token {
  /// A symbol is one character, or one of `::`, `->` and `&&`.
  enum Kind { word, number, quoted, symbol };

  std::string_view text;
  Kind kind = symbol;
  int line = 0;
  bool follows_space = false;

  bool operator==(const char* other) const { return is_any({other}); }
  [[nodiscard]] bool is_any(std::initializer_list<const char*> others) const;
};

struct Directive {
  std::string_view text;  ///< All of it.
  std::string_view name;
  std::string_view operand;  ///< From the token after the name.
  int line;
};

/// Tokens from `begin` up to `end`.
struct Range {
  int begin = 0;
  int end = 0;

  [[nodiscard]] bool empty() const { return begin == end; }
};

/// Views of a text, which must outlive them.
class Tokens {
 public:
  /// Follows the preprocessor's line markers.
  Tokens(std::string_view text, int first_line);

  [[nodiscard]] int size() const { return static_cast<int>(tokens_.size()); }
  /// An empty token beyond either end.
  [[nodiscard]] const Token& operator[](int index) const;
  [[nodiscard]] const std::vector<Directive>& directives() const { return directives_; }

  /// The other bracket of a pair of (), [] or {}. Refuses one that has none.
  [[nodiscard]] int partner(int bracket) const;
  /// The `>` that ends template arguments, or `open` if that `<` starts none.
  [[nodiscard]] int closing_angle(int open) const;
  /// The reverse of `closing_angle`.
  [[nodiscard]] int opening_angle(int close) const;
  /// The index after a token, or after the brackets or template arguments it opens.
  [[nodiscard]] int skip(int index) const;
  [[nodiscard]] bool starts_attribute(int index) const;
  /// At the commas outside any brackets.
  [[nodiscard]] std::vector<Range> split(Range range) const;

 private:
  void pair_brackets();

  std::vector<Token> tokens_;
  std::vector<int> partners_;
  std::vector<Directive> directives_;
};

}  // namespace metal_sim
