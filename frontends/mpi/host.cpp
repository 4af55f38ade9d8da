#include "host.hpp"

#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <mutex>
#include <string_view>
#include <utility>

#include "failure.hpp"

namespace rf::mpi {
namespace {

using std::chrono::microseconds;

enum class Stage : uint8_t { kUnseen, kRunning, kLeft };
std::atomic<Stage> stage = Stage::kUnseen;

MPI_Comm own_comm = MPI_COMM_NULL;
std::mutex own_mutex;

// Asking after it makes the host progress. MPICH does not for a probe on a communicator of one.
MPI_Request open_receive = MPI_REQUEST_NULL;
constexpr int kOpenTag = 1;

std::chrono::nanoseconds thread_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// Another MPI's handles mean nothing here, so no call could be passed on, nor an error handler
// called.
void require_own_family() {
#ifdef OPEN_MPI
  constexpr bool kIsForOpenMpi = true;
#else
  constexpr bool kIsForOpenMpi = false;
#endif
  constexpr size_t kLongestVersion = 8192;  // Of either.
  std::array<char, kLongestVersion> version{};
  int length = 0;
  PMPI_Get_library_version(version.data(), &length);
  if (std::string_view(version.data()).starts_with("Open MPI") == kIsForOpenMpi) return;
  std::fprintf(
      stderr, "rankfold: this program's MPI needs librankfold_mpi_%s.so, but the other is loaded\n",
      kIsForOpenMpi ? "mpich" : "openmpi");
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

bool is_host_running() {
  if (const Stage seen = stage.load(); seen != Stage::kUnseen) return seen == Stage::kRunning;
  const std::scoped_lock lock(own_mutex);
  int has_begun = 0;
  int has_ended = 0;
  PMPI_Initialized(&has_begun);
  PMPI_Finalized(&has_ended);
  if (stage.load() == Stage::kUnseen && has_begun != 0 && has_ended == 0) {
    require_own_family();
    // Unlike a dup, this runs none of the program's attribute callbacks.
    check_host(PMPI_Comm_split(MPI_COMM_SELF, 0, 0, &own_comm));
    PMPI_Comm_set_errhandler(own_comm, MPI_ERRORS_RETURN);
    check_host(PMPI_Irecv(nullptr, 0, MPI_BYTE, 0, kOpenTag, own_comm, &open_receive));
    stage.store(Stage::kRunning);
  }
  return stage.load() == Stage::kRunning;
}

void leave_host() {
  if (stage.exchange(Stage::kLeft) != Stage::kRunning) return;
  PMPI_Send(nullptr, 0, MPI_BYTE, 0, kOpenTag, own_comm);
  PMPI_Wait(&open_receive, MPI_STATUS_IGNORE);
  PMPI_Comm_free(&own_comm);
}

MPI_Comm private_comm() { return own_comm; }

// rankfold calls this only every few milliseconds, so it stays for as long as the host has work. An
// MPI does not say so, but then its polls take processor time.
void progress_host() {
  constexpr auto kBusyPoll = microseconds(5);
  constexpr auto kLongestStay = microseconds(2000);
  constexpr int kIdlePolls = 4;
  const auto deadline = std::chrono::steady_clock::now() + kLongestStay;
  auto before = thread_time();
  for (int idle = 0; idle < kIdlePolls && std::chrono::steady_clock::now() < deadline;) {
    int found = 0;
    PMPI_Request_get_status(open_receive, &found, MPI_STATUS_IGNORE);
    const auto after = thread_time();
    idle = after - std::exchange(before, after) < kBusyPoll ? idle + 1 : 0;
  }
}

void copy_by_host(const void* from, int from_count, MPI_Datatype from_type, void* to, int to_count,
                  MPI_Datatype to_type) {
  const std::scoped_lock lock(own_mutex);
  check_host(PMPI_Sendrecv(from, from_count, from_type, 0, 0, to, to_count, to_type, 0, 0, own_comm,
                           MPI_STATUS_IGNORE));
}

bool may_use_devices() {
  const auto exists = [](const char* path) { return access(path, F_OK) == 0; };
  const auto says_yes = [](const char* name) {
    const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, name));
    return query != nullptr && query() != 0;
  };
  constexpr std::array kDevices = {"/dev/nvidiactl", "/dev/kfd", "/dev/dxg", "/dev/dri"};
  constexpr std::array kQueries = {"MPIX_Query_cuda_support", "MPIX_Query_rocm_support",
                                   "MPIX_Query_hip_support", "MPIX_Query_ze_support"};
  static const bool answer =
      std::ranges::any_of(kDevices, exists) && std::ranges::any_of(kQueries, says_yes);
  return answer;
}

// The kernel cannot read device memory, whoever made the device.
bool is_host_memory(const void* address) {
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from{const_cast<void*>(address), 1};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
}

bool has_fast_fabric() {
  const auto has_devices = [](const char* folder) {
    std::error_code error;
    return !std::filesystem::is_empty(folder, error) && !error;
  };
  // InfiniBand, RoCE, Omni-Path and EFA; and Slingshot.
  static const bool answer = has_devices("/sys/class/infiniband") || has_devices("/sys/class/cxi");
  return answer;
}

}  // namespace rf::mpi
