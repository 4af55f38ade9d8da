// The C++ header: that it hands the C ABI the right arguments, and what it adds to it.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <barrier>
#include <future>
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
using Sizes = std::vector<size_t>;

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
static_assert(std::is_nothrow_move_assignable_v<Request> && !std::is_copy_constructible_v<Request>);
static_assert(kDtypeOf<ValueIndex<int16_t>> == Dtype::kI16I32);
static_assert(Element<ValueIndex<float, int64_t>> && !Element<ValueIndex<char>>);
static_assert(std::convertible_to<Op, Reducer<int>> &&
              !std::convertible_to<Op, Reducer<WrongHalf>>);
static_assert(ResultsFor<std::span<WrongHalf>, std::vector<WrongHalf>>);
static_assert(!ResultsFor<std::span<WrongHalf>, Ints> && !Operands<std::vector<std::string>>);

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

void expect_refused(const std::function<void()>& call, const std::string& message) {
  const Error error = error_from(call);
  EXPECT_EQ(error.status(), Status::kInvalidArgument);
  EXPECT_THAT(error.what(), HasSubstr(message));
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
    comm.scan(send, two, Op::kSum);
    EXPECT_EQ(two, rank == 1 ? (Ints{12, 14}) : (Ints{1, 2}));
    comm.exclusive_scan(send, std::span(two).first(rank == 1 ? 2 : 0), Op::kSum);
    EXPECT_EQ(two, (Ints{1, 2}));
    four.assign(rank == 1 ? 4 : 0, 0);
    comm.gather(send, four, 1);
    comm.scatter(four, two, 1);
    EXPECT_EQ(four, rank == 1 ? (Ints{1, 2, 11, 12}) : Ints());
    EXPECT_EQ(two, (Ints{send[0], send[1]}));
    comm.permute(send, two, std::array{RankPair{1, 0}});
    EXPECT_EQ(two, rank == 0 ? (Ints{11, 12}) : (Ints{0, 0}));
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
    comm.scan(data = start, Op::kSum);
    EXPECT_EQ(data, rank == 1 ? (Ints{12, 14}) : start);
    comm.exclusive_scan(data = start, Op::kSum);
    EXPECT_EQ(data, (Ints{1, 2}));
    comm.gather(data = rank == 1 ? start : Ints{7}, 1);
    EXPECT_EQ(data, rank == 1 ? (Ints{7, 12}) : Ints{7});
    EXPECT_EQ(comm.scatter(data = rank == 1 ? start : Ints{7}, 1)[0], 11 + rank);
    comm.permute(data = start, std::array{RankPair{1, 0}, RankPair{0, 1}});
    EXPECT_EQ(data, (Ints{11 - 10 * rank, 12 - 10 * rank}));
    comm.all_reduce(std::span<int>(), Op::kSum);
  });
}

TEST(CppApi, BlocksHaveTheirOwnCountsAndOffsets) {
  on_ranks(2, [](Communicator& comm) {
    const int rank = comm.rank();
    const Sizes counts = {1, 2};
    const Sizes offsets = {3, 0};
    const Ints mine = rank == 0 ? Ints{1} : Ints{11, 12};
    Ints all(4);
    Ints own(mine.size());

    comm.all_gather_v(mine, all, counts);
    EXPECT_EQ(all, (Ints{1, 11, 12, 0}));
    comm.reduce_scatter_v(all, own, counts, Op::kSum);
    EXPECT_EQ(own, rank == 0 ? Ints{2} : (Ints{22, 24}));
    const Blocks at_root = rank == 1 ? Blocks(counts, offsets) : Blocks();
    comm.gather_v(mine, all = Ints(4), at_root, 1);
    EXPECT_EQ(all, rank == 1 ? (Ints{11, 12, 0, 1}) : Ints(4));
    comm.scatter_v(all, at_root, own, 1);
    EXPECT_EQ(own, mine);
    const Sizes repeated(2, mine.size());
    const Sizes zeros(2);
    comm.all_to_all_v(mine, {repeated, zeros}, all = Ints(4), {counts, offsets});
    EXPECT_EQ(all, (Ints{11, 12, 0, 1}));

    const Ints start = {10 * rank + 1, 10 * rank + 2, 10 * rank + 3, 10 * rank + 4};
    comm.all_gather_v(all = start, {counts, offsets});
    EXPECT_EQ(all, (Ints{11, 12, start[2], 4}));
    EXPECT_EQ(comm.reduce_scatter_v(all = start, counts, Op::kSum)[0], 12 + 2 * rank);
    comm.gather_v(all = rank == 1 ? start : mine, at_root, 1);
    EXPECT_EQ(all, rank == 1 ? (Ints{11, 12, 13, 1}) : mine);
    EXPECT_EQ(comm.scatter_v(all = rank == 1 ? start : mine, at_root, 1)[0], rank == 1 ? 11 : 14);
    comm.all_to_all_v(all = start, rank == 0 ? Sizes{1, 3} : Sizes{3, 1});
    EXPECT_EQ(all, rank == 0 ? (Ints{1, 11, 12, 13}) : (Ints{2, 3, 4, 14}));
  });
}

