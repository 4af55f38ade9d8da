// What a Communicator owns. Include rankfold.hpp, not this.
//
// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rankfold/rankfold.h>

#include <functional>
#include <memory>

namespace rankfold::detail {

// It stays at one address, since a creation in a group sets comm only when the group ends.
struct CommHandle {
  CommHandle() = default;
  CommHandle(const CommHandle&) = delete;
  CommHandle& operator=(const CommHandle&) = delete;
  ~CommHandle() { rf_comm_destroy(comm); }

  rf_comm* comm = nullptr;
  // Shared with the communicators that are made from this one, which keep calling it.
  std::shared_ptr<std::function<bool()>> on_wait;
};

}  // namespace rankfold::detail
