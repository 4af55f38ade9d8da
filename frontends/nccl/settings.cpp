#include "settings.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include <cstdlib>
#include <cstring>
#include <memory>

#include "boundary.hpp"
#include "interface_list.hpp"

namespace rf::nccl {
namespace {

bool is_reachable(const ifaddrs& entry) {
  if (entry.ifa_addr == nullptr || (entry.ifa_flags & IFF_UP) == 0) return false;
  if (entry.ifa_addr->sa_family != AF_INET6) return entry.ifa_addr->sa_family == AF_INET;
  sockaddr_in6 address{};
  std::memcpy(&address, entry.ifa_addr, sizeof address);
  return !IN6_IS_ADDR_LINKLOCAL(&address.sin6_addr);
}

}  // namespace

const char* environment_value(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Config read_config(const ncclConfig_t* given) {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  if (given != nullptr) {
    const unsigned magic = config.magic;
    size_t size = 0;
    std::memcpy(&size, static_cast<const void*>(given), sizeof size);
    // Releases only append fields. The first one ended with blocking.
    std::memcpy(&config, static_cast<const void*>(given), std::min(size, sizeof config));
    if (size < offsetof(ncclConfig_t, cgaClusterSize) || size % alignof(ncclConfig_t) != 0 ||
        config.magic != magic) {
      throw_invalid("config did not start as NCCL_CONFIG_INITIALIZER");
    }
    if (config.blocking != NCCL_CONFIG_UNDEF_INT) {
      check_range("config.blocking", config.blocking, 0, 1);
    }
  }
  const std::string forced = environment_value("NCCL_COMM_BLOCKING");
  if (!forced.empty() && forced != "0" && forced != "1") {
    throw_invalid("NCCL_COMM_BLOCKING is \"" + forced + "\"; valid values: 0, 1");
  }
  return {forced.empty() ? config.blocking != 0 : forced == "1",
          config.commName == nullptr ? "" : config.commName};
}

std::string choose_interface() {
  const std::string list = environment_value("NCCL_SOCKET_IFNAME");
  if (list.empty() || *environment_value("RANKFOLD_INTERFACE") != 0) return "";
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw Failure(ncclSystemError, "cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::string loopback;
  std::string names;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (!is_reachable(*entry)) continue;
    const std::string word = std::string(" ") + entry->ifa_name;
    if ((names + " ").find(word + " ") == std::string::npos) names += word;
    if (!admits_interface(list, entry->ifa_name)) continue;
    if ((entry->ifa_flags & IFF_LOOPBACK) == 0) return entry->ifa_name;
    loopback = entry->ifa_name;
  }
  if (loopback.empty()) {
    throw_invalid("NCCL_SOCKET_IFNAME is \"" + list + "\", which admits none of:" + names);
  }
  return loopback;
}

}  // namespace rf::nccl
