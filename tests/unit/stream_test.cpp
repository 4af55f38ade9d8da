// Sends messages through a stream that takes and gives only a few bytes at a time.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>

#include "transport/stream/inbox.hpp"

namespace rf::transport {
namespace {

using Data = std::vector<std::byte>;
using Keeping = Outbox::Keeping;

class Pipe final : public Stream {
 public:
  os::Transferred write(std::span<const iovec> pieces) override {
    if (has_ended) return {0, true};
    size_t total = 0;
    for (const iovec& piece : pieces) {
      const size_t taken = std::min(piece.iov_len, room);
      const auto* data = static_cast<const std::byte*>(piece.iov_base);
      bytes.insert(bytes.end(), data, data + taken);
      room -= taken;
      total += taken;
    }
    return {total};
  }
  os::Transferred read(std::span<std::byte> place) override {
    const auto count = static_cast<ptrdiff_t>(std::min({place.size(), bytes.size(), longest_read}));
    std::copy_n(bytes.begin(), count, place.begin());
    bytes.erase(bytes.begin(), bytes.begin() + count);
    return {static_cast<size_t>(count)};
  }
  void finish_writing() override {}
  bool is_acknowledged() override { return true; }
  void watch(os::Interest /*interest*/) override {}

  std::deque<std::byte> bytes;
  size_t room = 0;
  size_t longest_read = SIZE_MAX;
  bool has_ended = false;
};

class Tap final : public Source {
 public:
  explicit Tap(Pipe& pipe) : pipe_(pipe) {}
  size_t read(std::span<std::byte> room) override { return pipe_.read(room).bytes; }

 private:
  Pipe& pipe_;
};

class Streams : public testing::Test {
 protected:
  static Message message(size_t bytes, uint64_t stamp) { return {Lane::kCollective, bytes, stamp}; }

  Data random_data(size_t bytes) {
    Data data(bytes);
    for (std::byte& byte : data) byte = static_cast<std::byte>(random());
    return data;
  }

  // Any amount, and often a tiny one.
  size_t some_bytes() { return random() % (size_t{1} << random() % 17); }

  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed)
  Pipe pipe;
  Tap tap{pipe};
  Outbox outbox;
  Inbox inbox;
};

TEST_F(Streams, CarryMessagesWholeHoweverTheyAreCut) {
  constexpr size_t kMessages = 600;
  std::deque<Data> sent;
  Data sink;
  for (size_t received = 0; received < kMessages;) {
    pipe.room = some_bytes();
    pipe.longest_read = some_bytes();
    outbox.flush(pipe, random() % 2 == 0 ? Keeping::kLent : Keeping::kCopied);
    if (outbox.has_room() && sent.size() < kMessages) {
      const Data& data = sent.emplace_back(random_data(some_bytes()));
      Data copy = data;
      const bool is_lent = random() % 2 == 0;
      outbox.push(pipe, message(data.size(), sent.size()), is_lent ? data.data() : copy.data(),
                  is_lent ? Keeping::kLent : Keeping::kCopied);
      std::ranges::fill(copy, std::byte());
    }
    if (received == sent.size()) continue;
    const Data& expected = sent[received];
    sink.resize(received % 2 == 0 ? expected.size() : 0);
    const Arrival arrival = inbox.peek(tap, message(expected.size(), received + 1), sink, 0);
    ASSERT_EQ(arrival.stamp, received + 1);
    if (arrival.data == nullptr) continue;
    ASSERT_TRUE(std::equal(expected.begin(), expected.end(), arrival.data)) << received;
    inbox.release();
    ++received;
  }
  EXPECT_FALSE(inbox.has_any(tap));
  EXPECT_EQ(outbox.written(), outbox.end());
}

TEST_F(Streams, AWrongStampOrSizeWritesNothingToTheSink) {
  const Data data = random_data(50000);
  pipe.room = SIZE_MAX;
  outbox.push(pipe, message(data.size(), 7), data.data(), Keeping::kLent);
  Data sink(data.size());
  const Arrival arrival = inbox.peek(tap, message(data.size(), 8), sink, 0);
  EXPECT_TRUE(arrival.data == nullptr && arrival.stamp == 7);
  EXPECT_THROW((void)inbox.peek(tap, message(data.size() - 1, 7), sink, 0), Error);
  EXPECT_EQ(sink, Data(data.size()));
}

TEST_F(Streams, AnOutboxHoldsTheMessagesInFlightAndNoMoreLongOnes) {
  const Data data = random_data(100000);
  for (size_t count = 0; count < kMessagesInFlight; ++count) {
    ASSERT_TRUE(outbox.has_room());
    outbox.push(pipe, message(data.size(), 1), data.data(), Keeping::kLent);
  }
  EXPECT_FALSE(outbox.has_room());
  pipe.room = SIZE_MAX;
  outbox.flush(pipe, Keeping::kCopied);
  EXPECT_EQ(outbox.written(), 0U) << "only the lender may write what is lent";
  pipe.has_ended = true;
  outbox.flush(pipe, Keeping::kLent);
  EXPECT_TRUE(outbox.is_empty() && !outbox.has_room() && outbox.written() == 0);
}

}  // namespace
}  // namespace rf::transport
