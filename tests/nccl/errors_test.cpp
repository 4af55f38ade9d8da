// Bad input, failures, aborts and settings.
#include <dlfcn.h>

#include "../../frontends/nccl/interface_list.hpp"
#include "nccl/support.hpp"

namespace rf::nccl_test {
namespace {

TEST(NcclErrors, VersionAndStrings) {
  int version = 0;
  EXPECT_OK(pncclGetVersion(&version));
  EXPECT_EQ(version, NCCL_VERSION(2, 28, 3));
  EXPECT_STREQ(ncclGetErrorString(ncclSuccess), "no error");
  EXPECT_THAT(ncclGetErrorString(ncclInvalidUsage), testing::StartsWith("invalid usage"));
  EXPECT_STREQ(ncclGetErrorString(ncclNumResults), "unknown result code");
}

TEST(NcclErrors, ALaterFunctionNamesItself) {
  auto* const suspend =
      reinterpret_cast<ncclResult_t (*)()>(dlsym(RTLD_DEFAULT, "ncclCommSuspend"));
  ASSERT_NE(suspend, nullptr);
  EXPECT_FAILURE(suspend(), ncclInvalidUsage, "^ncclCommSuspend: .*2.28.3");
}

TEST(NcclErrors, BadArgumentsOnAllRanksLeaveTheCommunicatorUsable) {
  const World world(2);
  world.on_threads([](int /*rank*/, ncclComm_t comm) {
    Ints data = {1, 2, 3};
    int* const x = data.data();
    const auto bad = ncclInvalidArgument;
    EXPECT_FAILURE(ncclBcast(x, 1, ncclNumTypes, 0, comm, nullptr), bad, "^ncclBcast: datatype is");
    EXPECT_FAILURE(ncclBcast(x, 1, ncclInt, 2, comm, nullptr), bad, "root is 2; .* 0 to 1");
    EXPECT_FAILURE(ncclBcast(x, SIZE_MAX, ncclInt, 0, comm, nullptr), bad, "count is");
    EXPECT_FAILURE(ncclBcast(x, 1, ncclInt, 0, nullptr, nullptr), bad, "comm is NULL");
    EXPECT_FAILURE(ncclSend(x, 1, ncclInt, -1, comm, nullptr), bad, "peer is -1");
    EXPECT_FAILURE(ncclRecv(nullptr, 1, ncclInt, 0, comm, nullptr), bad, "recvbuff is NULL");
    EXPECT_FAILURE(ncclAllReduce(x, x + 1, 2, ncclInt, ncclSum, comm, nullptr), bad, "overlap");
    ncclComm_t child = comm;
    EXPECT_FAILURE(ncclCommSplit(comm, -2, 0, &child, nullptr), bad, "color is -2");
    EXPECT_EQ(child, nullptr);
    EXPECT_FAILURE(ncclGroupEnd(), ncclInvalidUsage, "no open group");
    EXPECT_EQ(data, (Ints{1, 2, 3}));
  });
  EXPECT_EQ(world.sum_places(), (Ints{1, 1}));
}

TEST(NcclErrors, AFailedCallDropsItsGroup) {
  const World world(2);
  World children(2, nullptr);
  Ints values = {5, 6};
  const auto body = [&](int rank, ncclComm_t comm) {
    EXPECT_OK(ncclBcast(&values[rank], 1, ncclInt, 0, comm, nullptr));
    EXPECT_OK(ncclCommSplit(comm, 0, 0, &children.comms[rank], nullptr));
    if (rank == 1) {
      EXPECT_EQ(ncclSend(values.data(), 1, ncclInt, 9, comm, nullptr), ncclInvalidArgument);
    }
  };
  EXPECT_FAILURE(world.in_group(body), ncclInvalidArgument, "^ncclGroupEnd: .*ncclSend.*peer is 9");
  EXPECT_EQ(values, (Ints{5, 6}));
  EXPECT_EQ(await(children.comms[0]), ncclInvalidArgument);
  EXPECT_EQ(world.sum_places(), (Ints{1, 1}));
}

TEST(NcclErrors, ACallThatOneRankDropsPairsWithNoOther) {
  for (const bool is_grouped : {false, true}) {
    World(2).on_threads([&](int rank, ncclComm_t comm) {
      int value = 1;
      const auto reduce = [&](int* send) {
        return ncclAllReduce(send, &value, 1, ncclInt, ncclSum, comm, nullptr);
      };
      if (rank == 0 && is_grouped) {
        EXPECT_OK(ncclGroupStart());
        EXPECT_OK(reduce(&value));
        EXPECT_EQ(ncclRecv(nullptr, 1, ncclInt, 1, comm, nullptr), ncclInvalidArgument);
        EXPECT_EQ(ncclGroupEnd(), ncclInvalidArgument);
      } else if (rank == 0) {
        EXPECT_EQ(reduce(nullptr), ncclInvalidArgument);
      }
      EXPECT_FAILURE(reduce(&value), ncclInvalidUsage, "call 1: .*rank 0");
    });
  }
}

TEST(NcclErrors, AMismatchIsNamedLoggedAndKept) {
  const Setting debug("NCCL_DEBUG", "warn");
  const World world(2);
  std::array<std::array<float, 6>, 2> data{};
  const auto body = [&](int rank, ncclComm_t comm) {
    float* const x = data[rank].data();
    EXPECT_OK(ncclAllReduce(x, x, 4 + 2 * rank, ncclFloat, ncclSum, comm, nullptr));
  };
  testing::internal::CaptureStderr();
  EXPECT_FAILURE(world.in_group(body), ncclInvalidUsage, "rank 0 .*count=4.*rank 1 .*count=6");
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::HasSubstr(" NCCL WARN ncclGroupEnd: call 1: "));
  std::jthread([] {
    EXPECT_THAT(ncclGetLastError(nullptr), testing::HasSubstr("count=6"));
  }).join();
  const Setting quiet("NCCL_DEBUG", "VERSION");
  testing::internal::CaptureStderr();
  EXPECT_FAILURE(await(world.comms[1]), ncclInvalidUsage, "^ncclCommGetAsyncError: .*count=6");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(NcclErrors, ALateRankIsNamedAtTheTimeout) {
  const Setting timeout("RANKFOLD_TIMEOUT", "0.05");
  ncclComm_t comm = nullptr;
  EXPECT_FAILURE(ncclCommInitRank(&comm, 2, make_id(), 0), ncclRemoteError, "timed out.*rank 1");
  EXPECT_EQ(comm, nullptr);
}

// The group is blocked on two communicators, so the first abort cannot wait for it.
TEST(NcclErrors, AbortEndsAGroupThatAnotherThreadIsBlockedIn) {
  World first(2);
  World second(2);
  const std::array doomed = {std::exchange(first.comms[0], nullptr),
                             std::exchange(second.comms[0], nullptr)};
  Ints values = {0, 0};
  const int hello = 1;
  std::jthread blocked([&] {
    EXPECT_OK(ncclGroupStart());
    EXPECT_OK(ncclSend(&hello, 1, ncclInt, 1, doomed[0], nullptr));
    for (const int i : {0, 1}) EXPECT_OK(ncclRecv(&values[i], 1, ncclInt, 1, doomed[i], nullptr));
    EXPECT_FAILURE(ncclGroupEnd(), ncclRemoteError, "abort");
  });
  int value = 0;
  EXPECT_OK(ncclRecv(&value, 1, ncclInt, 0, first.comms[1], nullptr));
  for (ncclComm_t comm : doomed) EXPECT_OK(ncclCommAbort(comm));
  blocked.join();
  EXPECT_FAILURE(ncclRecv(&value, 1, ncclInt, 0, first.comms[1], nullptr), ncclRemoteError,
                 "rank 0");
  EXPECT_FAILURE(ncclCommCount(doomed[0], &value), ncclInvalidArgument, "has been aborted");
}

TEST(NcclErrors, AbortMayRaceWithALoopOfCalls) {
  for (int round = 0; round < 10; ++round) {
    World world(2);
    std::atomic<int> calls = 0;
    const std::jthread watchdog([&, comm = world.comms[0]] {
      while (calls < 3 * round) std::this_thread::yield();
      EXPECT_OK(ncclCommAbort(comm));
    });
    world.on_threads([&](int rank, ncclComm_t comm) {
      int sum = 0;
      for (; ncclAllReduce(&rank, &sum, 1, ncclInt, ncclSum, comm, nullptr) == ncclSuccess;
           ++calls) {
        EXPECT_EQ(sum, 1);
      }
    });
    world.comms[0] = nullptr;
  }
}

TEST(NcclErrors, AnIdleRankThatAbortsHasStillDelivered) {
  World world(2);
  Ints values = {7, 0};
  EXPECT_OK(ncclBcast(values.data(), 1, ncclInt, 0, world.comms[0], nullptr));
  EXPECT_OK(ncclCommAbort(std::exchange(world.comms[0], nullptr)));
  EXPECT_OK(ncclBcast(&values[1], 1, ncclInt, 0, world.comms[1], nullptr));
  EXPECT_EQ(values[1], 7);
}

TEST(NcclErrors, InterfaceListsFollowNccl) {
  using nccl::admits_interface;
  EXPECT_TRUE(admits_interface("ib,eth", "eth1"));
  EXPECT_FALSE(admits_interface("ib,,eth,", "lo"));
  EXPECT_TRUE(admits_interface("=eth0,eth1", "eth1"));
  EXPECT_FALSE(admits_interface("=eth1", "eth10"));
  EXPECT_FALSE(admits_interface("^lo,docker", "docker0"));
  EXPECT_TRUE(admits_interface("^=docker", "docker0"));
  const Setting interface("NCCL_SOCKET_IFNAME", "=absent");
  ncclUniqueId id;
  EXPECT_FAILURE(ncclGetUniqueId(&id), ncclInvalidArgument, "NCCL_SOCKET_IFNAME.*=absent.* lo");
}

}  // namespace
}  // namespace rf::nccl_test
