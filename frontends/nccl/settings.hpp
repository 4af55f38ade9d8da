// What ncclConfig_t and NCCL's environment variables mean here.
#pragma once

#include <rankfold/nccl/nccl.h>

#include <string>

namespace rf::nccl {

struct Config {
  bool blocking = true;
  std::string name;
};

// Takes the struct of any release of NCCL, or NULL.
[[nodiscard]] Config read_config(const ncclConfig_t* given);

// "" if it is not set.
[[nodiscard]] const char* environment_value(const char* name);

// The interface that NCCL_SOCKET_IFNAME picks, or "" to leave the choice to rankfold.
[[nodiscard]] std::string choose_interface();

}  // namespace rf::nccl
