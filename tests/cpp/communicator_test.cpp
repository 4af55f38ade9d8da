// The C++ header: that it hands the C ABI the right arguments, and what it adds to it.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <barrier>
#include <list>
#include <rankfold/rankfold.hpp>
#include <thread>

namespace {

struct UserHalf {
  uint16_t storage;
};
struct WrongHalf {
  uint32_t storage;
};

}  // namespace

template <>
struct rankfold::DtypeOf<UserHalf> : DtypeIs<Dtype::kF16> {};
template <>
struct rankfold::DtypeOf<WrongHalf> : DtypeIs<Dtype::kF16> {};

namespace rankfold {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using Ints = std::vector<int>;

static_assert(kDtypeOf<int64_t> == Dtype::kI64 && kDtypeOf<long long> == Dtype::kI64);
static_assert(kDtypeOf<uint8_t> == Dtype::kU8 && kDtypeOf<char> == Dtype::kByte);
static_assert(Element<UserHalf> && !Element<WrongHalf> && !Element<long double>);
static_assert(Input<std::span<const int>> && !Input<std::list<int>> && !Input<std::vector<bool>>);
static_assert(Output<Ints&> && Output<std::span<int>> && Output<const std::span<int>&>);
static_assert(!Output<Ints> && !Output<const Ints&> && !Output<std::span<const int>>);
static_assert(OutputFor<std::span<UserHalf>, std::vector<Float16>>);
static_assert(!OutputFor<std::span<float>, Ints>);
static_assert(std::is_nothrow_move_assignable_v<Communicator>);
static_assert(!std::is_copy_constructible_v<Communicator>);

// Runs body on one thread for each rank.
void on_ranks(int size, const std::function<void(Communicator&)>& body,
              const CommOptions& options = {.timeout = 30s}) {
  const UniqueId id = make_unique_id();
  std::vector<std::jthread> threads;
  threads.reserve(size);
  for (int rank = 0; rank < size; ++rank) {
    threads.emplace_back([&, rank] {
      try {
        Communicator comm(id, rank, size, options);
        body(comm);
      } catch (const Error& error) {
        ADD_FAILURE() << "rank " << rank << ": " << error.what();
      }
    });
  }
}

Error error_from(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error;
  }
  return {Status::kOk, "nothing was thrown"};
}

TEST(CppApi, EachCollectiveWorksOutOfPlace) {
  on_ranks(2, [](Communicator& comm) {
    const int rank = comm.rank();
    const std::array send = {10 * rank + 1, 10 * rank + 2};
    Ints one(1);
    Ints two(2);
    Ints four(4);

    comm.all_reduce(send, two, Op::kSum);
    EXPECT_EQ(two, (Ints{12, 14}));
    comm.reduce_scatter(send, one, Op::kMax);
    EXPECT_EQ(one, (Ints{11 + rank}));
    comm.all_gather(send, four);
    EXPECT_EQ(four, (Ints{1, 2, 11, 12}));
    comm.all_to_all(send, two);
    EXPECT_EQ(two, (Ints{1 + rank, 11 + rank}));
    comm.broadcast(std::span(send).first(rank == 1 ? 2 : 0), two, 1);
    EXPECT_EQ(two, (Ints{11, 12}));
    comm.reduce(send, std::span(two).first(rank == 1 ? 2 : 0), Op::kProd, 1);
    EXPECT_EQ(two, rank == 1 ? (Ints{11, 24}) : (Ints{11, 12}));
    comm.barrier();
    comm.finalize();
  });
}

TEST(CppApi, EachCollectiveWorksInPlace) {
  on_ranks(2, [](Communicator& comm) {
    const int rank = comm.rank();
    const Ints start = {10 * rank + 1, 10 * rank + 2};
    Ints data;

    comm.all_reduce(data = start, Op::kSum);
    EXPECT_EQ(data, (Ints{12, 14}));
    const std::span<int> block = comm.reduce_scatter(data = start, Op::kSum);
    EXPECT_EQ(block.data(), &data[rank]);
    EXPECT_EQ(Ints(block.begin(), block.end()), (Ints{12 + 2 * rank}));
    comm.all_gather(data = start, {.timeout = kNoTimeout});
    EXPECT_EQ(data, (Ints{1, 12}));
    comm.all_to_all(data = start);
    EXPECT_EQ(data, (Ints{1 + rank, 11 + rank}));
    comm.broadcast(data = start, 1);
    EXPECT_EQ(data, (Ints{11, 12}));
    comm.reduce(data = start, Op::kSum, 0);
    EXPECT_EQ(data, rank == 0 ? (Ints{12, 14}) : start);
    comm.all_reduce(std::span<int>(), Op::kSum);
  });
}

TEST(CppApi, SendsReachTheirPeer) {
  on_ranks(2, [](Communicator& comm) {
    if (comm.rank() == 0) {
      comm.send(std::string_view("hello"), 1);
      return;
    }
    std::string text(5, ' ');
    comm.recv(text, 0);
    EXPECT_EQ(text, "hello");
  });
}

TEST(CppApi, NarrowFloatsAreReducedAsFloats) {
  on_ranks(2, [](Communicator& comm) {
    std::array<uint16_t, 1> raw = {0x3F80};  // 1 in bf16.
    comm.all_reduce(as<BFloat16>(raw), Op::kSum);
    EXPECT_EQ(raw[0], 0x4000);
    std::array<UserHalf, 1> half = {{{0x3C00}}};  // 1 in f16.
    comm.all_reduce(half, Op::kSum);
    EXPECT_EQ(half[0].storage, 0x4000);
  });
}

