// Options for calls. Include rankfold.hpp, not this. Set fields by name, as in {.timeout = 5s}:
// later versions add more at the end.
//
// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <rankfold/rankfold.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <rankfold/elements.hpp>
#include <rankfold/memory.hpp>
#include <rankfold/request.hpp>
#include <string>
#include <vector>

namespace rankfold {

// As a timeout, zero means the default.
using Seconds = std::chrono::duration<double>;
inline constexpr Seconds kNoTimeout{RF_NO_TIMEOUT};

// This rank's factor for Op::kPremulSum. It keeps the type that it is given.
class Scale {
 public:
  Scale() noexcept = default;
  template <Element T>
  Scale(T factor) noexcept : dtype_(static_cast<rf_dtype>(kDtypeOf<T>)) {
    std::memcpy(bytes_.data(), &factor, sizeof(factor));
  }

  // The fields of rf_call_options: null and 0 if there is no factor.
  [[nodiscard]] const void* data() const noexcept { return dtype_ == 0 ? nullptr : bytes_.data(); }
  [[nodiscard]] rf_dtype dtype() const noexcept { return dtype_; }

 private:
  alignas(8) std::array<std::byte, 16> bytes_{};
  rf_dtype dtype_ = 0;
};

struct CallOptions {
  // How long this call may wait without progress. Default: the communicator's timeout.
  Seconds timeout{};
  Scale scale{};
  // For sends and receives, and only for them: 0 or more.
  int tag = 0;
  // Either makes the call non-blocking. Its ranges must then last until it has ended.
  Request* request = nullptr;
  OnComplete on_complete{};
  // The call is only checked and planned, and each request->start() makes it.
  bool persistent = false;
  // The same on every rank that takes part.
  Memory memory = Memory::kHost;
  // For Memory::kCuda: the cudaStream_t after whose work the call begins.
  void* stream = nullptr;
};

// As the same fields of CallOptions, for a whole group.
struct GroupOptions {
  Request* request = nullptr;
  OnComplete on_complete{};
  bool persistent = false;
};

struct CommOptions {
  // How long creation, and each call, may wait without progress. Default: RANKFOLD_TIMEOUT.
  Seconds timeout{};
  // The same on every rank. Defaults: RANKFOLD_ALGORITHM and RANKFOLD_PROTOCOL.
  std::string algorithm{};
  std::string protocol{};
  // Runs every 1 to 4 ms on a thread that waits for another rank, and must not call the
  // same communicator. Returning true, or throwing, aborts the communicator.
  std::function<bool()> on_wait{};
  // The path of a file that `rankfold tune` wrote. Default: RANKFOLD_TUNING.
  std::string tuning_file{};
  // Float sums and products may be folded in another order than the canonical one.
  bool relaxed = false;
  // Not for a split or a dup. Defaults: RANKFOLD_TRANSPORT, RANKFOLD_INTERFACE,
  // RANKFOLD_HOST_LABEL.
  std::string transport{};
  std::string network_interface{};
  std::string host_label{};
};

struct ShrinkOptions {
  // How long to wait for live ranks before going on without them. Default: the communicator's.
  Seconds timeout{};
  // Ranks to leave out although they may be alive.
  std::vector<int> exclude{};
  // Go on even without a majority of the ranks that are not proven dead.
  bool allow_minority = false;
};

// The C forms point into their arguments. Launcher adds the fields that concern a request.
namespace detail {

template <typename COptions>
COptions with_timeout(Seconds timeout) noexcept {
  COptions options{};
  options.struct_size = sizeof(options);
  options.timeout_seconds = timeout.count();
  return options;
}

inline rf_call_options to_c(const CallOptions& options) noexcept {
  auto c_options = with_timeout<rf_call_options>(options.timeout);
  c_options.scale = options.scale.data();
  c_options.scale_dtype = options.scale.dtype();
  c_options.tag = options.tag;
  c_options.memory = static_cast<rf_memory>(options.memory);
  c_options.stream = options.stream;
  return c_options;
}

inline rf_shrink_options to_c(const ShrinkOptions& options) noexcept {
  auto c_options = with_timeout<rf_shrink_options>(options.timeout);
  c_options.exclude = options.exclude.data();
  c_options.exclude_count = options.exclude.size();
  c_options.allow_minority = options.allow_minority ? 1 : 0;
  return c_options;
}

inline const char* unless_empty(const std::string& text) noexcept {
  return text.empty() ? nullptr : text.c_str();
}

inline int call_on_wait(void* on_wait) noexcept {
  try {
    return (*static_cast<std::function<bool()>*>(on_wait))() ? 1 : 0;
  } catch (...) {
    return 1;
  }
}

// on_wait is null, or a copy of the option that lives as long as the communicator.
inline rf_comm_options to_c(const CommOptions& options, std::function<bool()>* on_wait) noexcept {
  auto c_options = with_timeout<rf_comm_options>(options.timeout);
  c_options.algorithm = unless_empty(options.algorithm);
  c_options.protocol = unless_empty(options.protocol);
  c_options.tuning_file = unless_empty(options.tuning_file);
  c_options.transport = unless_empty(options.transport);
  c_options.network_interface = unless_empty(options.network_interface);
  c_options.host_label = unless_empty(options.host_label);
  c_options.relaxed = options.relaxed ? 1 : 0;
  if (on_wait != nullptr) c_options.on_wait = call_on_wait;
  c_options.on_wait_context = on_wait;
  return c_options;
}

}  // namespace detail
}  // namespace rankfold
