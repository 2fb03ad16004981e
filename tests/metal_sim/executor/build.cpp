#include "build.h"

#include <algorithm>
#include <mutex>

#include "rewrite.h"

namespace metal_sim {
namespace {

constexpr std::string_view kEndOfPrelude = "\n// Generated from here on.\n";
constexpr std::string_view kStandardLibrary = "<metal_stdlib>";

}  // namespace

/// What the rest of a source needs from its prelude.
struct Precompiled {
  std::string header;
  Context context;
  int next_line = 1;
  std::string definitions;  ///< Its `#define` and `#undef` lines.
  std::set<std::string, std::less<>> macros{"__METAL_VERSION__", "__METAL__"};
};

struct Prelude {
  std::shared_ptr<const Clang> clang;
  std::string text;
  bool has_standard_library;  ///< Whether either part of the source includes it.
  std::string stem;
  std::shared_ptr<const Precompiled> precompiled;  ///< Under the lock of the Memo.
};

namespace {

/// Nothing slow happens under the lock, so two threads may do the same work.
struct Memo {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<const Clang>> compilers;
  std::map<std::string, std::shared_ptr<Prelude>> preludes;
};

/// Fills a slot of the Memo, if it is empty.
template <typename Slot, typename Make>
auto remember(Slot slot, Make make) {
  Memo& memo = per_process<Memo>();
  {
    const std::scoped_lock lock(memo.mutex);
    if (const auto& known = slot(memo)) return known;
  }
  const auto made = make();
  const std::scoped_lock lock(memo.mutex);
  return slot(memo) = made;
}

/// Pragmas do nothing here, and the shim comes before the prelude.
bool is_ignored(const Directive& directive) {
  return directive.name == "pragma" || directive.name == "include";
}

/// Runs the preprocessor only if there is work for it, which generated text seldom has.
std::string expand(const Clang& clang, std::string_view text, int first_line,
                   const Precompiled& earlier) {
  const Tokens tokens(text, first_line);
  lint_directives(tokens);
  bool has_work = false;
  std::string source(text);
  for (const Directive& directive : tokens.directives()) {
    has_work |= !is_ignored(directive);
    if (!is_ignored(directive)) continue;
    const auto begin = source.begin() + (directive.text.data() - text.data());
    std::replace_if(
        begin, begin + std::ssize(directive.text), [](char c) { return c != '\n'; },
        ' ');
  }
  for (int i = 0; i < tokens.size(); ++i) {
    has_work |= tokens[i] == "_Pragma" || earlier.macros.contains(tokens[i].text);
  }
  source = concat("# ", first_line, " \"", kSourceName, "\"\n", source);
  return has_work ? clang.preprocess(earlier.definitions + source) : source;
}

std::shared_ptr<const Precompiled> precompile(const Prelude& prelude) {
  const Clang& clang = *prelude.clang;
  auto result = std::make_shared<Precompiled>();
  result->header = prelude.stem + ".pch";
  result->next_line += static_cast<int>(std::ranges::count(prelude.text, '\n'));
  const std::string expanded_path = prelude.stem + ".expanded";
  if (!exists(expanded_path)) {
    Scratch(clang.folder(), expand(clang, prelude.text, 1, *result))
        .publish(expanded_path);
  }
  const std::string expanded = read_file(expanded_path);
  const Tokens tokens(expanded, 1);
  for (const Directive& directive : tokens.directives()) {
    if (is_ignored(directive) || directive.operand.starts_with("__")) continue;
    result->definitions += directive.text;
    result->macros.emplace(
        directive.operand.substr(0, directive.operand.find_first_of(" (\n")));
  }
  const std::string translated = translate(tokens, result->context);
  if (!exists(result->header)) {
    const std::string include = concat("#include ", kStandardLibrary, "\n");
    clang.precompile(concat("#include <language.h>\n",
                            prelude.has_standard_library ? include : "", translated),
                     result->header);
  }
  return result;
}

std::string_view line_of(std::string_view text, int number) {
  for (; number > 1 && text.find('\n') != text.npos; --number) {
    text.remove_prefix(text.find('\n') + 1);
  }
  return text.substr(0, text.find('\n'));
}

/// Puts the line of the source under each diagnostic that names one.
std::string with_quotations(std::string_view diagnostics, std::string_view source) {
  std::string result;
  while (!diagnostics.empty()) {
    const std::string line(line_of(diagnostics, 1));
    diagnostics.remove_prefix(std::min(line.size() + 1, diagnostics.size()));
    if (line.starts_with("In file included from") ||
        line.find("note: expanded from") != line.npos) {
      continue;
    }
    result += line + "\n";
    if (line.starts_with(kSourceName)) {
      const int number = std::atoi(line.c_str() + kSourceName.size() + 1);
      result += concat("    ", line_of(source, number), "\n");
    }
  }
  return result;
}

}  // namespace

Build::Build(const Toolchain& toolchain, std::string_view source) {
  const std::string tools =
      concat(toolchain.python, "\n", toolchain.simulator, "\n", toolchain.cache);
  const auto clang =
      remember([&](Memo& memo) -> auto& { return memo.compilers[tools]; },
               [&] { return std::make_shared<const Clang>(toolchain); });

  const size_t marker = source.find(kEndOfPrelude);
  const std::string_view text =
      source.substr(0, marker == source.npos ? 0 : marker + kEndOfPrelude.size());
  const bool has_library = source.find(kStandardLibrary) != source.npos;
  const std::string stem = concat(clang->folder(), "/", digest(text), has_library);
  prelude_ = remember([&](Memo& memo) -> auto& { return memo.preludes[stem]; },
                      [&] {
                        return std::make_shared<Prelude>(
                            Prelude{clang, std::string(text), has_library, stem, {}});
                      });
  tail_ = source.substr(text.size());
  stem_ = stem + "-" + digest(tail_);
}

std::string Build::path(Speed speed) const {
  return stem_ + (speed == Speed::quick_run ? "-optimised.so" : ".so");
}

bool Build::is_cached(Speed speed) const { return exists(path(speed)); }

std::string Build::to_ir() const {
  const auto precompiled =
      remember([&](Memo&) -> auto& { return prelude_->precompiled; },
               [&] { return precompile(*prelude_); });
  const Clang& clang = *prelude_->clang;
  const int first_line = precompiled->next_line;
  const std::string expanded = expand(clang, tail_, first_line, *precompiled);
  Context context = precompiled->context;
  return clang.to_ir(precompiled->header,
                     translate(Tokens(expanded, first_line), context));
}

std::string Build::library(Speed speed) const {
  if (is_cached(speed)) return path(speed);
  const std::string refusal_path = stem_ + ".refusal";
  if (exists(refusal_path)) throw Refusal(read_file(refusal_path));
  try {
    const std::string text = to_ir();
    const Ir ir(text);
    check(ir);
    prelude_->clang->to_library(ir, speed, path(speed));
  } catch (const Refusal& refusal) {
    const std::string reason = with_quotations(refusal.what(), prelude_->text + tail_);
    Scratch(prelude_->clang->folder(), reason).publish(refusal_path);
    throw Refusal(reason);
  }
  return path(speed);
}

}  // namespace metal_sim
