#include "transport/networks.hpp"

#include "transport/tcp/tcp_network.hpp"
#include "transport/ucx/loader.hpp"
#include "transport/ucx/ucx_network.hpp"

namespace rf::transport {

std::unique_ptr<Network> make_network(TransportChoice choice, const os::Address& address,
                                      os::Reactor& /*reactor*/) {
  if (!uses_ucx(choice)) return tcp::make_network();
  const std::string path = ucx::module_beside(reinterpret_cast<const void*>(&make_network));
  return ucx::make_network(ucx::load_module(path), address);
}

}  // namespace rf::transport
