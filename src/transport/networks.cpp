#include "transport/networks.hpp"

#include "transport/tcp/tcp_network.hpp"

namespace rf::transport {

std::unique_ptr<Network> make_network(TransportChoice choice, const os::Address& /*address*/,
                                      os::Reactor& /*reactor*/) {
  if (uses_ucx(choice)) throw Error(RF_ERROR_UNSUPPORTED, "this build of rankfold has no UCX");
  return tcp::make_network();
}

}  // namespace rf::transport
