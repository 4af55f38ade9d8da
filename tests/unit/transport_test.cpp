// Drives all ends of the shared-memory transport from one thread, so that any order can be forced.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <random>
#include <set>

#include "comm/membership.hpp"
#include "os/huge_pages.hpp"
#include "transport/shm/carousel.hpp"
#include "transport/shm/layout.hpp"
#include "transport/shm/shm_transport.hpp"

namespace rf::transport {
namespace {

using Bytes = std::vector<std::byte>;

class Ends {
 public:
  Ends(int size, Protocol protocol)
      : mapping_(os::create_shared_memory(shm::shared_bytes(size)), shm::shared_bytes(size)),
        doorbells_(size),
        cpus_(size) {
    for (int rank = 0; rank < size; ++rank) {
      ends_.push_back(
          shm::make_transport(mapping_.data(), doorbells_, cpus_.data(), rank, protocol));
    }
  }

  void spread_over_cores() {
    for (uint32_t rank = 0; rank < cpus_.size(); ++rank) cpus_[rank] = rank + 1;
  }

  Transport& operator[](int rank) { return *ends_[rank]; }

  bool send(int sender, std::vector<int> peers, const Bytes& data, Lane lane = Lane::kCollective) {
    return (*this)[sender].try_send({lane, data.size(), data.size()}, peers, data.data()) ==
           kNoPeer;
  }

  // Returns where the message lay.
  const std::byte* receive(int receiver, int peer, const Bytes& expected,
                           Lane lane = Lane::kCollective) {
    const Message message{lane, expected.size(), expected.size()};
    const std::byte* data = (*this)[receiver].try_peek(message, peer).data;
    EXPECT_TRUE(data != nullptr && std::equal(expected.begin(), expected.end(), data));
    if (data != nullptr) (*this)[receiver].release(message, {&peer, 1});
    return data;
  }

  bool lend(int sender, std::vector<int> peers, const std::byte* data, size_t bytes,
            Use use = Use::kCopy) {
    return lend(sender, std::move(peers), {Lane::kCollective, bytes, bytes}, {{data, bytes}, use});
  }

  bool lend(int sender, std::vector<int> peers, const Message& message, const Loan& loan) {
    if (!(*this)[sender].can_lend(message, peers, loan)) return false;
    (*this)[sender].lend(message, peers, loan);
    return true;
  }

  bool is_repaid(int sender, int peer) {
    Transport& end = (*this)[sender];
    return end.count_unpaid(Lane::kCollective, peer, end.mark_loans(Lane::kCollective, peer)) == 0;
  }

  template <typename T>
  T& at(size_t offset) {
    return *reinterpret_cast<T*>(mapping_.data() + offset);
  }

