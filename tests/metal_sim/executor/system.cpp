#include "system.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

extern char** environ;

namespace metal_sim {
namespace {

[[noreturn]] void fail(const std::string& action, int code = errno) {
  throw std::system_error(code, std::generic_category(), "cannot " + action);
}

class Descriptor {
 public:
  Descriptor(int number, const std::string& path) : number_(number) {
    if (number < 0) fail("open " + path);
  }
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  operator int() const { return number_; }

 private:
  int number_;
};

}  // namespace

std::string digest(std::string_view text) {
  char name[40];
  std::snprintf(name, sizeof name, "%016zx%zx", std::hash<std::string_view>()(text),
                text.size());
  return name;
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::string read_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC), path);
  std::string text;
  char block[1 << 16];
  for (ssize_t count; (count = read(file, block, sizeof block)) != 0;) {
    if (count < 0 && errno != EINTR) fail("read " + path);
    if (count > 0) text.append(block, count);
  }
  return text;
}

Scratch::Scratch(const std::string& folder, std::string_view contents)
    : path_(folder + "/scratch-XXXXXX") {
  const Descriptor file(mkostemp(path_.data(), O_CLOEXEC), path_);
  while (!contents.empty()) {
    const ssize_t count = write(file, contents.data(), contents.size());
    if (count < 0 && errno != EINTR) fail("write " + path_);
    if (count > 0) contents.remove_prefix(count);
  }
}

Scratch::~Scratch() { unlink(path_.c_str()); }

void Scratch::publish(const std::string& path) const {
  // A link keeps the scratch name taken, and leaves an earlier file to its readers.
  if (link(path_.c_str(), path.c_str()) != 0 && errno != EEXIST) fail("write " + path);
}

Outcome run(const Command& command, const std::string& folder) {
  // Not a pipe, which another thread's fork could hold open.
  const Scratch output(folder);
  std::vector<char*> words;
  for (const std::string& word : command)
    words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.path().c_str(),
                                   O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int code =
      posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) fail("run " + command[0], code);

  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) fail("wait for " + command[0]);
  }
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file(output.path())};
}

}  // namespace metal_sim
