// rf_mem_alloc, and calls whose ranks read each other's buffers in place.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "api/support/effort.hpp"
#include "api/support/expect.hpp"
#include "api/support/process_state.hpp"
#include "api/support/ranks.hpp"

namespace rf::test {
namespace {

using SharedBuffers = EitherLauncher;
using SharedBuffersOfProcesses = EitherLauncher;
using Values = std::shared_ptr<uint32_t[]>;

constexpr int kRanks = 3;
// Just long enough to be lent. Then several chunks with an odd end, and enough to lend results.
constexpr std::array<size_t, 2> kCounts = {200, less_if_sanitized(90000) + 1};

Values allocate(size_t count, bool shared = true) {
  if (!shared) return std::make_shared<uint32_t[]>(count);
  void* memory = nullptr;
  expect_ok(rf_mem_alloc(count * sizeof(uint32_t), nullptr, &memory));
  return {static_cast<uint32_t*>(memory), [](void* block) { expect_ok(rf_mem_free(block)); }};
}

uint32_t value_of(int rank, size_t index) { return (index + 1) * (2654435761U + 2 * rank); }

uint32_t sum_of(int ranks, size_t index) {
  uint32_t sum = 0;
  for (int rank = 0; rank < ranks; ++rank) sum += value_of(rank, index);
  return sum;
}

// Each call has kRanks blocks of count elements, in its longer buffer.
struct Exercise {
  const char* name;
  rf_status (*call)(const Rank& self, const uint32_t* send, uint32_t* recv, size_t count);
  uint32_t (*expected)(int rank, size_t index, size_t count);
  size_t recv_blocks = kRanks;
  bool has_in_place = true;
};

constexpr auto kExercises = std::to_array<Exercise>({
    {"all_reduce",
     [](const Rank& self, const uint32_t* send, uint32_t* recv, size_t count) {
       return rf_all_reduce(self.comm, send, recv, kRanks * count, RF_U32, RF_SUM, nullptr);
     },
     [](int, size_t index, size_t) { return sum_of(kRanks, index); }},
    {"reduce_scatter",
     [](const Rank& self, const uint32_t* send, uint32_t* recv, size_t count) {
       return rf_reduce_scatter(self.comm, send, recv, count, RF_U32, RF_SUM, nullptr);
     },
     [](int rank, size_t index, size_t count) { return sum_of(kRanks, rank * count + index); }, 1},
    {"scan",
     [](const Rank& self, const uint32_t* send, uint32_t* recv, size_t count) {
       return rf_scan(self.comm, send, recv, kRanks * count, RF_U32, RF_SUM, nullptr);
     },
     [](int rank, size_t index, size_t) { return sum_of(rank + 1, index); }},
    {"all_gather",
     [](const Rank& self, const uint32_t* send, uint32_t* recv, size_t count) {
       return rf_all_gather(self.comm, send + self.rank * count, recv, count, RF_U32, nullptr);
     },
     [](int, size_t index, size_t count) { return value_of(index / count, index); }},
    {"all_to_all",
     [](const Rank& self, const uint32_t* send, uint32_t* recv, size_t count) {
       return rf_all_to_all(self.comm, send, recv, count, RF_U32, nullptr);
     },
     [](int rank, size_t index, size_t count) {
       return value_of(index / count, rank * count + index % count);
     }},
    {"broadcast",
     [](const Rank& self, const uint32_t* send, uint32_t* recv, size_t count) {
       return rf_broadcast(self.comm, send, recv, kRanks * count, RF_U32, 1, nullptr);
     },
     [](int, size_t index, size_t) { return value_of(1, index); }},
    {"send_recv",
     [](const Rank& self, const uint32_t* send, uint32_t* recv, size_t count) {
       return rf_send_recv(self.comm, send, kRanks * count, (self.rank + 1) % kRanks, recv,
                           kRanks * count, (self.rank + kRanks - 1) % kRanks, RF_U32, nullptr);
     },
     [](int rank, size_t index, size_t) { return value_of((rank + kRanks - 1) % kRanks, index); },
     kRanks, false},
});

// Wipes the buffers as soon as it may, so that a peer that still read them would go wrong.
void expect_right(const Rank& self, const Exercise& exercise, size_t count, uint32_t* send,
                  uint32_t* recv) {
  const size_t total = kRanks * count;
  for (size_t index = 0; index < total; ++index) send[index] = value_of(self.rank, index);
  expect_ok(exercise.call(self, send, recv, count));
  if (send != recv) std::fill_n(send, total, 0);
  size_t wrong = 0;
  for (size_t index = exercise.recv_blocks * count; index-- > 0;) {
    wrong += std::exchange(recv[index], 0) != exercise.expected(self.rank, index, count) ? 1 : 0;
  }
  EXPECT_EQ(wrong, 0U) << exercise.name << " of " << count << (send == recv ? " in place" : "");
}

void expect_all_right(const Rank& self, bool shared_send, bool shared_recv) {
  for (const size_t count : kCounts) {
    const Values send = allocate(kRanks * count + 1, shared_send);
    const Values recv = allocate(kRanks * count, shared_recv);
    for (const Exercise& exercise : kExercises) {
      expect_right(self, exercise, count, &send[1], recv.get());
      if (exercise.has_in_place) expect_right(self, exercise, count, send.get(), send.get());
    }
  }
}

TEST_P(SharedBuffers, GiveTheSameResultsWhicheverRanksUseThem) {
  for (const char* protocol : {"auto", "direct"}) {
    run_ranks(kRanks, with_settings("auto", protocol), [](Rank& self) {
      expect_all_right(self, true, true);
      expect_all_right(self, self.rank == 0, self.rank == 1);
      expect_all_right(self, self.rank != 0, self.rank != 2);
    });
  }
}

TEST_P(SharedBuffers, WorkWhereReadingAPeerIsOrBecomesForbidden) {
  run_ranks(kRanks, with_settings("auto", "direct"), [](Rank& self) {
    expect_all_right(self, false, false);
    std::jthread([&] {
      if (self.rank != 1) {
        forbid_system_call(SYS_process_vm_readv);
        forbid_system_call(SYS_openat);
      }
      expect_all_right(self, false, false);
      expect_all_right(self, true, true);
    }).join();
  });
}

// The user op of rank 0 holds it in the middle of reading rank 1's buffer, while rank 1 does end.
void expect_failure_of_reader(rf_status expected, double timeout_seconds,
                              const std::function<void(Rank&)>& end) {
  run_ranks(2, with_settings("one_shot", "direct"), [&](Rank& self) {
    const Values values = allocate(kCounts[0]);
    rf_call_options options{};
    options.struct_size = sizeof options;
    std::function<void()> hold = [&] {
      self.meet();
      expected == RF_ERROR_PEER_LOST ? self.await_end(1) : self.meet();
    };
    options.user_context = &hold;
    options.user_function = [](void* context, const void*, void*, size_t) {
      if (const auto once = std::exchange(*static_cast<decltype(hold)*>(context), nullptr)) once();
    };
    const auto reduce = [&] {
      return rf_reduce(self.comm, values.get(), values.get(), kCounts[0], RF_U32, RF_USER, 0,
                       &options);
    };
    if (self.rank == 0) {
      expect_error(reduce(), expected, {"rank 1"});
      return;
    }
    rf_request* request = nullptr;
    options.out_request = &request;
    options.timeout_seconds = timeout_seconds;
    expect_ok(reduce());
    self.meet();
    end(self);
    EXPECT_NE(rf_request_wait(request), RF_OK);
    rf_request_destroy(request);
    std::fill_n(values.get(), kCounts[0], 1);
  });
}

TEST_P(SharedBuffers, AReaderFailsIfTheOwnerLeftTheCallMeanwhile) {
  if (wiring().uses_network()) GTEST_SKIP() << "only a rank on the same host reads in place";
  expect_failure_of_reader(RF_ERROR_ABORTED, 0,
                           [](Rank& self) { expect_ok(rf_comm_abort(self.comm)); });
  expect_failure_of_reader(RF_ERROR_TIMEOUT, kShortTimeout, [](Rank&) {});
  expect_failure_of_reader(RF_ERROR_PEER_LOST, 0, [](Rank& self) { self.leave(); });
}

TEST_P(SharedBuffersOfProcesses, AReaderFailsIfTheOwnerDiedMeanwhile) {
  if (wiring().uses_network()) GTEST_SKIP() << "only a rank on the same host reads in place";
  expect_failure_of_reader(RF_ERROR_PEER_LOST, 0, [](Rank& self) { self.kill(self.rank); });
}

TEST_P(SharedBuffersOfProcesses, AForkedChildHasMemoryOfItsOwn) {
  const Values inherited = allocate(1);
  inherited[0] = 7;
  run_ranks(1, [&](Rank&) {
    expect_error(rf_mem_free(inherited.get()), RF_ERROR_INVALID_ARGUMENT, {"this process"});
    allocate(1)[0] = 8;
  });
  EXPECT_EQ(inherited[0], 7U);
}

TEST_P(SharedBuffersOfProcesses, AreApartNeedFewDescriptorsAndGoBackToTheSystem) {
  run_ranks(2, [](Rank& self) {
    const auto count_files = [] {
      return std::ranges::count_if(open_descriptors(), [](const auto& descriptor) {
        return descriptor.second.starts_with('/');
      });
    };
    const auto files = count_files();
    std::vector<Values> blocks;
    for (uint32_t index = 0; index < 300; ++index) {
      const size_t count = index % 100 == 50 ? 9 * kMiB : 1 + index * 37;
      blocks.push_back(allocate(count));
      EXPECT_EQ(reinterpret_cast<uintptr_t>(blocks.back().get()) % 64, 0U);
      blocks.back()[0] = blocks.back()[count - 1] = index;
      if (index % 3 == 2) blocks[index - 2].reset();
    }
    for (uint32_t index = 0; index < blocks.size(); ++index) {
      EXPECT_TRUE(!blocks[index] || blocks[index][0] == index) << index;
    }
    // These lie in different files.
    for (const uint32_t index : {50, 250}) {
      expect_ok(rf_all_reduce(self.comm, blocks[index].get(), blocks[index].get(), kMiB, RF_U32,
                              RF_SUM, nullptr));
      EXPECT_EQ(blocks[index][0], 2 * index);
    }
    EXPECT_LE(count_files(), files + 3);

    void* const start = blocks[50].get();
    const auto is_resident = [&] {
      unsigned char state = 0;
      return mincore(start, 1, &state) == 0 && (state & 1U) != 0;
    };
    EXPECT_TRUE(is_resident());
    blocks[50].reset();
    EXPECT_FALSE(is_resident());
  });
}

TEST_P(SharedBuffers, BadArgumentsAreNamed) {
  int unset = 0;
  void* memory = &unset;
  expect_ok(rf_mem_alloc(0, nullptr, &memory));
  EXPECT_EQ(memory, nullptr);
  expect_ok(rf_mem_free(nullptr));
  expect_error(rf_mem_alloc(1, nullptr, nullptr), RF_ERROR_INVALID_ARGUMENT, {"out_memory"});
  const rf_mem_options options{3};
  expect_error(rf_mem_alloc(1, &options, &memory), RF_ERROR_INVALID_ARGUMENT, {"struct_size"});
  for (const size_t bytes : {SIZE_MAX, size_t{1} << 46U}) {
    expect_error(rf_mem_alloc(bytes, nullptr, &memory), RF_ERROR_SYSTEM, {std::to_string(bytes)});
  }
  expect_ok(rf_mem_alloc(kMiB, nullptr, &memory));
  for (void* const wrong :
       {static_cast<void*>(&memory), static_cast<void*>(static_cast<char*>(memory) + 4 * kKiB)}) {
    expect_error(rf_mem_free(wrong), RF_ERROR_INVALID_ARGUMENT, {"rf_mem_alloc"});
  }
  expect_ok(rf_mem_free(memory));
  expect_error(rf_mem_free(memory), RF_ERROR_INVALID_ARGUMENT, {"freed before"});
}

RUN_WITH_EITHER_LAUNCHER(SharedBuffers);

std::vector<const char*> only_processes() {
  return launcher_name() == std::string_view("Processes") ? std::vector{launcher_name()}
                                                          : std::vector<const char*>();
}
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(SharedBuffersOfProcesses);
INSTANTIATE_TEST_SUITE_P(, SharedBuffersOfProcesses, testing::ValuesIn(only_processes()),
                         launcher_suffix);

}  // namespace
}  // namespace rf::test