TEST(CppApi, BlocksHaveTheirOwnTypes) {
  on_ranks(2, [](Communicator& comm) {
    const int rank = comm.rank();
    const Ints send = {10 * rank + 1, 10 * rank + 2};
    Ints recv(2);
    const auto bytes = std::as_writable_bytes(std::span(recv));
    // A rank keeps an i32, and trades two i16.
    const Sizes counts = rank == 0 ? Sizes{1, 2} : Sizes{2, 1};
    const auto dtypes =
        rank == 0 ? std::array{Dtype::kI32, Dtype::kI16} : std::array{Dtype::kI16, Dtype::kI32};
    const Sizes backwards = {4, 0};
    comm.all_to_all_w(std::as_bytes(std::span(send)), {counts, {}, dtypes}, bytes,
                      {counts, backwards, dtypes});
    EXPECT_EQ(recv, (Ints{11 + rank, 1 + rank}));
    comm.all_to_all_w(bytes, {counts, backwards, dtypes});
    EXPECT_EQ(recv, rank == 0 ? (Ints{2, 1}) : (Ints{12, 11}));

    expect_refused([&] { comm.all_to_all_w(bytes.first(7), {counts, {}, dtypes}); },
                   "all_to_all_w: send has 7 bytes, too few for the block of rank 1");
    expect_refused([&] { comm.all_to_all_w(bytes, {counts, {}, {}}); }, "send has 0 dtypes");
    comm.barrier();
  });
}

struct Affine {
  double slope;
  double intercept;
  bool operator==(const Affine&) const = default;
};

Affine then(const Affine& first, const Affine& second) {
  return {second.slope * first.slope, second.slope * first.intercept + second.intercept};
}

TEST(CppApi, FunctionsAndPairsReduce) {
  on_ranks(3, [](Communicator& comm) {
    const int rank = comm.rank();
    std::array maps = {Affine{2, 1.0 + rank}, Affine{1, 0}};
    comm.scan(maps, then);
    EXPECT_EQ(maps[0], (std::array<Affine, 3>{{{2, 1}, {4, 4}, {8, 11}}}[rank]));
    EXPECT_EQ(maps[1], (Affine{1, 0}));

    Ints data;
    comm.all_reduce(data = {rank + 1}, [](int left, int right) { return 10 * left + right; });
    EXPECT_EQ(data, Ints{123});
    const auto append = [base = comm.size() + 2](int left, int right) {
      return base * left + right;
    };
    comm.all_reduce(data = {rank + 1}, append);
    EXPECT_EQ(data, Ints{38});

    std::array pairs = {ValueIndex<double>{rank == 0 ? 1.0 : 2.0, 7 - rank}};
    comm.all_reduce(pairs, Op::kMaxLoc);
    EXPECT_EQ(pairs[0], (ValueIndex<double>{2, 5}));
  });
}

TEST(CppApi, SplitAndDupMakeCommunicators) {
  on_ranks(3, [](Communicator& comm) {
    Communicator pair = comm.split(comm.rank() == 1 ? -1 : 4, -comm.rank());
    ASSERT_EQ(static_cast<bool>(pair), comm.rank() != 1);
    if (!pair) return;
    Ints old_ranks(2, comm.rank());
    pair.dup({.relaxed = true}).all_gather(old_ranks);
    EXPECT_EQ(old_ranks, (Ints{2, 0}));
  });
}

TEST(CppApi, TagsPairRequestsInAnyOrder) {
  on_ranks(2, [](Communicator& comm) {
    const int peer = 1 - comm.rank();
    const std::array sent = {Ints{comm.rank()}, Ints{comm.rank() + 10}};
    std::array received = {Ints{-1}, Ints{-1}};
    {
      std::vector<Request> requests(4);
      for (const int tag : {0, 1})
        comm.send(sent[tag], peer, {.tag = tag, .request = &requests[tag]});
      for (const int tag : {1, 0}) {
        comm.recv(received[tag], peer, {.tag = tag, .request = &requests[2 + tag]});
      }
      // Destroying them waits.
    }
    EXPECT_EQ(received, (std::array{Ints{peer}, Ints{peer + 10}}));
    comm.send_recv(sent[1], comm.rank() == 0 ? 1 : kNoRank, received[0],
                   comm.rank() == 1 ? 0 : kNoRank);
    EXPECT_EQ(received[0], Ints{comm.rank() == 1 ? 10 : 1});
  });
}

