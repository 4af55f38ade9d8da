// A program of its own, since it replaces operator new to count allocations.
#include <gtest/gtest.h>
#include <rankfold/rankfold.h>

#include <cstdlib>
#include <thread>
#include <vector>

namespace {

thread_local size_t allocations = 0;

void make_every_call(rf_comm* comm, const std::vector<float>& send, std::vector<float>& recv) {
  const float scale = 0.5F;
  rf_call_options scaled{};
  scaled.struct_size = sizeof scaled;
  scaled.scale = &scale;
  const float* in = send.data();
  float* out = recv.data();
  for (const size_t count : {1, 30, 1000, 70000}) {
    for (const rf_status status :
         {rf_all_reduce(comm, in, out, count, RF_F32, RF_PREMUL_SUM, &scaled),
          rf_reduce(comm, in, out, count, RF_F32, RF_MAX, 1, nullptr),
          rf_reduce_scatter(comm, in, out, count, RF_F32, RF_SUM, nullptr),
          rf_all_gather(comm, in, out, count, RF_F32, nullptr),
          rf_all_to_all(comm, in, out, count, RF_F32, nullptr),
          rf_broadcast(comm, in, out, count, RF_F32, 2, nullptr),
          rf_comm_rank(comm) == 0 ? rf_send(comm, in, count, RF_F32, 1, nullptr) : RF_OK,
          rf_comm_rank(comm) == 1 ? rf_recv(comm, out, count, RF_F32, 0, nullptr) : RF_OK,
          rf_barrier(comm, nullptr)}) {
      EXPECT_EQ(status, RF_OK);
    }
  }
}

TEST(WarmCall, AllocatesNothing) {
  constexpr int kSize = 3;
  rf_unique_id id;
  ASSERT_EQ(rf_get_unique_id(nullptr, &id), RF_OK);
  std::vector<std::jthread> ranks(kSize);
  for (int rank = 0; rank < kSize; ++rank) {
    ranks[rank] = std::jthread([&id, rank] {
      rf_comm* comm = nullptr;
      ASSERT_EQ(rf_comm_create(&id, rank, kSize, nullptr, &comm), RF_OK);
      const std::vector<float> send(size_t{kSize} * 70000);
      std::vector<float> recv(send.size());
      const size_t before_planning = allocations;
      make_every_call(comm, send, recv);
      const size_t after_planning = allocations;
      EXPECT_GT(after_planning, before_planning);
      for (int round = 0; round < 10; ++round) make_every_call(comm, send, recv);
      EXPECT_EQ(allocations, after_planning);
      rf_comm_destroy(comm);
    });
  }
}

}  // namespace

// None is inlined, or g++ would take new and free for a mismatched pair.
[[gnu::noinline]] void* operator new(size_t bytes) {
  ++allocations;
  void* memory = std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

[[gnu::noinline]] void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes);
}

[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }

[[gnu::noinline]] void operator delete(void* memory, size_t /*bytes*/) noexcept {
  std::free(memory);
}
