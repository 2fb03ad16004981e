#include "clang.h"

#include <sys/stat.h>

#include <filesystem>
#include <set>

#include "../checker/tokens.h"
#include "unit.h"

namespace metal_sim {
namespace {

namespace fs = std::filesystem;

/// It must have instructions for fma, rounding and halves, or libm would supply them.
Command host_target() {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
    throw std::runtime_error("the Metal simulator needs a processor with AVX2 and FMA");
  }
  return {"-triple", "x86_64-unknown-linux-gnu", "-target-cpu", "x86-64-v3"};
#else
  return {"-triple", "aarch64-unknown-linux-gnu", "-target-feature", "+neon"};
#endif
}

Command operator+(Command first, const Command& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Asks the interpreter only the first time that a cache sees it.
std::string find_zig(const Toolchain& toolchain) {
  const std::string note = toolchain.cache + "/zig-" + digest(toolchain.python);
  if (exists(note)) {
    if (const std::string path = read_file(note); exists(path)) return path;
    fs::remove(note);
  }
  const Outcome outcome = run(
      {toolchain.python, "-c", "import ziglang; print(ziglang.__path__[0], end='')"},
      toolchain.cache);
  const std::string path =
      outcome.output.substr(outcome.output.rfind('\n') + 1) + "/zig";
  if (outcome.status != 0 || !exists(path)) {
    throw std::runtime_error(
        concat("the Metal simulator needs the ziglang package: ", toolchain.python,
               " -m pip install ziglang\n", outcome.output));
  }
  Scratch(toolchain.cache, path).publish(note);
  return path;
}

std::string version(const Toolchain& toolchain, const std::string& zig) {
  std::set<fs::path> sources;
  for (const char* part : {"/executor", "/executor/shim", "/checker"}) {
    for (const auto& entry : fs::directory_iterator(toolchain.simulator + part)) {
      if (entry.is_regular_file() && entry.path().extension() != ".md") {
        sources.insert(entry.path());
      }
    }
  }
  std::string text = concat(zig, fs::file_size(zig), host_target()[1]);
  for (const fs::path& source : sources) text += read_file(source);
  return digest(text);
}

}  // namespace

Clang::Clang(const Toolchain& toolchain)
    : shim_(fs::absolute(toolchain.simulator + "/executor/shim")) {
  fs::create_directories(toolchain.cache);
  zig_ = find_zig(toolchain);
  folder_ = fs::absolute(toolchain.cache + "/kernels-" + version(toolchain, zig_));
  fs::create_directories(folder_ + "/objects");
}

Command Clang::compiler(const Command& flags) const {
  // -cc1 skips the driver, and -disable-free the destructors.
  return Command{zig_,
                 "clang",
                 "-cc1",
                 "-disable-free",
                 "-fno-caret-diagnostics",
                 "-fshow-overloads=best",
                 "-ferror-limit",
                 "5",
                 "-mrelocation-model",
                 "pic",
                 "-pic-level",
                 "2"} +
         host_target() + flags;
}

Command Clang::front_end(const Command& flags) const {
  const Command language = {"-x",
                            "clcpp",
                            "-cl-std=clc++2021",
                            "-cl-ext=+all,-cl_khr_fp64,-__opencl_c_fp64",
                            "-cl-single-precision-constant",
                            "-nostdsysteminc",
                            "-nobuiltininc",
                            "-I",
                            shim_};
  const Command strictness = {"-Wno-everything",
                              "-Werror=pre-c++17-compat",
                              "-Werror=c++20-extensions",
                              "-Werror=c++23-extensions",
                              "-Werror=c++11-narrowing",
                              "-Werror=return-type",
                              "-Werror=unknown-attributes",
                              "-Werror=division-by-zero"};
  // A GPU wraps integers, and saturates when it converts a float to one.
  const Command arithmetic = {"-ffp-contract=off", "-fdenormal-fp-math=preserve-sign",
                              "-fwrapv", "-fno-strict-float-cast-overflow"};
  const Command faults = {
      "-fsanitize=array-bounds,return", "-fsanitize-trap=array-bounds,return",
      "-ftrivial-auto-var-init=pattern", "-ffake-address-space-map"};
  // IR that nothing has optimised, but that `to_library` may.
  const Command output = {"-O1",
                          "-disable-llvm-passes",
                          "-relaxed-aliasing",
                          "-disable-lifetime-markers",
                          "-discard-value-names",
                          "-no-enable-noundef-analysis",
                          "-disable-llvm-verifier"};
  return compiler(language + strictness + arithmetic + faults + output + flags);
}

void Clang::judge(const Command& command) const {
  const Outcome outcome = run(command, folder_);
  if (outcome.status == 0) return;
  // A full disk or a signal says nothing of the source, and must stay out of the cache.
  if (outcome.status == 1 && outcome.output.find(kSourceName) != std::string::npos) {
    throw Refusal(outcome.output);
  }
  throw std::runtime_error("the Metal simulator's compiler failed:\n" + outcome.output);
}

void Clang::insist(const Command& command) const {
  if (const Outcome outcome = run(command, folder_); outcome.status != 0) {
    throw std::runtime_error("the Metal simulator cannot build this kernel:\n" +
                             outcome.output);
  }
}

std::string Clang::preprocess(std::string_view source) const {
  const Scratch input(folder_, source);
  const Scratch output(folder_);
  judge(compiler({"-x", "c++", "-std=c++14", "-E", "-dD", "-undef", "-w",
                  "-D__METAL_VERSION__=310", "-D__METAL__", input.path(), "-o",
                  output.path()}));
  return read_file(output.path());
}

void Clang::precompile(std::string_view source, const std::string& header) const {
  // The header refers to its source, which therefore stays.
  Scratch(folder_, source).publish(header + ".h");
  const Scratch output(folder_);
  judge(front_end({"-emit-pch", "-fpch-instantiate-templates", "-fno-pch-timestamp",
                   header + ".h", "-o", output.path()}));
  output.publish(header);
}

std::string Clang::to_ir(const std::string& header, std::string_view source) const {
  const Scratch input(folder_, source);
  const Scratch output(folder_);
  judge(front_end({"-emit-llvm", "-include-pch", header, "-fno-validate-pch",
                   input.path(), "-o", output.path()}));
  return read_file(output.path());
}

std::string Clang::object_of(const std::string& symbol) const {
  return concat(folder_, "/objects/", symbol);
}

Command Clang::objects_of(const std::vector<std::string>& symbols) const {
  Command objects;
  std::set<ino_t> seen;  // An object has a hard link for each of its symbols.
  for (const std::string& symbol : symbols) {
    const std::string path = object_of(symbol);
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || seen.insert(status.st_ino).second) {
      objects.push_back(path);
    }
  }
  return objects;
}

