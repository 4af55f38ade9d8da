#include "boundary.hpp"

#include <strings.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <mutex>

#include "communicator.hpp"

namespace rf::nccl {
namespace {

ncclResult_t to_result(rf_status status) {
  switch (status) {
    case RF_ERROR_INVALID_ARGUMENT:
      return ncclInvalidArgument;
    case RF_ERROR_MISMATCH:
    case RF_ERROR_UNSUPPORTED:
      return ncclInvalidUsage;
    case RF_ERROR_PEER_LOST:
    case RF_ERROR_TIMEOUT:
    case RF_ERROR_ABORTED:
    case RF_ERROR_EXCLUDED:
    case RF_ERROR_NO_QUORUM:
      return ncclRemoteError;
    case RF_ERROR_SYSTEM:
      return ncclSystemError;
    default:
      return ncclInternalError;
  }
}

LogLevel wanted_log_level() {
  const char* const wanted = environment_value("NCCL_DEBUG");
  const auto is = [&](const char* name) { return strcasecmp(wanted, name) == 0; };
  if (is("INFO") || is("ABORT") || is("TRACE")) return LogLevel::kInfo;
  if (is("WARN")) return LogLevel::kWarn;
  return is("VERSION") ? LogLevel::kVersion : LogLevel::kNone;
}

// Arrays, so that they outlast the destructors that run at exit and may still make calls.
using Message = std::array<char, 2048>;
thread_local Message thread_message;
thread_local bool thread_has_failed = false;
Message process_message;
std::mutex process_message_mutex;

}  // namespace

Failure::Failure(rf_status status, const std::string& message)
    : Failure(to_result(status), message) {}

Failure Failure::current() {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure;
  } catch (const std::exception& error) {
    // The standard library found no memory or no thread.
    return {ncclSystemError, error.what()};
  }
}

void throw_invalid(const std::string& message) { throw Failure(ncclInvalidArgument, message); }

void throw_out_of_range(const char* name, int value, int least, int most) {
  throw_invalid(std::string(name) + " is " + std::to_string(value) +
                "; valid values: " + std::to_string(least) + " to " + std::to_string(most));
}

void log(LogLevel level, const std::string& text) {
  if (level == LogLevel::kNone || level > wanted_log_level()) return;
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::fprintf(stderr, "%s:%d NCCL %s %s\n", host.data(), getpid(),
               level == LogLevel::kWarn ? "WARN" : "INFO", text.c_str());
}

ncclResult_t report_current(const char* function, ncclComm_t comm, LogLevel level) noexcept {
  try {
    const Failure failure = Failure::current();
    const char* const name = Communicator::name_of(comm);
    std::snprintf(thread_message.data(), thread_message.size(), "%s%s%s: %s", function,
                  *name == 0 ? "" : " on ", name, failure.what());
    thread_has_failed = true;
    {
      const std::scoped_lock lock(process_message_mutex);
      process_message = thread_message;
    }
    log(level, thread_message.data());
    return failure.result();
  } catch (const std::exception&) {
    return ncclSystemError;
  }
}

}  // namespace rf::nccl

const char* ncclGetLastError(ncclComm_t /*comm*/) {
  if (!rf::nccl::thread_has_failed) {
    const std::scoped_lock lock(rf::nccl::process_message_mutex);
    rf::nccl::thread_message = rf::nccl::process_message;
  }
  return rf::nccl::thread_message.data();
}
RF_NCCL_PROFILING_NAME(ncclGetLastError);

const char* ncclGetErrorString(ncclResult_t result) {
  constexpr std::array<const char*, ncclNumResults> kTexts = {
      "no error",
      "unhandled cuda error",
      "the operating system refused a resource (see ncclGetLastError, or set NCCL_DEBUG=WARN)",
      "internal error in rankfold (see ncclGetLastError, or set NCCL_DEBUG=WARN)",
      "invalid argument (see ncclGetLastError, or set NCCL_DEBUG=WARN)",
      "invalid usage (see ncclGetLastError, or set NCCL_DEBUG=WARN)",
      "a rank is lost or late, or has aborted (see ncclGetLastError, or set NCCL_DEBUG=WARN)",
      "operation in progress"};
  const auto index = static_cast<unsigned>(rf::nccl::number_in(result));
  return index < kTexts.size() ? kTexts[index] : "unknown result code";
}
RF_NCCL_PROFILING_NAME(ncclGetErrorString);

ncclResult_t ncclGetVersion(int* version) {
  return rf::nccl::guard(__func__, nullptr,
                         [&] { rf::nccl::require(version, "version") = NCCL_VERSION_CODE; });
}
RF_NCCL_PROFILING_NAME(ncclGetVersion);
