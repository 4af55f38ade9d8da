// Calls on CUDA memory, over the simulator. Rank r has device r.
#include <cuda_runtime.h>
#include <dlfcn.h>

#include <array>

#include "nccl/support.hpp"

namespace rf::nccl_test {
namespace {

using testing::Each;

constexpr int kRanks = 2;
// Enough that a send waits for its receive.
constexpr size_t kLongCount = 100'000;

void load_driver() { ASSERT_NE(dlopen(FAKE_DRIVER, RTLD_NOW), nullptr); }

Ints read(const int* memory, size_t count) {
  Ints values(count);
  EXPECT_EQ(cudaMemcpy(values.data(), memory, count * sizeof(int), cudaMemcpyDefault), cudaSuccess);
  return values;
}

class NcclCuda : public testing::Test {
 protected:
  void SetUp() override {
    load_driver();
    for (int rank = 0; rank < kRanks; ++rank) {
      cudaSetDevice(rank);
      cudaStreamCreateWithPriority(&streams_[rank], cudaStreamNonBlocking, 0);
    }
  }
  void TearDown() override {
    for (cudaStream_t stream : streams_) cudaStreamDestroy(stream);
    for (void* memory : on_devices_) cudaFree(memory);
    for (void* memory : pinned_) cudaFreeHost(memory);
  }

  int* pinned(const Ints& values) {
    cudaHostAlloc(&pinned_.emplace_back(), values.size() * sizeof(int), cudaHostAllocPortable);
    auto* const memory = static_cast<int*>(pinned_.back());
    std::ranges::copy(values, memory);
    return memory;
  }

  int* on_device(int rank, const Ints& values) {
    const size_t bytes = values.size() * sizeof(int);
    cudaSetDevice(rank);
    cudaMalloc(&on_devices_.emplace_back(), bytes);
    cudaMemcpy(on_devices_.back(), values.data(), bytes, cudaMemcpyDefault);
    return static_cast<int*>(on_devices_.back());
  }

  // The rank's stream writes the value, after a while.
  int* write_late(int rank, int* memory, int value) {
    const auto pause = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(20)); };
    cudaSetDevice(rank);
    cudaLaunchHostFunc(streams_[rank], pause, nullptr);
    cudaMemcpyAsync(memory, pinned({value}), sizeof value, cudaMemcpyDefault, streams_[rank]);
    return memory;
  }

  ncclResult_t sum(int rank, int* data, ncclRedOp_t op = ncclSum) {
    return ncclAllReduce(data, data, 1, ncclInt, op, world_.comms[rank], streams_[rank]);
  }

  Setting module_{"RANKFOLD_CUDA_MODULE", CUDA_SIMULATOR};
  Setting timeout_{"RANKFOLD_TIMEOUT", "20"};
  World world_{kRanks};
  std::array<cudaStream_t, kRanks> streams_{};
  std::vector<void*> on_devices_;
  std::vector<void*> pinned_;
};

TEST_F(NcclCuda, ACallFollowsTheWorkOfItsStream) {
  std::array data = {write_late(0, on_device(0, {0}), 1), write_late(1, on_device(1, {0}), 2)};
  world_.on_threads([&](int rank, ncclComm_t) {
    EXPECT_OK(sum(rank, data[rank]));
    EXPECT_EQ(read(data[rank], 1), Ints{3});
  });
}

TEST_F(NcclCuda, OneThreadDrivesDependentCallsOfBothRanks) {
  std::array data = {write_late(0, on_device(0, {0}), 1), write_late(1, on_device(1, {0}), 2)};
  std::array all = {on_device(0, {0, 0}), on_device(1, {0, 0})};
  std::array parts = {on_device(0, {0}), on_device(1, {0})};
  EXPECT_OK(world_.in_group([&](int rank, ncclComm_t comm) {
    cudaStream_t stream = streams_[rank];
    EXPECT_OK(ncclAllGather(data[rank], all[rank], 1, ncclInt, comm, stream));
    EXPECT_OK(ncclAlltoAll(all[rank], all[rank], 1, ncclInt, comm, stream));
    EXPECT_OK(ncclReduceScatter(all[rank], parts[rank], 1, ncclInt, ncclSum, comm, stream));
  }));
  EXPECT_EQ(read(all[1], 2), (Ints{2, 2}));
  EXPECT_EQ(read(parts[0], 1), Ints{3});
  int device = -1;
  cudaGetDevice(&device);
  EXPECT_EQ(device, 1);
}

