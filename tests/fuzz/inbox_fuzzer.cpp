// An outbox writes messages, a stream cuts them up and may corrupt them, and an inbox must give
// exactly what is on the wire, or refuse it.
#include <array>

#include "fuzz/fuzzer.hpp"
#include "transport/stream/inbox.hpp"

namespace rf::fuzz {
namespace {

using transport::Message;
using transport::MessageHeader;
using Keeping = transport::Outbox::Keeping;

constexpr size_t kMostMessages = 8;

// The most that successive reads or writes move. 0 stands for one that would block.
using Limits = std::array<uint16_t, 4>;

struct Step {
  static constexpr uint8_t kSunk = 1;
  static constexpr uint8_t kLent = 2;
  static constexpr uint8_t kAskedFor = 4;

  uint16_t bytes;
  uint8_t flags;
  uint8_t corrupt_header_byte;  // Counts from 1.
};

class Throttle {
 public:
  explicit Throttle(const Limits& limits) : limits_(limits) {}

  // After each round comes a generous turn, so that every message gets through.
  size_t next() {
    const size_t index = turn_++ % (limits_.size() + 1);
    return index < limits_.size() ? limits_[index] : 1000;
  }

 private:
  Limits limits_;
  size_t turn_ = 0;
};

class Recorder final : public transport::Stream {
 public:
  Recorder(Bytes& wire, const Limits& limits) : wire_(wire), throttle_(limits) {}

  os::Transferred write(std::span<const iovec> pieces) override {
    const size_t before = wire_.size();
    const size_t limit = before + throttle_.next();
    for (const iovec& piece : pieces) {
      const auto* data = static_cast<const std::byte*>(piece.iov_base);
      wire_.insert(wire_.end(), data, data + std::min(piece.iov_len, limit - wire_.size()));
    }
    return {wire_.size() - before};
  }
  os::Transferred read(std::span<std::byte> /*room*/) override { return {}; }
  void finish_writing() override {}
  bool is_acknowledged() override { return true; }
  void watch(os::Interest /*interest*/) override {}

 private:
  Bytes& wire_;
  Throttle throttle_;
};

class Player final : public transport::Source {
 public:
  Player(Input wire, const Limits& limits) : rest_(wire), throttle_(limits) {}

  size_t read(std::span<std::byte> room) override {
    require(!room.empty());
    const Input piece = take_bytes(rest_, std::min(room.size(), throttle_.next()));
    std::ranges::copy(piece, room.begin());
    return piece.size();
  }
  [[nodiscard]] bool has_ended() const { return rest_.empty(); }

 private:
  Input rest_;
  Throttle throttle_;
};

Message message_of(const Step& step, size_t index) {
  return {transport::Lane::kCollective, step.bytes, 0x100 + index};
}

Input data_of(const Step& step, size_t index) {
  static const Bytes kPattern = [] {
    Bytes pattern(UINT16_MAX + kMostMessages);
    for (size_t at = 0; at < pattern.size(); ++at) pattern[at] = static_cast<std::byte>(at % 251);
    return pattern;
  }();
  return Input(kPattern).subspan(index, step.bytes);
}

Bytes write_all(const std::vector<Step>& steps, const Limits& limits) {
  Bytes wire;
  Recorder recorder(wire, limits);
  transport::Outbox outbox;
  std::vector<size_t> corrupt;
  for (size_t index = 0; const Step& step : steps) {
    while (!outbox.has_room()) outbox.flush(recorder, Keeping::kLent);
    if (step.corrupt_header_byte != 0) {
      corrupt.push_back(outbox.end() + (step.corrupt_header_byte - 1) % sizeof(MessageHeader));
    }
    outbox.push(recorder, message_of(step, index), data_of(step, index).data(),
                (step.flags & Step::kLent) != 0 ? Keeping::kLent : Keeping::kCopied);
    ++index;
  }
  while (!outbox.is_empty()) outbox.flush(recorder, Keeping::kLent);
  require(outbox.written() == wire.size() && outbox.end() == wire.size());
  for (const size_t at : corrupt) wire[at] ^= std::byte{0x81};
  return wire;
}

}  // namespace

std::vector<Bytes> make_seeds() {
  return {
      bytes_of(Limits{1, 0, 7, 40}, Step{0, 0, 0}, Step{100, Step::kAskedFor, 0}, Step{5, 0, 1}),
      bytes_of(Limits{9000, 3, 0, 65535}, Step{20000, Step::kSunk, 0}, Step{5000, Step::kLent, 0},
               Step{17000, Step::kSunk, 12})};
}

void try_input(Input input) {
  const auto limits = take<Limits>(input);
  std::vector<Step> steps;
  while (!input.empty() && steps.size() < kMostMessages) steps.push_back(take<Step>(input));
  const Bytes wire = write_all(steps, limits);

  Player player(wire, limits);
  transport::Inbox inbox;
  for (size_t index = 0; const Step& step : steps) {
    const Message message = message_of(step, index);
    while ((step.flags & Step::kAskedFor) != 0 && !inbox.has_any(player)) {
      require(!player.has_ended());
    }
    Bytes sink((step.flags & Step::kSunk) != 0 ? step.bytes : 0);
    const auto arrival = unless_malformed([&] {
      while (true) {
        const bool is_last_try = player.has_ended();
        const transport::Arrival seen = inbox.peek(player, message, sink, 1);
        if (seen.data != nullptr || seen.stamp != message.stamp) return seen;
        require(!is_last_try);
      }
    });
    const bool is_delivered = arrival && arrival->data != nullptr;
    require(is_delivered == (step.corrupt_header_byte == 0));
    if (!is_delivered) return;
    require(step.bytes == 0 ||
            std::memcmp(arrival->data, data_of(step, index).data(), step.bytes) == 0);
    inbox.release();
    ++index;
  }
  require(!inbox.has_any(player));
}

}  // namespace rf::fuzz