TEST(CppApi, ARequestEndsWhenItsPeersArriveAndNamesThoseAtFault) {
  std::barrier tested(2);
  on_ranks(2, [&](Communicator& comm) {
    Ints data = {1};
    Request request;
    EXPECT_TRUE(request.test());
    if (comm.rank() == 1) tested.arrive_and_wait();
    comm.all_reduce(data, Op::kSum, {.request = &request});
    if (comm.rank() == 0) {
      EXPECT_FALSE(request.test());
      tested.arrive_and_wait();
    }
    Request moved = std::move(request);
    moved.wait();
    EXPECT_TRUE(moved.test());
    EXPECT_EQ(data, Ints{2});

    // A peer that has already seen the mismatch could otherwise fail the call itself.
    tested.arrive_and_wait();
    std::optional<Error> reported;
    const auto report = [&](const std::optional<Error>& error) { reported = error; };
    if (comm.rank() == 1) tested.arrive_and_wait();
    if (comm.rank() == 1) {
      EXPECT_EQ(error_from([&] { comm.all_reduce(data, Op::kMax); }).status(), Status::kMismatch);
      return;
    }
    comm.all_reduce(data, Op::kMin, {.request = &moved, .on_complete = report});
    tested.arrive_and_wait();
    EXPECT_EQ(error_from([&] { moved.wait(); }).ranks(), (Ints{0, 1}));
    ASSERT_TRUE(reported);
    EXPECT_EQ(reported->status(), Status::kMismatch);
    EXPECT_EQ(reported->ranks(), (Ints{0, 1}));
    EXPECT_THAT(reported->what(), HasSubstr("max"));
  });
}

TEST(CppApi, ACallbackLivesAsLongAsItCanRun) {
  on_ranks(2, [](Communicator& comm) {
    // The last owner of a token reports that all copies of a callback are gone.
    std::promise<void> freed;
    std::shared_ptr<void> token(&freed, [](std::promise<void>* done) { done->set_value(); });
    const std::future<void> all_freed = freed.get_future();
    std::atomic<int> runs = 0;
    OnComplete count = [&runs, token = std::move(token)](const std::optional<Error>& error) {
      runs += error ? 100 : 1;
    };
    Ints data = {1};
    Request request;

    expect_refused([&] { comm.broadcast(data, 2, {.on_complete = count}); }, "root");
    expect_refused([&] { comm.all_gather(data, {.request = &request, .on_complete = count}); },
                   "an equal block");
    EXPECT_FALSE(request);
    comm.barrier({.on_complete = count});
    comm.all_reduce(data, Op::kSum,
                    {.request = &request, .on_complete = count, .persistent = true});
    count = nullptr;
    for (int run = 0; run < 2; ++run) {
      request.start();
      request.wait();
    }
    request.start();
    request.detach();
    expect_refused([&] { request.start(); }, "request");

    ASSERT_EQ(all_freed.wait_for(30s), std::future_status::ready);
    EXPECT_EQ(runs, 4);
    EXPECT_EQ(data, Ints{8});
  });
}

TEST(CppApi, OneThreadDrivesSeveralRanksThroughGroups) {
  const UniqueId id = make_unique_id();
  std::vector<Communicator> comms;
  {
    const Group group;
    for (const int rank : {0, 1}) comms.emplace_back(id, rank, 2, CommOptions{.timeout = 30s});
    // Gone before the library writes to it.
    EXPECT_FALSE(Communicator(make_unique_id(), 0, 1));
  }
  std::array data = {Ints{1}, Ints{2}};
  const auto sum = [&] {
    const Group inner;
    for (Communicator& comm : comms) comm.all_reduce(data.at(comm.rank()), Op::kSum);
  };

  Request request;
  Group group;
  sum();
  EXPECT_EQ(data[0], Ints{1});
  group.end({.request = &request, .persistent = true});
  expect_refused([&] { group.end(); }, "already ended");
  for (const int expected : {3, 6}) {
    request.start();
    request.wait();
    EXPECT_EQ(data, (std::array{Ints{expected}, Ints{expected}}));
  }

  const Error first = error_from([&] {
    const Group interrupted;
    sum();
    throw Error(Status::kInternal, "the caller's own");
  });
  EXPECT_EQ(first.status(), Status::kInternal);
  EXPECT_EQ(data[1], Ints{12});

  const Error mismatch = error_from([&] {
    const Group unequal;
    comms[0].all_reduce(data[0], Op::kMin);
    comms[1].all_reduce(data[1], Op::kMax);
  });
  EXPECT_EQ(mismatch.status(), Status::kMismatch);
}