TEST(CppApi, EachRankScalesByItsOwnFactor) {
  on_ranks(2, [](Communicator& comm) {
    float value = 8;
    const Scale scale = comm.rank() == 0 ? Scale(0.25) : Scale(3);
    comm.all_reduce(std::span(&value, 1), Op::kPremulSum, {.scale = scale});
    EXPECT_EQ(value, 26);
  });
}

TEST(CppApi, WrongSizesOnAllRanksAreExplainedAndHarmless) {
  on_ranks(2, [](Communicator& comm) {
    const Ints two = {1, 2};
    Ints three(3);
    Ints six(6);
    const auto expect_refused = [](const std::function<void()>& call, const std::string& message) {
      const Error error = error_from(call);
      EXPECT_EQ(error.status(), Status::kInvalidArgument);
      EXPECT_THAT(error.what(), HasSubstr(message));
    };
    expect_refused([&] { comm.all_reduce(two, three, Op::kSum); },
                   "all_reduce: recv has 3 elements, but must have 2 since send has 2");
    expect_refused([&] { comm.all_gather(two, six); }, "recv has 6 elements, but must have 4");
    expect_refused([&] { comm.all_gather(three); }, "an equal block for each of 2 ranks");
    expect_refused([&] { comm.all_to_all(three); }, "an equal block for each of 2 ranks");
    expect_refused([&] { comm.reduce_scatter(two, three, Op::kSum); }, "must have 1");
    expect_refused([&] { comm.reduce(two, three, Op::kSum, comm.rank()); }, "must have 2");
    expect_refused([&] { comm.broadcast(two, three, comm.rank()); }, "must have 2");
    EXPECT_EQ(three, Ints(3));
    comm.barrier();
    EXPECT_FALSE(comm.error());
  });
}

TEST(CppApi, AWrongSizeOnOneRankStillTakesItsCallNumber) {
  on_ranks(2, [](Communicator& comm) {
    Ints data(2);
    if (comm.rank() == 1) {
      const Error refusal = error_from([&] { comm.all_reduce(Ints(3), data, Op::kSum); });
      EXPECT_EQ(refusal.status(), Status::kInvalidArgument);
    }
    // Rank 1's second call must not pair with rank 0's first.
    const Error error = error_from([&] { comm.all_reduce(data, Op::kSum); });
    EXPECT_EQ(error.status(), Status::kMismatch) << error.what();
    EXPECT_EQ(error.call(), 1);
  });
}

TEST(CppApi, AnErrorNamesTheLostRankAndShrinkRecovers) {
  on_ranks(3, [](Communicator& comm) {
    if (comm.rank() == 1) return;
    const Error error = error_from([&] { comm.barrier(); });
    EXPECT_EQ(error.status(), Status::kPeerLost);
    EXPECT_EQ(error.ranks(), Ints{1});
    EXPECT_EQ(comm.error().value().ranks(), Ints{1});

    Ints old_ranks(2, comm.rank());
    comm = comm.shrink();
    comm.all_gather(old_ranks);
    EXPECT_EQ(old_ranks, (Ints{0, 2}));
  });
}

TEST(CppApi, ShrinkLeavesOutTheListedRanks) {
  on_ranks(3, [](Communicator& comm) {
    const bool listed = comm.rank() == 0;
    const Error error = error_from([&] { comm = comm.shrink({.exclude = {0}}); });
    EXPECT_EQ(error.status(), listed ? Status::kExcluded : Status::kOk) << error.what();
    EXPECT_EQ(comm.size(), listed ? 3 : 2);
  });
}

TEST(CppApi, ACallsOwnTimeoutApplies) {
  std::barrier done(2);
  on_ranks(2,
           [&](Communicator& comm) {
             if (comm.rank() == 0) {
               const Error error = error_from([&] { comm.barrier({.timeout = 20ms}); });
               EXPECT_EQ(error.status(), Status::kTimeout);
               EXPECT_EQ(error.ranks(), Ints{1});
             }
             done.arrive_and_wait();
           },
           {.timeout = kNoTimeout});
}

TEST(CppApi, TheWaitCallbackSurvivesShrinkAndAThrowAborts) {
  thread_local bool interrupted = false;
  const auto on_wait = [] { return interrupted ? throw std::runtime_error("stop") : false; };
  std::barrier done(2);
  on_ranks(2,
           [&](Communicator& comm) {
             comm = comm.shrink();
             if (comm.rank() == 0) {
               interrupted = true;
               EXPECT_EQ(error_from([&] { comm.barrier(); }).status(), Status::kAborted);
             }
             done.arrive_and_wait();
           },
           {.timeout = 30s, .on_wait = on_wait});
}

TEST(CppApi, AbortFailsLaterCalls) {
  Communicator comm = Communicator::from_env();
  comm.abort();
  EXPECT_EQ(error_from([&] { comm.barrier(); }).status(), Status::kAborted);
}

TEST(CppApi, BadOptionsAreNamed) {
  EXPECT_THAT(error_from([] { (void)Communicator::from_env({.algorithm = "x"}); }).what(),
              HasSubstr("two_shot"));
  EXPECT_THAT(error_from([] { (void)Communicator::from_env({.protocol = "x"}); }).what(),
              HasSubstr("ll128"));
}

TEST(CppApi, AnEmptyCommunicatorRefusesCalls) {
  Communicator comm;
  Ints data(3);
  EXPECT_FALSE(comm);
  EXPECT_FALSE(comm.error());
  EXPECT_EQ(error_from([&] { comm.all_gather(data); }).status(), Status::kInvalidArgument);
}

}  // namespace
}  // namespace rankfold
