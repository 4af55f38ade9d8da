// The C ABI, as the commands use it: each function throws rf::Error.
#pragma once

#include <rankfold/rankfold.h>

#include "base/error.hpp"

namespace rf::tools {

inline void check(rf_status status) {
  if (status != RF_OK) throw Error(status, rf_last_error());
}

[[nodiscard]] inline rf_comm* join_job(const rf_comm_options* options = nullptr) {
  rf_comm* comm = nullptr;
  check(rf_comm_create_from_env(options, &comm));
  return comm;
}

}  // namespace rf::tools
