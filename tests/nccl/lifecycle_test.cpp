// Making and ending communicators, with and without blocking.
#include "nccl/support.hpp"

namespace rf::nccl_test {
namespace {

void init_in_group(World& world) {
  const ncclUniqueId id = make_id();
  const auto size = static_cast<int>(world.comms.size());
  EXPECT_OK(ncclGroupStart());
  for (int rank = 0; rank < size; ++rank) {
    EXPECT_OK(ncclCommInitRank(&world.comms[rank], size, id, rank));
  }
  int count = 0;
  EXPECT_FAILURE(ncclCommCount(world.comms[0], &count), ncclInvalidUsage, "before the group");
  EXPECT_OK(ncclGroupEnd());
}

ncclResult_t init_without_blocking(World& world, const ncclUniqueId& id, int rank) {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  return ncclCommInitRankConfig(&world.comms[rank], static_cast<int>(world.comms.size()), id, rank,
                                &config);
}

void init_without_blocking(World& world) {
  const ncclUniqueId id = make_id();
  for (int rank = 0; rank < std::ssize(world.comms); ++rank) {
    EXPECT_EQ(init_without_blocking(world, id, rank), ncclInProgress);
  }
  for (ncclComm_t comm : world.comms) EXPECT_OK(await(comm));
}

ncclResult_t state_of(ncclComm_t comm) {
  ncclResult_t state = ncclInternalError;
  EXPECT_OK(ncclCommGetAsyncError(comm, &state));
  return state;
}

TEST(NcclLifecycle, InitAllLabelsRanksAndOneThreadCanEndThemInTurn) {
  World world(3, nullptr);
  const Ints devices = {4, 0, 4};
  EXPECT_OK(ncclCommInitAll(world.comms.data(), 3, devices.data()));
  EXPECT_EQ(world.sum_places(), (Ints{3, 3, 3}));
  for (int rank = 0; rank < 3; ++rank) {
    ncclComm_t comm = std::exchange(world.comms[rank], nullptr);
    EXPECT_EQ(ask(ncclCommCount, comm), 3);
    EXPECT_EQ(ask(ncclCommUserRank, comm), rank);
    EXPECT_EQ(ask(ncclCommCuDevice, comm), devices[rank]);
    EXPECT_OK(ncclCommFinalize(comm));
    EXPECT_OK(state_of(comm));
    EXPECT_OK(ncclCommDestroy(comm));
    EXPECT_FAILURE(ncclCommDestroy(comm), ncclInvalidArgument, "has been destroyed");
  }
}

TEST(NcclLifecycle, OneGroupHoldsCallsSplitsFinalizesAndDestroys) {
  World world(4, nullptr);
  World halves(4, nullptr);
  World most(4, nullptr);
  init_in_group(world);
  Ints values = {1, 2, 3, 4};
  EXPECT_OK(world.in_group([&](int rank, ncclComm_t comm) {
    EXPECT_OK(ncclAllReduce(&values[rank], &values[rank], 1, ncclInt, ncclProd, comm, nullptr));
    EXPECT_OK(ncclCommSplit(comm, rank % 2, -rank, &halves.comms[rank], nullptr));
    EXPECT_OK(
        ncclCommSplit(comm, rank == 1 ? NCCL_SPLIT_NOCOLOR : 7, 0, &most.comms[rank], nullptr));
    EXPECT_OK(ncclCommFinalize(comm));
    EXPECT_OK(ncclCommDestroy(std::exchange(world.comms[rank], nullptr)));
  }));
  EXPECT_EQ(values, Ints(4, 24));
  EXPECT_EQ(halves.sum_places(), (Ints{2, 4, 2, 4}));
  EXPECT_EQ(most.sum_places(), (Ints{5, -1, 5, 5}));
  EXPECT_EQ(ask(ncclCommUserRank, halves.comms[0]), 1);
  EXPECT_EQ(ask(ncclCommCuDevice, halves.comms[3]), 0);
}

TEST(NcclLifecycle, ConfigsOfOtherReleasesAreRead) {
  // As in 2.14. It is on the heap, so that a sanitizer sees a read beyond it.
  struct Oldest {
    size_t size = sizeof(Oldest);
    unsigned magic = 0xcafebeef;
    unsigned version = 21403;
    int blocking = 0;
  };
  struct Future {
    ncclConfig_t known = NCCL_CONFIG_INITIALIZER;
    std::array<int, 16> unknown = {1, 2, 3};
  } future;
  future.known.size = sizeof future;
  future.known.commName = "gradients";
  const auto oldest = std::make_unique<Oldest>();
  World world(2, nullptr);
  std::array ids = {make_id(), make_id()};
  EXPECT_EQ(ncclCommInitRankConfig(world.comms.data(), 2, ids[0], 0,
                                   reinterpret_cast<ncclConfig_t*>(oldest.get())),
            ncclInProgress);
  EXPECT_OK(ncclCommInitRankScalable(&world.comms[1], 2, 1, 2, ids.data(), &future.known));
  EXPECT_EQ(world.sum_places(), (Ints{1, 1}));
  EXPECT_FAILURE(ncclCommCount(world.comms[1], nullptr), ncclInvalidArgument,
                 "^ncclCommCount on gradients: count is NULL");
}

TEST(NcclLifecycle, BadCreationsAreRefused) {
  const auto bad = ncclInvalidArgument;
  ncclComm_t comm = nullptr;
  ncclConfig_t config{};
  EXPECT_FAILURE(ncclCommInitRankConfig(&comm, 1, make_id(), 0, &config), bad, "INITIALIZER");
  config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 2;
  EXPECT_FAILURE(ncclCommInitRankConfig(&comm, 1, make_id(), 0, &config), bad, "blocking is 2");
  EXPECT_FAILURE(ncclCommInitRank(&comm, 2, make_id(), 2), bad, "rank is 2");
  EXPECT_FAILURE(ncclCommInitRank(&comm, 2, ncclUniqueId{}, 0), bad, "id did not come from");
  EXPECT_FAILURE(ncclCommInitAll(&comm, 0, nullptr), bad, "nranks is 0");
  EXPECT_EQ(comm, nullptr);
  World world(2, nullptr);
  EXPECT_EQ(init_without_blocking(world, ncclUniqueId{}, 0), ncclInProgress);
  EXPECT_FAILURE(await(world.comms[0]), bad, "id did not come from");
}

void check_shrinks(const World& world) {
  // Twice from the same parent, once to a minority, and the parent still works.
  for (Ints exclude : {Ints{0}, Ints{3, 1, 0}}) {
    World rest(4, nullptr);
    EXPECT_OK(world.in_group([&](int rank, ncclComm_t comm) {
      if (std::ranges::count(exclude, rank) != 0) return;
      EXPECT_OK(ncclCommShrink(comm, exclude.data(), exclude.size(), &rest.comms[rank], nullptr,
                               NCCL_SHRINK_DEFAULT));
    }));
    EXPECT_EQ(rest.sum_places(), exclude.size() == 1 ? (Ints{-1, 6, 6, 6}) : (Ints{-1, -1, 2, -1}));
    EXPECT_EQ(ask(ncclCommUserRank, rest.comms[2]), exclude.size() == 1 ? 1 : 0);
    EXPECT_EQ(world.sum_places(), Ints(4, 6));
  }
}

TEST(NcclLifecycle, AShrinkLeavesItsParentWorking) { check_shrinks(World(4)); }

TEST(NcclLifecycle, AShrinkWorksOverTheChosenInterface) {
  const Setting interface("NCCL_SOCKET_IFNAME", "=lo");
  const Setting transport("RANKFOLD_TRANSPORT", "tcp");
  World world(4, nullptr);
  init_in_group(world);
  check_shrinks(world);
}

TEST(NcclLifecycle, AShrinkChecksItsList) {
  const World world(3);
  const auto shrink = [&](Ints exclude, int flags) {
    ncclComm_t child = nullptr;
    return ncclCommShrink(world.comms[0], exclude.data(), exclude.size(), &child, nullptr, flags);
  };
  EXPECT_FAILURE(shrink({0}, NCCL_SHRINK_ABORT), ncclInvalidArgument, "excluded must not");
  EXPECT_FAILURE(shrink({3}, NCCL_SHRINK_ABORT), ncclInvalidArgument, "exclude is 3");
  EXPECT_FAILURE(shrink({1, 1}, NCCL_SHRINK_ABORT), ncclInvalidArgument, "twice");
  EXPECT_FAILURE(shrink({1}, 2), ncclInvalidArgument, "flags is 2");
  EXPECT_EQ(world.sum_places(), (Ints{3, 3, 3}));
}

TEST(NcclLifecycle, AShrinkFailsIfAnotherRankIsMissing) {
  World world(3);
  EXPECT_OK(ncclCommDestroy(std::exchange(world.comms[1], nullptr)));
  int exclude = 2;
  ncclComm_t child = nullptr;
  EXPECT_FAILURE(ncclCommShrink(world.comms[0], &exclude, 1, &child, nullptr, NCCL_SHRINK_ABORT),
                 ncclRemoteError, "only 1 of the 2 ranks");
  EXPECT_EQ(child, nullptr);
}

TEST(NcclWithoutBlocking, OneThreadNeedsNoGroups) {
  World world(2, nullptr);
  World children(2, nullptr);
  const ncclUniqueId id = make_id();
  EXPECT_EQ(init_without_blocking(world, id, 0), ncclInProgress);
  EXPECT_EQ(state_of(world.comms[0]), ncclInProgress);
  EXPECT_EQ(init_without_blocking(world, id, 1), ncclInProgress);
  const auto finish = [](ncclResult_t result, const World& all) {
    EXPECT_THAT(result, testing::AnyOf(ncclSuccess, ncclInProgress));
    for (ncclComm_t comm : all.comms) EXPECT_OK(await(comm));
  };
  finish(ncclSuccess, world);

  Ints values = {1, 2};
  const auto reduce = [&](int rank, const World& all) {
    return ncclAllReduce(&values[rank], &values[rank], 1, ncclInt, ncclSum, all.comms[rank],
                         nullptr);
  };
  EXPECT_EQ(reduce(0, world), ncclInProgress);
  EXPECT_EQ(state_of(world.comms[0]), ncclInProgress);
  finish(reduce(1, world), world);
  EXPECT_EQ(values, (Ints{3, 3}));

  for (const int rank : {0, 1}) {
    EXPECT_EQ(ncclCommSplit(world.comms[rank], 0, 0, &children.comms[rank], nullptr),
              ncclInProgress);
  }
  // A call on a communicator that is in progress waits for it, and children inherit the mode.
  EXPECT_EQ(reduce(0, children), ncclInProgress);
  finish(reduce(1, children), children);
  EXPECT_EQ(values, (Ints{6, 6}));
  finish(world.in_group([](int, ncclComm_t comm) { EXPECT_OK(ncclCommFinalize(comm)); }), world);
}

TEST(NcclWithoutBlocking, TheEnvironmentOverridesTheConfig) {
  const Setting blocking("NCCL_COMM_BLOCKING", "0");
  const World world(2);
  Ints values = {1, 2};
  EXPECT_EQ(ncclAllReduce(&values[0], &values[0], 1, ncclInt, ncclSum, world.comms[0], nullptr),
            ncclInProgress);
  (void)ncclAllReduce(&values[1], &values[1], 1, ncclInt, ncclMax, world.comms[1], nullptr);
  for (ncclComm_t comm : world.comms) EXPECT_FAILURE(await(comm), ncclInvalidUsage, "sum.*maxnum");
}

TEST(NcclWithoutBlocking, AbortEndsACreationASplitAndACall) {
  World lonely(2, nullptr);
  EXPECT_EQ(init_without_blocking(lonely, make_id(), 0), ncclInProgress);
  EXPECT_OK(ncclCommAbort(std::exchange(lonely.comms[0], nullptr)));

  for (const bool splits : {false, true}) {
    World world(2, nullptr);
    World children(1, nullptr);
    init_without_blocking(world);
    ncclComm_t comm = std::exchange(world.comms[0], nullptr);
    int value = 0;
    EXPECT_EQ(splits ? ncclCommSplit(comm, 0, 0, children.comms.data(), nullptr)
                     : ncclRecv(&value, 1, ncclInt, 1, comm, nullptr),
              ncclInProgress);
    EXPECT_OK(ncclCommAbort(comm));
    (void)ncclRecv(&value, 1, ncclInt, 0, world.comms[1], nullptr);
    EXPECT_FAILURE(await(splits ? children.comms[0] : world.comms[1]), ncclRemoteError, "rank 0");
  }
}

TEST(NcclWithoutBlocking, AnAbortingShrinkEndsCallsThatWaitForAHungRank) {
  World world(3, nullptr);
  World rest(3, nullptr);
  init_without_blocking(world);
  Ints values(3);
  int hung = 1;
  EXPECT_EQ(ncclRecv(&values[0], 1, ncclInt, hung, world.comms[0], nullptr), ncclInProgress);
  EXPECT_EQ(ncclRecv(&values[2], 1, ncclInt, hung, world.comms[2], nullptr), ncclInProgress);
  for (const int rank : {0, 2}) {
    EXPECT_EQ(
        ncclCommShrink(world.comms[rank], &hung, 1, &rest.comms[rank], nullptr, NCCL_SHRINK_ABORT),
        ncclInProgress);
  }
  EXPECT_EQ(rest.sum_places(), (Ints{2, -1, 2}));
}

TEST(NcclWithoutBlocking, AnAbortingShrinkDoesNotWaitForTheRestOfAGroup) {
  World world(2, nullptr);
  World other(2, nullptr);
  World rest(1, nullptr);
  init_without_blocking(world);
  init_without_blocking(other);
  Ints values = {0, 0, 7};
  int hung = 1;
  EXPECT_OK(ncclGroupStart());
  EXPECT_OK(ncclRecv(&values[0], 1, ncclInt, hung, world.comms[0], nullptr));
  EXPECT_OK(ncclRecv(&values[1], 1, ncclInt, 1, other.comms[0], nullptr));
  EXPECT_EQ(ncclGroupEnd(), ncclInProgress);
  EXPECT_EQ(ncclCommShrink(world.comms[0], &hung, 1, rest.comms.data(), nullptr, NCCL_SHRINK_ABORT),
            ncclInProgress);
  EXPECT_OK(await(rest.comms[0]));
  (void)ncclSend(&values[2], 1, ncclInt, 0, other.comms[1], nullptr);
  for (ncclComm_t comm : other.comms) EXPECT_OK(await(comm));
  EXPECT_EQ(values[1], 7);
}

TEST(NcclWithoutBlocking, AGroupThatDestroysLeavesNothingInProgress) {
  World world(2, nullptr);
  init_without_blocking(world);
  EXPECT_OK(world.in_group([&](int rank, ncclComm_t comm) {
    EXPECT_OK(ncclCommFinalize(comm));
    EXPECT_OK(ncclCommDestroy(std::exchange(world.comms[rank], nullptr)));
  }));
}

TEST(NcclWithoutBlocking, AShrinkRecoversIfTheParentEndsWhileItsMembersMeet) {
  World world(4, nullptr);
  World rest(4, nullptr);
  init_without_blocking(world);
  int exclude = 3;
  for (const int rank : {0, 1, 2}) {
    // The pause only makes it likely that the others already have their id.
    if (rank == 2) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    EXPECT_EQ(ncclCommShrink(world.comms[rank], &exclude, 1, &rest.comms[rank], nullptr,
                             rank == 2 ? NCCL_SHRINK_ABORT : NCCL_SHRINK_DEFAULT),
              ncclInProgress);
  }
  EXPECT_EQ(rest.sum_places(), (Ints{3, 3, 3, -1}));
}

}  // namespace
}  // namespace rf::nccl_test
