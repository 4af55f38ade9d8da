// A program of its own, since it replaces operator new to count allocations.
#include <gtest/gtest.h>
#include <rankfold/rankfold.h>

#include <array>
#include <cstdlib>
#include <functional>
#include <initializer_list>
#include <thread>
#include <vector>

namespace {

thread_local size_t allocations = 0;

constexpr int kSize = 3;
constexpr size_t kLongest = 70000;

void expect_all_ok(std::initializer_list<rf_status> statuses) {
  for (const rf_status status : statuses) EXPECT_EQ(status, RF_OK) << rf_last_error();
}

void make_uneven_calls(rf_comm* comm, const float* in, float* out, size_t count) {
  const int rank = rf_comm_rank(comm);
  const std::array<size_t, kSize> counts = {count, 0, count / 2};
  const std::array<size_t, kSize> offsets = {2 * count, count, 0};
  const size_t own = counts.at(rank);
  const std::array<size_t, kSize> owns = {own, own, own};
  const std::array<rf_dtype, kSize> types = {RF_F32, RF_F32, RF_F32};
  const std::array<rf_rank_pair, 2> pairs = {{{0, 1}, {1, 0}}};
  expect_all_ok(
      {rf_all_gather_v(comm, in, own, out, counts.data(), offsets.data(), RF_F32, nullptr),
       rf_gather_v(comm, in, own, out, counts.data(), offsets.data(), RF_F32, 1, nullptr),
       rf_scatter_v(comm, in, counts.data(), offsets.data(), out, own, RF_F32, 2, nullptr),
       rf_all_to_all_v(comm, in, owns.data(), nullptr, out, counts.data(), offsets.data(), RF_F32,
                       nullptr),
       rf_all_to_all_w(comm, in, owns.data(), nullptr, types.data(), out, counts.data(), nullptr,
                       types.data(), nullptr),
       rf_reduce_scatter_v(comm, in, out, counts.data(), RF_F32, RF_SUM, nullptr),
       rf_permute(comm, in, out, count, RF_F32, pairs.data(), pairs.size(), nullptr)});
}

void make_every_call(rf_comm* comm, const float* in, float* out) {
  const float scale = 0.5F;
  rf_call_options scaled{};
  scaled.struct_size = sizeof scaled;
  scaled.scale = &scale;
  rf_call_options user{};
  user.struct_size = sizeof user;
  user.user_function = [](void* /*context*/, const void* /*left*/, void* /*right*/,
                          size_t /*count*/) {};
  const int rank = rf_comm_rank(comm);
  for (const size_t count : std::array<size_t, 4>{1, 30, 1000, kLongest}) {
    make_uneven_calls(comm, in, out, count);
    expect_all_ok({rf_all_reduce(comm, in, out, count, RF_F32, RF_PREMUL_SUM, &scaled),
                   rf_reduce(comm, in, out, count, RF_F32, RF_MAX, 1, nullptr),
                   rf_reduce_scatter(comm, in, out, count, RF_F32, RF_SUM, nullptr),
                   rf_all_gather(comm, in, out, count, RF_F32, nullptr),
                   rf_all_to_all(comm, in, out, count, RF_F32, nullptr),
                   rf_broadcast(comm, in, out, count, RF_F32, 2, nullptr),
                   rf_all_reduce(comm, in, out, count, RF_F32, RF_USER, &user),
                   rf_gather(comm, in, out, count, RF_F32, 0, nullptr),
                   rf_scatter(comm, in, out, count, RF_F32, 1, nullptr),
                   rf_scan(comm, in, out, count, RF_BF16, RF_SUM, nullptr),
                   rf_exclusive_scan(comm, in, out, count, RF_F32_I32, RF_MINLOC, nullptr),
                   rf_send_recv(comm, in, count, (rank + 1) % kSize, out, count, (rank + 2) % kSize,
                                RF_F32, nullptr),
                   rank == 0 ? rf_send(comm, in, count, RF_F32, 1, nullptr) : RF_OK,
                   rank == 1 ? rf_recv(comm, out, count, RF_F32, 0, nullptr) : RF_OK,
                   rf_barrier(comm, nullptr)});
  }
}

void run_ranks(const std::function<void(rf_comm*, const float*, float*)>& body) {
  rf_unique_id id;
  ASSERT_EQ(rf_get_unique_id(nullptr, &id), RF_OK);
  std::vector<std::jthread> ranks(kSize);
  for (int rank = 0; rank < kSize; ++rank) {
    ranks[rank] = std::jthread([&id, &body, rank] {
      rf_comm* comm = nullptr;
      ASSERT_EQ(rf_comm_create(&id, rank, kSize, nullptr, &comm), RF_OK);
      const std::vector<float> send(kSize * kLongest);
      std::vector<float> recv(send.size());
      body(comm, send.data(), recv.data());
      rf_comm_destroy(comm);
    });
  }
}

TEST(WarmCall, AllocatesNothing) {
  run_ranks([](rf_comm* comm, const float* in, float* out) {
    const size_t before_planning = allocations;
    make_every_call(comm, in, out);
    const size_t after_planning = allocations;
    EXPECT_GT(after_planning, before_planning);
    for (int round = 0; round < 10; ++round) make_every_call(comm, in, out);
    EXPECT_EQ(allocations, after_planning);
  });
}

TEST(WarmCall, StartOfAPersistentRequestAllocatesNothing) {
  run_ranks([](rf_comm* comm, const float* in, float* out) {
    std::array<rf_request*, 2> requests{};
    rf_call_options call{};
    call.struct_size = sizeof call;
    call.out_request = requests.data();
    call.persistent = 1;
    rf_group_options group{};
    group.struct_size = sizeof group;
    group.out_request = &requests[1];
    group.persistent = 1;
    const int rank = rf_comm_rank(comm);
    expect_all_ok({rf_all_reduce(comm, in, out, kLongest, RF_F32, RF_SUM, &call), rf_group_start(),
                   rf_send(comm, in, kLongest, RF_F32, (rank + 1) % kSize, nullptr),
                   rf_recv(comm, out, kLongest, RF_F32, (rank + 2) % kSize, nullptr),
                   rf_scan(comm, in, out + kLongest, 4, RF_F32, RF_SUM, nullptr),
                   rf_group_end(&group)});
    size_t after_first_round = 0;
    for (int round = 0; round < 200; ++round) {
      for (rf_request* request : requests) {
        expect_all_ok({rf_request_start(request), rf_request_wait(request)});
      }
      if (round == 0) after_first_round = allocations;
    }
    EXPECT_EQ(allocations, after_first_round);
    for (rf_request* request : requests) rf_request_destroy(request);
  });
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