TEST_F(NcclCuda, UnusedBuffersAndEmptyCallsDoNotChooseTheMemory) {
  std::array data = {on_device(0, {1}), on_device(1, {2})};
  int* const all = on_device(0, {0, 0});
  int stale = 0;
  for (int* const unused : {static_cast<int*>(nullptr), &stale}) {
    world_.on_threads([&](int rank, ncclComm_t comm) {
      cudaStream_t stream = streams_[rank];
      int* const at_root = rank == 0 ? all : unused;
      EXPECT_OK(ncclAllReduce(at_root, at_root, 0, ncclInt, ncclSum, comm, stream));
      EXPECT_OK(ncclGather(data[rank], at_root, 1, ncclInt, 0, comm, stream));
      EXPECT_OK(ncclReduce(data[rank], at_root, 1, ncclInt, ncclSum, 0, comm, stream));
      EXPECT_OK(ncclBroadcast(at_root, data[rank], 1, ncclInt, 0, comm, stream));
      EXPECT_OK(ncclScatter(at_root, data[rank], 1, ncclInt, 0, comm, stream));
    });
  }
  EXPECT_EQ(read(data[0], 1), Ints{5});
  EXPECT_EQ(read(data[1], 1), Ints{2});
}

TEST_F(NcclCuda, TransfersOfAGroupMeetInOrder) {
  std::array sent = {on_device(0, Ints(kLongCount, 1)), on_device(1, Ints(kLongCount, 2))};
  std::array received = {on_device(0, Ints(kLongCount)), on_device(1, Ints(kLongCount))};
  std::array last = {on_device(0, {0}), on_device(1, {0})};
  EXPECT_OK(world_.in_group([&](int rank, ncclComm_t comm) {
    cudaStream_t stream = streams_[rank];
    EXPECT_OK(ncclSend(sent[rank], kLongCount, ncclInt, 1 - rank, comm, stream));
    EXPECT_OK(ncclSend(nullptr, 0, ncclInt, 1 - rank, comm, stream));
    EXPECT_OK(ncclSend(sent[rank], 1, ncclInt, 1 - rank, comm, stream));
    EXPECT_OK(ncclRecv(received[rank], kLongCount, ncclInt, 1 - rank, comm, stream));
    EXPECT_OK(ncclRecv(last[rank], 0, ncclInt, 1 - rank, comm, stream));
    EXPECT_OK(ncclRecv(last[rank], 1, ncclInt, 1 - rank, comm, stream));
  }));
  EXPECT_THAT(read(received[0], kLongCount), Each(2));
  EXPECT_EQ(read(last[1], 1), Ints{1});
}

TEST_F(NcclCuda, ARankSendsToItselfInAGroup) {
  int* const sent = on_device(0, Ints(kLongCount, 7));
  int* const received = on_device(0, Ints(kLongCount));
  EXPECT_OK(ncclGroupStart());
  EXPECT_OK(ncclSend(sent, kLongCount, ncclInt, 0, world_.comms[0], nullptr));
  EXPECT_OK(ncclRecv(received, kLongCount, ncclInt, 0, world_.comms[0], nullptr));
  EXPECT_OK(ncclGroupEnd());
  EXPECT_THAT(read(received, kLongCount), Each(7));
}

TEST_F(NcclCuda, PinnedMemoryMeetsDeviceMemoryWhateverDeviceIsCurrent) {
  std::array data = {write_late(0, pinned({0}), 1), on_device(1, {2})};
  EXPECT_OK(world_.in_group([&](int rank, ncclComm_t) { EXPECT_OK(sum(rank, data[rank])); }));
  EXPECT_EQ(*data[0], 3);
}

TEST_F(NcclCuda, PinnedMemoryIsReducedIntoOrdinaryMemory) {
  const std::array data = {pinned({1}), pinned({2})};
  std::array<int, kRanks> sums{};
  EXPECT_OK(world_.in_group([&](int rank, ncclComm_t comm) {
    EXPECT_OK(ncclReduce(data[rank], &sums[rank], 1, ncclInt, ncclSum, 0, comm, nullptr));
  }));
  EXPECT_EQ(sums[0], 3);
}

TEST_F(NcclCuda, ADeviceScalarIsReadInStreamOrder) {
  std::array scalars = {on_device(0, {0}), pinned({0})};
  std::array data = {on_device(0, {1}), on_device(1, {2})};
  std::array<ncclRedOp_t, kRanks> ops{};
  for (int rank = 0; rank < kRanks; ++rank) {
    EXPECT_OK(ncclRedOpCreatePreMulSum(&ops[rank], scalars[rank], ncclInt, ncclScalarDevice,
                                       world_.comms[rank]));
  }
  const auto scale = [&](int rank, ncclComm_t) { EXPECT_OK(sum(rank, data[rank], ops[rank])); };
  write_late(0, scalars[0], 10);
  write_late(1, scalars[1], 100);
  EXPECT_OK(world_.in_group(scale));
  EXPECT_EQ(read(data[0], 1), Ints{210});
  write_late(0, scalars[0], 1);
  write_late(1, scalars[1], 2);
  world_.on_threads(scale);
  EXPECT_EQ(read(data[1], 1), Ints{630});
}

