#include "cxarray/core/system.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#ifdef __linux__
#include <sched.h>
#include <sys/sysinfo.h>
#endif

namespace cx {
namespace {

/// The directories of this process's cgroups for a controller, and of their ancestors,
/// whose limits bind it too. In a container only some of them exist.
std::vector<std::string> cgroup_directories(const std::string& controller) {
  std::vector<std::string> directories;
  std::ifstream memberships("/proc/self/cgroup");
  std::string id, controllers, path;
  while (std::getline(memberships, id, ':') &&
         std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    // Version 2 has one hierarchy and names no controllers.
    std::string root = "/sys/fs/cgroup";
    if (!controllers.empty()) {
      if ((',' + controllers + ',').find(',' + controller + ',') == path.npos) continue;
      root += '/' + controller;
    }
    directories.push_back(root);
    for (; path.size() > 1 && path[0] == '/'; path.resize(path.rfind('/'))) {
      directories.push_back(root + path);
    }
  }
  return directories;
}

/// Reads the next number. Fails for "max" and -1, which both mean no limit.
bool read_limit(std::istream&& file, int64_t& limit) {
  return file >> limit && limit > 0;
}

}  // namespace

int64_t system_memory() {
  int64_t bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  for (const std::string& directory : cgroup_directories("memory")) {
    int64_t limit = 0;
    if (read_limit(std::ifstream(directory + "/memory.max"), limit) ||
        read_limit(std::ifstream(directory + "/memory.limit_in_bytes"), limit)) {
      bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

int64_t system_swap() {
#ifdef __linux__
  struct sysinfo info;
  return sysinfo(&info) == 0 ? static_cast<int64_t>(info.totalswap) * info.mem_unit : 0;
#else
  return system_memory();  // macOS adds swap files on demand, so this is an estimate.
#endif
}

int system_cores() {
  int64_t cores = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
  for (const std::string& directory : cgroup_directories("cpu")) {
    int64_t quota = 0;
    int64_t period = 0;
    if ((std::ifstream(directory + "/cpu.max") >> quota >> period && period > 0) ||
        (read_limit(std::ifstream(directory + "/cpu.cfs_quota_us"), quota) &&
         read_limit(std::ifstream(directory + "/cpu.cfs_period_us"), period))) {
      cores = std::min(cores, (quota + period - 1) / period);
    }
  }
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

}  // namespace cx
