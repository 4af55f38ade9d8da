#include "os/identity.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <fstream>

namespace rf::os {

std::string kernel_identity() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return boot;
}

std::string network_identity() {
  const std::string kernel = kernel_identity();
  struct stat network{};
  if (kernel.empty() || stat("/proc/thread-self/ns/net", &network) != 0) return {};
  return fmt::format("{} {}", kernel, network.st_ino);
}

}  // namespace rf::os