TEST(CppApi, ASharedVectorServesCallsAndGrows) {
  on_ranks(2, [](Communicator& comm) {
    SharedVector<int> data(1000, comm.rank() + 1);
    data.resize(100'000, 5);
    comm.all_reduce(data, Op::kSum);
    EXPECT_EQ(std::ranges::count(data, 3), 1000);
    EXPECT_EQ(std::ranges::count(data, 10), 99'000);
  });
  EXPECT_THROW((void)SharedAllocator<int>().allocate(SIZE_MAX / 2), std::bad_array_new_length);
  EXPECT_THROW((void)SharedAllocator<char>().allocate(SIZE_MAX / 2), Error);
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
    expect_refused([&] { comm.all_reduce(two, three, Op::kSum); },
                   "all_reduce: recv has 3 elements, but must have 2 since send has 2");
    expect_refused([&] { comm.all_gather(two, six); }, "recv has 6 elements, but must have 4");
    expect_refused([&] { comm.all_gather(three); }, "an equal block for each of 2 ranks");
    expect_refused([&] { comm.all_to_all(three); }, "an equal block for each of 2 ranks");
    expect_refused([&] { comm.reduce_scatter(two, three, Op::kSum); }, "must have 1");
    expect_refused([&] { comm.reduce(two, three, Op::kSum, comm.rank()); }, "must have 2");
    expect_refused([&] { comm.broadcast(two, three, comm.rank()); }, "must have 2");
    expect_refused([&] { comm.gather(two, three, comm.rank()); }, "gather: recv has 3");
    expect_refused([&] { comm.scatter(six, six, comm.rank()); }, "must have 3");
    expect_refused([&] { comm.scan(two, three, Op::kSum); }, "scan: recv has 3");
    expect_refused([&] { comm.permute(two, three, {}); }, "permute: recv has 3");
    const Sizes counts = {2, 2};
    expect_refused([&] { comm.all_gather_v(two, three, counts); },
                   "all_gather_v: recv has 3 elements, too few for the block of rank 1, with "
                   "count 2 at offset 2");
    expect_refused([&] { comm.all_gather_v(three, Sizes{1}); },
                   "recv has 1 counts, but must have one for each of 2 ranks");
    expect_refused([&] { comm.gather_v(two, six, {counts, Sizes{0}}, comm.rank()); }, "1 offsets");
    expect_refused([&] { comm.scatter_v(six, {counts, Sizes{0, SIZE_MAX}}, comm.rank()); },
                   "send has 6 elements, too few for the block of rank 1");
    expect_refused([&] { comm.all_to_all_v(six, counts, three, counts); }, "recv has 3 elements");
    expect_refused([&] { comm.reduce_scatter_v(six, three, counts, Op::kSum); },
                   "recv has 3 elements, but this rank's count is 2");
    expect_refused([&] { comm.reduce_scatter_v(six, {}, Op::kSum); }, "send has 0 counts");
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

TEST(CppApi, TheWaitCallbackSurvivesDupAndShrinkAndAThrowAborts) {
  thread_local bool interrupted = false;
  const auto on_wait = [] { return interrupted ? throw std::runtime_error("stop") : false; };
  std::barrier done(2);
  on_ranks(2,
           [&](Communicator& comm) {
             comm = comm.dup().shrink();
             if (comm.rank() == 0) {
               interrupted = true;
               EXPECT_EQ(error_from([&] { comm.barrier(); }).status(), Status::kAborted);
             }
             done.arrive_and_wait();
           },
           {.timeout = 30s, .on_wait = on_wait});
}

TEST(CppApi, ShardedTableGathersScattersAndNamesTheRankAtFault) {
  on_ranks(2, [](Communicator& comm) {
    ShardedTable table(comm, 2, {.sharding = Sharding::kCyclic});
    EXPECT_EQ(table.rows(), 4);
    EXPECT_EQ(table.locate(2), (ShardedTable::Location{0, 1}));
    Ints shard = {10 * comm.rank(), 10 * (comm.rank() + 2)};
    table.scatter_rows(shard, Ints{3, 0}, Ints{1, 2}, Reduction::kAdd);
    Ints out(3);
    table.gather(shard, Ints{0, 1, -1}, out, {.negative_indices = true});
    EXPECT_EQ(out, (Ints{4, 10, 32}));
    const Error error = error_from([&] { table.gather(shard, Ints(3, 4 * comm.rank()), out); });
    EXPECT_EQ(error.status(), Status::kOutOfRange);
    EXPECT_EQ(error.ranks(), Ints{1});
  });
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
  EXPECT_THAT(error_from([] { (void)Communicator::from_env({.tuning_file = "/no/file"}); }).what(),
              HasSubstr("/no/file"));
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
