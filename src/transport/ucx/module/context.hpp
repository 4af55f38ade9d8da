// UCX, set up as rankfold needs it. The settings affect nothing else in the process.
#pragma once

#include <ucp/api/ucp.h>

#include "transport/ucx/worker.hpp"

namespace rf::transport::ucx {

// Both come within a Visit, and throw std::runtime_error.
void check(ucs_status_t status);
[[nodiscard]] ucp_context_h make_context(const Site& site);

}  // namespace rf::transport::ucx
