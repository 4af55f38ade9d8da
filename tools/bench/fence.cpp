#include "bench/fence.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <string>
#include <thread>
#include <vector>

#include "base/error.hpp"
#include "os/descriptor.hpp"
#include "os/identity.hpp"

namespace rf::bench {

// Zeroed memory is the initial state of both.
struct alignas(128) Fence::Header {
  std::atomic<uint64_t> arrivals;
};

struct alignas(128) Fence::Seat {
  // By the parity of the generation: a rank may write the next before others have read the last.
  std::array<Report, 2> reports;
  std::atomic<uint64_t> generation;
  std::atomic<pid_t> process;
  std::atomic<bool> has_left;
  cpu_set_t processors;
};

namespace {

// Beyond this, the delay that a yield adds to the start of a sample is lost in the sample's length.
constexpr std::chrono::microseconds kSpinTime{200};
constexpr std::chrono::milliseconds kCheckInterval{10};
// Waking from sleep is slow and moves ranks between processors, so only a stuck job sleeps.
constexpr std::chrono::seconds kYieldTime{2};

// The same for processes that share a clock, and agree on what a process id means.
uint64_t identify_machine() {
  struct stat processes{};
  stat("/proc/self/ns/pid", &processes);
  return std::hash<std::string>()(os::kernel_identity()) ^ processes.st_ino;
}

// Rank 0 makes an anonymous file, and the others open it through rank 0's entry in /proc.
os::Descriptor open_shared_file(Backend& backend, size_t bytes) {
  os::Descriptor file;
  if (backend.rank() == 0) {
    file = os::Descriptor(memfd_create("rankfold-bench", MFD_CLOEXEC));
    if (!file || ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) {
      throw_system("make the benchmark's shared memory", errno);
    }
  }
  const auto machine = static_cast<int64_t>(identify_machine());
  std::array<int64_t, 3> owner = {getpid(), file.get(), machine};
  auto* const message = reinterpret_cast<std::byte*>(owner.data());
  backend.run({Collective::kBroadcast, message, message, sizeof owner});
  if (owner[2] != machine) {
    throw Error(
        RF_ERROR_UNSUPPORTED,
        fmt::format("rank {} is on another machine or in another container than rank 0, and "
                    "the benchmark needs one clock; `rankfold doctor` measures such a job",
                    backend.rank()));
  }
  if (backend.rank() != 0) {
    const std::string path = fmt::format("/proc/{}/fd/{}", owner[0], owner[1]);
    file = os::Descriptor(open(path.c_str(), O_RDWR | O_CLOEXEC));
    if (!file) throw_system(fmt::format("open {}, the benchmark's shared memory", path), errno);
  }
  return file;
}

}  // namespace

void Fence::Unmap::operator()(Header* header) const { munmap(header, bytes); }

Fence::Fence(Backend& backend)
    : backend_(backend),
      rank_(backend.rank()),
      ranks_(backend.size()),
      shared_(nullptr, Unmap{sizeof(Header) + ranks_ * sizeof(Seat)}) {
  const size_t bytes = shared_.get_deleter().bytes;
  const os::Descriptor file = open_shared_file(backend, bytes);
  void* const memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) throw_system("map the benchmark's shared memory", errno);
  shared_.reset(static_cast<Header*>(memory));

  seat(rank_).process = getpid();
  // If this fails the set stays empty, and waits yield at once, which is safe.
  sched_getaffinity(0, sizeof(cpu_set_t), &seat(rank_).processors);
  wait();
  cpu_set_t any{};
  for (int rank = 0; rank < ranks_; ++rank) CPU_OR(&any, &any, &seat(rank).processors);
  processors_ = CPU_COUNT(&any);
}

Fence::~Fence() { seat(rank_).has_left = true; }

Fence::Seat& Fence::seat(int rank) const {
  return reinterpret_cast<Seat*>(shared_.get() + 1)[rank];
}

bool Fence::all_arrived() const { return shared_->arrivals >= generation_ * ranks_; }

void Fence::wait(Clock::duration timeout) {
  const Clock::time_point arrival = Clock::now();
  ++shared_->arrivals;
  seat(rank_).generation = ++generation_;

  const bool shares_processors = ranks_ > processors_;
  Clock::duration next_check = kCheckInterval;
  while (!all_arrived()) {
    const Clock::duration waited = Clock::now() - arrival;
    if (waited >= next_check) {
      backend_.progress();
      check_absent_ranks(waited, timeout);
      next_check = waited + kCheckInterval;
    }
    if (waited >= kYieldTime) {
      std::this_thread::sleep_for(kCheckInterval);
    } else if (shares_processors || waited >= kSpinTime) {
      sched_yield();
    }
  }
}

void Fence::check_absent_ranks(Clock::duration waited, Clock::duration timeout) const {
  std::vector<int> late;
  for (int rank = 0; rank < ranks_; ++rank) {
    // A rank may leave once it has passed the fence, so look for its arrival second.
    const pid_t process = seat(rank).process;
    const bool is_gone = seat(rank).has_left || (process != 0 && kill(process, 0) != 0);
    if (seat(rank).generation >= generation_) continue;
    if (is_gone) throw Error(RF_ERROR_PEER_LOST, fmt::format("rank {} left the benchmark", rank));
    late.push_back(rank);
  }
  if (waited >= timeout && !late.empty()) {
    throw Error(RF_ERROR_TIMEOUT,
                fmt::format("{} did not reach the next sample within {:g} s", describe_ranks(late),
                            std::chrono::duration<double>(timeout).count()));
  }
}

Summary Fence::exchange(const Report& report) {
  const size_t parity = generation_ % 2;
  seat(rank_).reports[parity] = report;
  wait();
  Summary summary;
  for (int rank = 0; rank < ranks_; ++rank) {
    const Report& other = seat(rank).reports[parity];
    summary.first_start = std::min(summary.first_start, other.start);
    summary.last_start = std::max(summary.last_start, other.start);
    summary.last_end = std::max(summary.last_end, other.end);
    summary.wrong += other.wrong;
  }
  return summary;
}

}  // namespace rf::bench
