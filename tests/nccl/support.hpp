// The tests see nothing but an nccl.h: ours, or NVIDIA's.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nccl.h>

#include <cstdlib>
#include <functional>
#include <thread>
#include <vector>

#if defined(RANKFOLD_NCCL) == defined(EXPECTS_NVIDIA_HEADER)
#error "the wrong nccl.h is on the include path"
#endif

#define EXPECT_OK(call) EXPECT_EQ(call, ncclSuccess) << ncclGetLastError(nullptr)
#define EXPECT_FAILURE(call, result, text) \
  rf::nccl_test::expect_failure(call, result, text, __FILE__, __LINE__)

namespace rf::nccl_test {

using Ints = std::vector<int>;

inline void expect_failure(ncclResult_t actual, ncclResult_t expected, const char* pattern,
                           const char* file, int line) {
  const testing::ScopedTrace trace(file, line, "");
  EXPECT_EQ(actual, expected);
  EXPECT_THAT(ncclGetLastError(nullptr), testing::ContainsRegex(pattern));
}

inline ncclUniqueId make_id() {
  ncclUniqueId id;
  EXPECT_OK(ncclGetUniqueId(&id));
  return id;
}

// Gives the state once it is no longer ncclInProgress.
inline ncclResult_t await(ncclComm_t comm) {
  ncclResult_t state = ncclInProgress;
  while (state == ncclInProgress && ncclCommGetAsyncError(comm, &state) == ncclSuccess) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return state;
}

inline int ask(ncclResult_t (*query)(ncclComm_t, int*), ncclComm_t comm) {
  int value = -1;
  EXPECT_OK(query(comm, &value));
  return value;
}

// Communicators in this process. Those that are not null at the end are destroyed.
class World {
 public:
  using Body = std::function<void(int rank, ncclComm_t comm)>;

  // Only the places for them.
  World(int size, std::nullptr_t) : comms(size) {}
  explicit World(int size) : comms(size) {
    EXPECT_OK(ncclCommInitAll(comms.data(), size, nullptr));
  }
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World() {
    for (ncclComm_t comm : comms) EXPECT_OK(ncclCommDestroy(comm));
  }

  void on_threads(const Body& body) const {
    std::vector<std::jthread> threads;
    for (int rank = 0; rank < std::ssize(comms); ++rank) {
      if (comms[rank] != nullptr) threads.emplace_back(body, rank, comms[rank]);
    }
  }

  [[nodiscard]] ncclResult_t in_group(const Body& body) const {
    EXPECT_OK(ncclGroupStart());
    for (int rank = 0; rank < std::ssize(comms); ++rank) {
      if (comms[rank] != nullptr) body(rank, comms[rank]);
    }
    return ncclGroupEnd();
  }

  // For each place, the sum of the places that share its communicator.
  [[nodiscard]] Ints sum_places() const {
    Ints sums(comms.size(), -1);
    const ncclResult_t result = in_group([&](int rank, ncclComm_t comm) {
      sums[rank] = rank;
      EXPECT_OK(ncclAllReduce(&sums[rank], &sums[rank], 1, ncclInt, ncclSum, comm, nullptr));
    });
    if (result != ncclInProgress) {
      EXPECT_OK(result);
    }
    for (ncclComm_t comm : comms) EXPECT_OK(comm == nullptr ? ncclSuccess : await(comm));
    return sums;
  }

  std::vector<ncclComm_t> comms;
};

class Setting {
 public:
  Setting(const char* name, const char* value) : name_(name) { setenv(name, value, 1); }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { unsetenv(name_); }

 private:
  const char* name_;
};

}  // namespace rf::nccl_test