 private:
  os::Mapping mapping_;
  std::vector<os::Doorbell> doorbells_;
  std::vector<std::atomic<uint32_t>> cpus_;
  std::vector<std::unique_ptr<Transport>> ends_;
};

Bytes make_bytes(size_t size, size_t seed) {
  Bytes bytes(size);
  for (size_t index = 0; index < size; ++index) bytes[index] = std::byte(seed + index * 7 % 251);
  return bytes;
}

class EveryProtocol : public testing::TestWithParam<Protocol> {};

TEST_P(EveryProtocol, DeliversRandomTrafficIntactAndInOrder) {
  constexpr int kSize = 4;
  Ends ends(kSize, GetParam());
  ends.spread_over_cores();
  const size_t largest = std::min<size_t>(ends[0].max_message_bytes(), 3000);
  std::map<std::tuple<int, int, Lane>, std::deque<Bytes>> in_flight;
  std::mt19937 random(testing::UnitTest::GetInstance()->random_seed());
  int refused = 0;
  for (int turn = 0; turn < 40000 && !HasFailure(); ++turn) {
    const int rank = static_cast<int>(random() % kSize);
    const int peer = (rank + 1 + static_cast<int>(random() % (kSize - 1))) % kSize;
    const Lane lane = random() % 4 == 0 ? Lane::kPointToPoint : Lane::kCollective;
    // Sending and receiving take turns at being the likelier, so queues fill and drain.
    if (random() % 10 < (turn / 4000 % 2 == 0 ? 7U : 2U)) {
      std::vector<int> peers = {peer};
      if (random() % 3 == 0) peers = {(rank + 1) % kSize, (rank + 2) % kSize, (rank + 3) % kSize};
      const size_t limit = random() % 100 == 0 ? ends[0].max_message_bytes() : largest;
      const Bytes data = make_bytes(random() % (random() % 2 == 0 ? 64 : limit), turn);
      if (ends.send(rank, peers, data, lane)) {
        for (const int receiver : peers) in_flight[{rank, receiver, lane}].push_back(data);
      } else {
        ++refused;
      }
    } else if (std::deque<Bytes>& queue = in_flight[{peer, rank, lane}]; !queue.empty()) {
      ends.receive(rank, peer, queue.front(), lane);
      queue.pop_front();
    } else {
      EXPECT_EQ(ends[rank].try_peek({lane, 8, 8}, peer).data, nullptr);
    }
  }
  EXPECT_GT(refused, 0);
}

TEST_P(EveryProtocol, KeepsItsPromiseOfRoomWhileSendsAreUnreceived) {
  constexpr int kSize = 5;
  Ends ends(kSize, GetParam());
  const Bytes data = make_bytes(ends[0].max_message_bytes(), 1);
  for (int peer = 1; peer < kSize; ++peer) {
    while (ends.send(0, {peer}, data, Lane::kPointToPoint))
      EXPECT_FALSE(ends[0].is_delivered_to(peer));
  }
  for (size_t message = 0; message < kMessagesInFlight; ++message) {
    for (int peer = 1; peer < kSize; ++peer) EXPECT_TRUE(ends.send(0, {peer}, data));
  }
}

TEST_P(EveryProtocol, UnreceivedSendsToOnePeerHoldUpNoneToAnother) {
  Ends ends(3, GetParam());
  const Bytes data = make_bytes(ends[0].max_message_bytes(), 1);
  while (ends.send(0, {1}, data, Lane::kPointToPoint)) EXPECT_FALSE(ends[0].is_delivered_to(1));
  for (int message = 0; message < 20; ++message) {
    ASSERT_TRUE(ends.send(0, {2}, data, Lane::kPointToPoint));
    ends.receive(2, 0, data, Lane::kPointToPoint);
  }
}

TEST_P(EveryProtocol, ShowsOnlyTheStampOfAMessageThatDoesNotMatch) {
  Ends ends(2, GetParam());
  ASSERT_TRUE(ends.send(0, {1}, make_bytes(4, 1), Lane::kPointToPoint));
  const Arrival arrival = ends[1].try_peek({Lane::kPointToPoint, 1024, 1024}, 0);
  EXPECT_EQ(arrival.data, nullptr);
  EXPECT_EQ(arrival.stamp, 4U);
  EXPECT_FALSE(ends[1].is_drained_from(0));
}

INSTANTIATE_TEST_SUITE_P(Transport, EveryProtocol,
                         testing::Values(Protocol::kAuto, Protocol::kLl, Protocol::kLl128,
                                         Protocol::kSimple),
                         [](const auto& test) { return kProtocolNames.at(test.index); });

TEST(Transport, AnswersInTheBlockThatItJustRead) {
  Ends ends(2, Protocol::kSimple);
  const Bytes data = make_bytes(4096, 1);
  ASSERT_TRUE(ends.send(0, {1}, data));
  const std::byte* block = ends.receive(1, 0, data);
  ASSERT_TRUE(ends.send(1, {0}, data));
  EXPECT_EQ(ends.receive(0, 1, data), block);
}

// The distinct places of 1 MiB of messages that run one way.
size_t count_places(Ends& ends) {
  std::set<const std::byte*> places;
  for (size_t message = 0; message < 64; ++message) {
    const Bytes data = make_bytes(16 * kKiB, message);
    EXPECT_TRUE(ends.send(0, {1}, data));
    places.insert(ends.receive(1, 0, data));
  }
  return places.size();
}

TEST(Transport, SoonReusesMemoryOnlyForAReaderOnTheSameCore) {
  Ends ends(2, Protocol::kSimple);
  EXPECT_LT(count_places(ends), 16U);
  ends.spread_over_cores();
  EXPECT_EQ(count_places(ends), 64U);
}

TEST(Transport, KeepsAnUnreadMessageWhileOthersGoRoundAndRound) {
  Ends ends(3, Protocol::kSimple);
  ends.spread_over_cores();
  const Bytes unread = make_bytes(20000, 1);
  for (int message = 0; message < 6; ++message) {
    ASSERT_TRUE(ends.send(0, {1}, unread, Lane::kPointToPoint));
  }
  const Bytes data = make_bytes(100000, 2);
  for (int message = 0; message < 100; ++message) {
    ASSERT_TRUE(ends.send(0, {2}, data));
    ends.receive(2, 0, data);
  }
  for (int message = 0; message < 6; ++message) ends.receive(1, 0, unread, Lane::kPointToPoint);
}

TEST(Transport, RefusesAPlaceBeyondTheCarousel) {
  Ends ends(2, Protocol::kSimple);
  ends.spread_over_cores();
  ASSERT_EQ(count_places(ends), 64U);
  const Bytes data = make_bytes(16 * kKiB, 1);
  ASSERT_TRUE(ends.send(0, {1}, data));
  auto& ring = ends.at<shm::Ring>(shm::Layout(2).ring_offset(0, 1, shm::Channel::kCollective));
  ring.lines[64].words[0] ^= 1U << 29U;
  EXPECT_THROW(ends.receive(1, 0, data), Error);
}

constexpr size_t kSector = 32 * kKiB;

TEST(Carousel, HasNoPlaceWhileEverySectorHoldsAMessage) {
  EXPECT_EQ(shm::Carousel(0, kSector).take(kSector), std::nullopt);
  shm::Carousel carousel(2, kSector);
  EXPECT_EQ(carousel.take(kSector / 2), 0U);
  EXPECT_EQ(carousel.take(kSector / 2), kSector / 2);
  EXPECT_EQ(carousel.take(kSector), kSector);
  carousel.give_back(0);
  EXPECT_EQ(carousel.take(kSector), std::nullopt);
  carousel.give_back(kSector / 2);
  EXPECT_EQ(carousel.take(kSector), 0U);
}

TEST(Carousel, TurnsBackEarlyForARankThatReadsMuch) {
  shm::Carousel carousel(8, kSector);
  for (size_t message = 0; message < 10; ++message) {
    const size_t expected = message % 2 * kSector;
    ASSERT_EQ(carousel.take(kSector), expected);
    carousel.give_back(expected);
    carousel.note_traffic(3 * kSector);
  }
}

TEST(Transport, ShowsSharedMemoryWhereItLiesAndChecksWhereThatIs) {
  const Bytes data = make_bytes(4096, 1);
  const std::shared_ptr<std::byte> shared(os::allocate_shared(data.size()), &os::free_shared);
  std::ranges::copy(data, shared.get());
  EXPECT_FALSE(Ends(2, Protocol::kSimple).lend(0, {1}, shared.get(), data.size()));

  Ends ends(2, Protocol::kDirect);
  EXPECT_FALSE(ends.lend(0, {1}, data.data(), data.size(), Use::kFold));
  ASSERT_TRUE(ends.lend(0, {1}, shared.get(), data.size(), Use::kFold));
  EXPECT_FALSE(ends.is_repaid(0, 1));
  EXPECT_EQ(ends.receive(1, 0, data), shared.get());
  EXPECT_TRUE(ends.is_repaid(0, 1));

  ASSERT_TRUE(ends.lend(0, {1}, shared.get(), data.size()));
  auto& ring = ends.at<shm::Ring>(shm::Layout(2).ring_offset(0, 1, shm::Channel::kCollective));
  // The length, the length that may be fetched, and the offset.
  for (const auto& [word, bit] : {std::pair{3, 20}, {3, 32 + 12}, {7, 50}}) {
    ring.lines[1].words[word] ^= uint64_t{1} << bit;
    EXPECT_THROW(ends.receive(1, 0, data), Error);
    ring.lines[1].words[word] ^= uint64_t{1} << bit;
  }
}

TEST(Transport, FetchesAheadWithinBothBuffersAndOneCall) {
  constexpr size_t kChunk = 4096;
  Ends ends(2, Protocol::kDirect);
  Bytes source = make_bytes(4 * kChunk, 1);
  Bytes sink(source.size());
  // Passes one chunk, and gives the length of the start that the buffers then have in common.
  const auto pass = [&](uint64_t stamp, size_t chunk, size_t final_chunks, size_t sink_chunks) {
    const Message message{Lane::kCollective, kChunk, stamp};
    const size_t offset = chunk * kChunk;
    EXPECT_TRUE(ends.lend(0, {1}, message, {{&source[offset], final_chunks * kChunk}, Use::kCopy}));
    EXPECT_EQ(ends[1].try_peek(message, 0, {&sink[offset], sink_chunks * kChunk}).data,
              &sink[offset]);
    ends[1].release(message, std::array{0});
    return static_cast<size_t>(std::ranges::mismatch(source, sink).in1 - source.begin()) / kChunk;
  };
  EXPECT_EQ(pass(1, 0, 2, 4), 2U);
  EXPECT_EQ(pass(2, 0, 4, 3), 3U);
  EXPECT_EQ(pass(2, 1, 3, 3), 3U);
  source[2 * kChunk] = ~source[2 * kChunk];
  EXPECT_EQ(pass(3, 2, 2, 2), 4U);
}

TEST(Transport, ChoosesToFetchOnlyALongExchangeFromHugePages) {
  constexpr size_t kRun = 2 * os::kHugePageBytes;
  for (const int advice : {MADV_NOHUGEPAGE, MADV_HUGEPAGE}) {
    void* const memory =
        mmap(nullptr, 2 * kRun, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(memory, MAP_FAILED);
    madvise(memory, 2 * kRun, advice);
    const std::span run(static_cast<std::byte*>(memory) + kRun / 2, kRun);
    run[kRun / 2] = std::byte{1};
    // The system need not grant huge pages.
    const bool is_huge = advice == MADV_HUGEPAGE && os::is_on_huge_page(&run[kRun / 2]);
    Ends ends(3, Protocol::kAuto);
    const Message message{Lane::kCollective, 64 * kKiB, 1};
    EXPECT_FALSE(ends.lend(0, {1}, message, {run.subspan(kRun / 2, 128 * kKiB), Use::kExchange}));
    EXPECT_FALSE(ends.lend(0, {1}, message, {run, Use::kCopy}));
    EXPECT_FALSE(ends.lend(0, {1, 2}, message, {run, Use::kExchange}));
    EXPECT_EQ(ends.lend(0, {1}, message, {run, Use::kExchange}), is_huge);
    munmap(memory, 2 * kRun);
  }
}

TEST(Transport, HandsLentDataInTurnToReadersThatCannotIdentifyItsProcess) {
  Ends ends(3, Protocol::kDirect);
  ++ends.at<shm::Desk>(shm::Layout(3).desk_offset(0)).card.token;
  const std::array data = {make_bytes(4096, 1), make_bytes(4096, 2)};
  const auto peek = [&](int reader) {
    return ends[reader].try_peek({Lane::kCollective, 4096, 4096}, 0).data;
  };
  ASSERT_TRUE(ends.lend(0, {1}, data[0].data(), 4096));
  ASSERT_TRUE(ends.lend(0, {1, 2}, data[1].data(), 4096));
  EXPECT_EQ(peek(1), nullptr);
  EXPECT_EQ(peek(2), nullptr);
  ends[0].help_borrowers();
  ends[0].help_borrowers();
  EXPECT_EQ(peek(2), nullptr);
  ends.receive(1, 0, data[0]);
  ends[0].help_borrowers();
  EXPECT_EQ(peek(1), nullptr);
  ends.receive(2, 0, data[1]);
  ends[0].help_borrowers();
  ends.receive(1, 0, data[1]);
  EXPECT_TRUE(ends.is_repaid(0, 1) && ends.is_repaid(0, 2));
  EXPECT_FALSE(ends.lend(0, {1}, data[0].data(), 4096));
}

TEST(Transport, NeedsAtMost16MiBForEachRankUpTo64AndInProportionBeyond) {
  for (int size = 2; size <= kMaxRanks; ++size) {
    const size_t limit = 16 * kMiB * std::max(size, 64) / 64;
    EXPECT_LE(comm::Membership::shared_bytes(size) / size, limit) << size << " ranks";
  }
}

}  // namespace
}  // namespace rf::transport
