#include "transport/ucx/module/context.hpp"

#include <glob.h>

#include <cstdlib>
#include <stdexcept>

#include "transport/ucx/module/visit.hpp"

namespace rf::transport::ucx {
namespace {

struct Setting {
  std::string component;  // Between "UCX_" and the name, in the variable that overrides it.
  std::string name;
  std::string value;
};

// The interface, and the ports of all RDMA devices, as in "eth0,mlx5_0:1".
std::string list_devices(const Site& site) {
  const std::string folder = "/sys/class/infiniband/";
  std::string devices = site.interface;
  glob_t ports{};
  glob((folder + "*/ports/*").c_str(), 0, nullptr, &ports);
  for (const std::string port : std::span(ports.gl_pathv, ports.gl_pathc)) {
    devices += ',' + port.substr(folder.size(), port.find('/', folder.size()) - folder.size()) +
               ':' + port.substr(port.rfind('/') + 1);
  }
  globfree(&ports);
  return devices;
}

auto list_settings(const Site& site) {
  return std::to_array<Setting>({
      {"", "NET_DEVICES", list_devices(site)},
      {"TCP_", "AF_PRIO", site.is_ipv6 ? "inet6" : "inet"},
      // Shared memory would leave files behind, and buffers are always in host memory.
      {"", "TLS", "^sm,self,cuda,rocm"},
      // Each cache of registrations would hook malloc and mmap.
      {"", "RCACHE_ENABLE", "n"},
      {"IB_", "REG_METHODS", "odp,direct"},
      {"KNEM_", "RCACHE", "n"},
      // The receiver always has room.
      {"", "RNDV_THRESH", "inf"},
      {"TCP_", "CONN_NB", "y"},
      // Handling one event of several may close the socket of the next, at which UCX 1.13 aborts.
      {"TCP_", "MAX_POLL", "1"},
      {"TCP_", "TX_SEG_SIZE", "64k"},
      // rankfold judges who is alive, and a rank that is stopped is.
      {"", "KEEPALIVE_INTERVAL", "inf"},
      {"TCP_", "KEEPIDLE", "inf"},
      // Else UCX's own thread would have to wake each device.
      {"", "ADAPTIVE_PROGRESS", "n"},
  });
}

bool is_set_by_user(const Setting& setting) {
  return std::getenv(("UCX_" + setting.name).c_str()) != nullptr ||
         std::getenv(("UCX_" + setting.component + setting.name).c_str()) != nullptr;
}

}  // namespace

void check(ucs_status_t status) {
  if (status != UCS_OK) throw std::runtime_error(Visit::complaint(ucs_status_string(status)));
}

ucp_context_h make_context(const Site& site) {
  ucp_config_t* read = nullptr;
  check(ucp_config_read(nullptr, nullptr, &read));
  const std::unique_ptr<ucp_config_t, decltype(&ucp_config_release)> config(read,
                                                                            &ucp_config_release);
  for (const Setting& setting : list_settings(site)) {
    if (is_set_by_user(setting)) continue;
    check(ucp_config_modify(read, setting.name.c_str(), setting.value.c_str()));
    if (setting.component.empty()) continue;
    // UCX passes over a name that it does not know, so both spellings can be offered.
    check(
        ucp_config_modify(read, (setting.component + setting.name).c_str(), setting.value.c_str()));
  }
  ucp_params_t parameters{};
  parameters.field_mask = UCP_PARAM_FIELD_FEATURES;
  parameters.features = UCP_FEATURE_TAG | UCP_FEATURE_WAKEUP;
  ucp_context_h context = nullptr;
  check(ucp_init(&parameters, read, &context));
  return context;
}

}  // namespace rf::transport::ucx
