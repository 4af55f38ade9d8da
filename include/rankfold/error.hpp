// The exception that failed calls throw. Include rankfold.hpp, not this.
//
// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rankfold/rankfold.h>

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace rankfold {

// A later version of the library may report values that are not listed here.
enum class Status : rf_status {
  kOk = RF_OK,
  kInvalidArgument = RF_ERROR_INVALID_ARGUMENT,
  kMismatch = RF_ERROR_MISMATCH,
  kPeerLost = RF_ERROR_PEER_LOST,
  kTimeout = RF_ERROR_TIMEOUT,
  kAborted = RF_ERROR_ABORTED,
  kExcluded = RF_ERROR_EXCLUDED,
  kNoQuorum = RF_ERROR_NO_QUORUM,
  kSystem = RF_ERROR_SYSTEM,
  kUnsupported = RF_ERROR_UNSUPPORTED,
  kInternal = RF_ERROR_INTERNAL,
  kOutOfRange = RF_ERROR_OUT_OF_RANGE,
};

class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message, std::vector<int> ranks = {}, uint64_t call = 0)
      : std::runtime_error(message), status_(status), ranks_(std::move(ranks)), call_(call) {}

  [[nodiscard]] Status status() const noexcept { return status_; }
  // The ranks that disagree, are lost or are late, in rising order.
  [[nodiscard]] const std::vector<int>& ranks() const noexcept { return ranks_; }
  // The collective at fault, counted from 1, or 0.
  [[nodiscard]] uint64_t call() const noexcept { return call_; }

 private:
  Status status_;
  std::vector<int> ranks_;
  uint64_t call_;
};

namespace detail {

inline Error to_error(const rf_error_info& info) {
  return {static_cast<Status>(info.status),
          info.message,
          {info.ranks, info.ranks + info.rank_count},
          info.call};
}

inline std::optional<Error> error_of(const rf_comm* comm) {
  rf_error_info info{};
  if (comm == nullptr || rf_comm_get_error(comm, &info) != RF_OK || info.status == RF_OK) return {};
  return to_error(info);
}

inline Error last_error() {
  rf_error_info info{};
  rf_get_last_error(&info);
  return to_error(info);
}

[[noreturn]] inline void throw_last_error() { throw last_error(); }

inline void check(rf_status status) {
  if (status != RF_OK) throw_last_error();
}

}  // namespace detail
}  // namespace rankfold