void Clang::to_library(const Ir& ir, Speed speed, const std::string& path) const {
  const bool optimises = speed == Speed::quick_run;
  const auto is_compiled = [&](const std::string& symbol) {
    return exists(object_of(symbol));
  };
  const Unit unit = optimises ? make_unit(ir, nullptr) : make_unit(ir, is_compiled);
  const Scratch input(folder_, unit.ir);
  const Scratch object(folder_);
  insist(compiler({"-x", "ir", "-emit-obj", optimises ? "-O2" : "-O0",
                   "-ffp-contract=off", "-ffunction-sections", "-fdata-sections",
                   "-disable-llvm-verifier", input.path(), "-o", object.path()}));

  std::string exports;
  for (const std::string& symbol : unit.exports) exports += symbol + "; ";
  const Scratch script(folder_, "{ global: " + exports + "local: *; };");
  const Scratch library(folder_);
  insist(Command{zig_, "ld.lld", "-shared", "--gc-sections", "--threads=1",
                 "--no-rosegment", "-znorelro", "--version-script", script.path(), "-o",
                 library.path(), object.path()} +
         objects_of(unit.borrowed));
  for (const std::string& symbol : unit.offered) object.publish(object_of(symbol));
  library.publish(path);
}

}  // namespace metal_sim
