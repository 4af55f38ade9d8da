#include "doctor/facts.hpp"

#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <climits>

#include "bootstrap/roster.hpp"
#include "os/cpu_quota.hpp"

namespace rf::doctor {
namespace {

// Unlike /sys, a socket always answers for this network namespace.
void ask_driver(const os::Descriptor& socket, Interface& interface) {
  ifreq request{};
  std::ranges::copy(interface.name, request.ifr_name);
  if (ioctl(socket.get(), SIOCGIFMTU, &request) == 0) interface.mtu = request.ifr_mtu;
  ethtool_cmd link{};
  link.cmd = ETHTOOL_GSET;
  request.ifr_data = reinterpret_cast<char*>(&link);
  if (ioctl(socket.get(), SIOCETHTOOL, &request) == 0 && ethtool_cmd_speed(&link) <= INT_MAX) {
    interface.megabits = static_cast<int>(ethtool_cmd_speed(&link));
  }
}

// Null if the interface has no carrier.
const ifaddrs* find_entry(const ifaddrs* entry, const os::Interface& wanted) {
  for (; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr != nullptr && entry->ifa_netmask != nullptr &&
        (entry->ifa_flags & IFF_RUNNING) != 0 && entry->ifa_name == wanted.name &&
        os::Address::from(*entry->ifa_addr) == wanted.address) {
      break;
    }
  }
  return entry;
}

void find_interfaces(Facts& facts) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw_system("list the network interfaces", errno);
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  const os::Descriptor any_socket(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  for (const os::Interface& each : os::list_interfaces()) {
    const ifaddrs* const entry = find_entry(first, each);
    if (entry == nullptr || facts.interface_count == facts.interface_slots.size()) continue;
    Interface& interface = facts.interface_slots[facts.interface_count++];
    each.name.copy(interface.name.data(), interface.name.size() - 1);
    interface.address = each.address;
    for (const uint8_t bits : os::Address::from(*entry->ifa_netmask).ip) {
      interface.prefix_bits += std::popcount(bits);
    }
    ask_driver(any_socket, interface);
  }
}

}  // namespace

bool Interface::is_in_subnet_of(const Interface& other) const {
  for (int bit = 0; bit < other.prefix_bits; ++bit) {
    if (((address.ip[bit / 8] ^ other.address.ip[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
  }
  return address.family == other.address.family;
}

Facts find_own_facts() {
  const bootstrap::Card card = bootstrap::make_card();
  Facts facts{.machine = card.machine,
              .user = geteuid(),
              .cpus = card.cpus,
              .cpu_quota = os::read_cpu_quota().value_or(0),
              .has_rdma = access("/dev/infiniband", F_OK) == 0,
              .process = os::own_process_card()};
  gethostname(facts.host_name.data(), facts.host_name.size() - 1);
  struct stat network{};
  if (stat("/proc/self/ns/net", &network) == 0) facts.network_namespace = network.st_ino;
  // The library raises the soft limit when it must.
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  facts.descriptor_limit = descriptors.rlim_max;
  find_interfaces(facts);
  return facts;
}

}  // namespace rf::doctor