TEST_F(NcclCuda, ACommunicatorThatDoesNotBlockLeavesTheCallInProgress) {
  const Setting blocking("NCCL_COMM_BLOCKING", "0");
  const World world(kRanks);
  std::array data = {write_late(0, on_device(0, {0}), 1), on_device(1, {2})};
  const auto start = [&](int rank) {
    return ncclAllReduce(data[rank], data[rank], 1, ncclInt, ncclSum, world.comms[rank],
                         streams_[rank]);
  };
  EXPECT_EQ(start(0), ncclInProgress);
  EXPECT_THAT(start(1), testing::AnyOf(ncclSuccess, ncclInProgress));
  for (ncclComm_t comm : world.comms) EXPECT_OK(await(comm));
  EXPECT_EQ(read(data[1], 1), Ints{3});
}

TEST_F(NcclCuda, ACaptureIsRefusedAndSurvives) {
  const World alone(1);
  ncclComm_t comm = alone.comms[0];
  int* const data = on_device(0, {1});
  ncclRedOp_t scaled = ncclSum;
  EXPECT_OK(ncclRedOpCreatePreMulSum(&scaled, data, ncclInt, ncclScalarDevice, comm));
  cudaStreamBeginCapture(streams_[0], cudaStreamCaptureModeGlobal);
  for (const ncclRedOp_t op : {ncclSum, scaled}) {
    EXPECT_FAILURE(ncclAllReduce(data, data, 1, ncclInt, op, comm, streams_[0]), ncclInvalidUsage,
                   "being captured");
  }
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(streams_[0], &graph), cudaSuccess);
  cudaGraphDestroy(graph);
  EXPECT_OK(ncclAllReduce(data, data, 1, ncclInt, ncclSum, comm, streams_[0]));
}

TEST_F(NcclCuda, OrdinaryMemoryWorksButDoesNotMixWithADevices) {
  EXPECT_EQ(world_.sum_places(), (Ints{1, 1}));
  int host = 0;
  std::array data = {&host, on_device(1, {2})};
  const World alone(1);
  EXPECT_FAILURE(ncclAllGather(data[0], data[1], 1, ncclInt, alone.comms[0], nullptr),
                 ncclInvalidArgument, "recvbuff is CUDA memory, but sendbuff is ordinary");
  EXPECT_FAILURE(world_.in_group([&](int rank, ncclComm_t) { EXPECT_OK(sum(rank, data[rank])); }),
                 ncclInvalidUsage, "cuda");
}

TEST_F(NcclCuda, CommunicatorsAndBuffersTakeTheCurrentDevice) {
  const auto allocates_on = [](int device) {
    void* memory = nullptr;
    EXPECT_OK(ncclMemAlloc(&memory, 64));
    cudaPointerAttributes facts{};
    cudaPointerGetAttributes(&facts, memory);
    EXPECT_EQ(facts.type, cudaMemoryTypeDevice);
    EXPECT_EQ(facts.device, device);
    EXPECT_OK(ncclMemFree(memory));
    cudaPointerGetAttributes(&facts, memory);
    EXPECT_EQ(facts.type, cudaMemoryTypeUnregistered);
  };
  int* const data = on_device(1, {0});
  allocates_on(1);
  std::thread(allocates_on, 0).join();
  EXPECT_OK(ncclMemFree(nullptr));

  World alone(1, nullptr);
  EXPECT_OK(ncclCommInitRank(alone.comms.data(), 1, make_id(), 0));
  EXPECT_EQ(ask(ncclCommCuDevice, alone.comms[0]), 1);
  void* handle = nullptr;
  EXPECT_OK(ncclCommRegister(alone.comms[0], data, sizeof *data, &handle));
}

// In a fresh process, which has neither the driver nor the module yet.
void meet_a_late_driver_without_the_module() {
  const Setting module("RANKFOLD_CUDA_MODULE", "/no/module");
  const World world(1);
  EXPECT_EQ(world.sum_places(), Ints{0});
  load_driver();
  void* pinned = nullptr;
  void* device = nullptr;
  cudaHostAlloc(&pinned, sizeof(int), cudaHostAllocPortable);
  cudaMalloc(&device, sizeof(int));
  EXPECT_OK(ncclBcast(pinned, 1, ncclInt, 0, world.comms[0], nullptr));
  EXPECT_FAILURE(ncclBcast(device, 1, ncclInt, 0, world.comms[0], nullptr), ncclInvalidUsage,
                 "there is no /no/module");
  std::_Exit(testing::Test::HasFailure() ? 1 : 0);
}

TEST(NcclCudaDeathTest, WithoutTheModuleOnlyDeviceMemoryIsRefused) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(meet_a_late_driver_without_the_module(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace rf::nccl_test
