#include "os/cpu_quota.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <vector>

#include "base/cancellation.hpp"
#include "base/lazy.hpp"
#include "base/machine.hpp"

namespace rf::os {
namespace {

struct Mount {
  bool unified;       // Version 2.
  std::string group;  // The control group that it shows.
  std::string folder;
};

bool lists_cpu(const std::string& names) {
  return (',' + names + ',').find(",cpu,") != std::string::npos;
}

// A line is "ID PARENT DEVICE GROUP FOLDER ... - TYPE SOURCE OPTIONS".
std::vector<Mount> cpu_mounts(const std::string& root) {
  std::vector<Mount> mounts;
  std::ifstream file(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    std::string skipped;
    std::string type;
    std::string options;
    Mount mount{};
    words >> skipped >> skipped >> skipped >> mount.group >> mount.folder;
    while (words >> skipped && skipped != "-") {
    }
    words >> type >> skipped >> options;
    mount.unified = type == "cgroup2";
    if (mount.unified || (type == "cgroup" && lists_cpu(options))) mounts.push_back(mount);
  }
  return mounts;
}

// The process's group, as a path below the mount. A line is "ID:CONTROLLERS:GROUP".
std::string path_below(const std::string& root, const Mount& mount) {
  std::ifstream file(root + "/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(file, id, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, group)) {
    if (mount.unified ? id != "0" : !lists_cpu(controllers)) continue;
    if (mount.group == "/") return group;
    if (group.starts_with(mount.group + '/')) return group.substr(mount.group.size());
  }
  return "";
}

// No limit reads as "max" in version 2 and as -1 in version 1.
std::optional<int> quota_in(const std::string& folder, bool unified) {
  int64_t time = 0;
  int64_t period = 0;
  if (unified) {
    std::ifstream(folder + "/cpu.max") >> time >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> time;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (time <= 0 || period <= 0) return {};
  return static_cast<int>(std::min<size_t>(divide_up(time, period), CPU_SETSIZE));
}

}  // namespace

std::optional<int> read_cpu_quota(const std::string& root) {
  const NoCancellation no_cancellation;
  std::optional<int> tightest;
  for (const Mount& mount : cpu_mounts(root)) {
    for (std::string path = path_below(root, mount);; path.resize(path.rfind('/'))) {
      const std::optional<int> quota = quota_in(root + mount.folder + path, mount.unified);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
      if (!path.starts_with('/')) break;
    }
  }
  return tightest;
}

int usable_processors() {
  static Lazy<int> quota;
  const cpu_set_t cpus = allowed_cpus();
  return std::min(CPU_COUNT(&cpus),
                  quota.get([] { return read_cpu_quota().value_or(CPU_SETSIZE); }));
}

}  // namespace rf::os
