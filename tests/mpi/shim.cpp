// Preloaded into the tests' MPI programs. It fakes a device and a clock, and makes MPICH yield.
#include "shim.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <ctime>

namespace {

template <typename Function>
Function* find_next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

std::atomic<const void*> device_memory;
bool has_device() { return device_memory != nullptr; }

constexpr int64_t kSecond = 1'000'000'000;
thread_local int64_t hurry_start = 0;

int64_t to_nanoseconds(const timespec& time) { return time.tv_sec * kSecond + time.tv_nsec; }

}  // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(*-naming,*-parameter-name)
extern "C" {

void fake_device(const void* memory) { device_memory = memory; }

void hurry_clock(bool is_on) {
  timespec now{};
  hurry_start = 0;
  clock_gettime(CLOCK_MONOTONIC, &now);
  if (is_on) hurry_start = to_nanoseconds(now);
}

__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static auto* const next = find_next<int(clockid_t, timespec*)>("clock_gettime");
  const int result = next(clock, time);
  if (clock == CLOCK_MONOTONIC && hurry_start != 0) {
    const int64_t now = hurry_start + (to_nanoseconds(*time) - hurry_start) * 36'000;
    *time = {now / kSecond, now % kSecond};
  }
  return result;
}

int MPIX_Query_cuda_support() { return has_device() ? 1 : 0; }

__attribute__((visibility("default"))) int access(const char* path, int mode) noexcept {
  static auto* const next = find_next<int(const char*, int)>("access");
  return has_device() && std::strcmp(path, "/dev/nvidiactl") == 0 ? 0 : next(path, mode);
}

__attribute__((visibility("default"))) ssize_t process_vm_readv(pid_t pid, const iovec* to,
                                                                unsigned long to_count,
                                                                const iovec* from,
                                                                unsigned long from_count,
                                                                unsigned long flags) noexcept {
  using Read =
      ssize_t(pid_t, const iovec*, unsigned long, const iovec*, unsigned long, unsigned long);
  static auto* const next = find_next<Read>("process_vm_readv");
  if (has_device() && pid == getpid() && from->iov_base == device_memory) {
    errno = EFAULT;
    return -1;
  }
  return next(pid, to, to_count, from, from_count, flags);
}

// With more ranks than cores, each of MPICH's own calls would otherwise take time slices.
unsigned ucp_worker_progress(void* worker) {
  static auto* const next = reinterpret_cast<unsigned (*)(void*)>(
      dlsym(dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD), "ucp_worker_progress"));
  const unsigned events = next(worker);
  if (events == 0) sched_yield();
  return events;
}
}
// NOLINTEND(*-naming,*-parameter-name)
#pragma GCC visibility pop
