// What an rf_comm is.
#pragma once

#include "comm/communicator.hpp"

struct rf_comm final : rf::comm::Communicator {
  using Communicator::Communicator;
};
