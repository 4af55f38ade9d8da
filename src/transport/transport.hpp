// Moves messages between ranks, and knows no collective. Nothing here blocks.
//
// Messages arrive in order for each pair of ranks and lane. A receiver states the size that it
// expects. The stamp is what vouches for it: equal stamps imply equal sizes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace rf::transport {

// Lanes are independent, so an unreceived send holds up no collective.
enum class Lane : uint8_t { kCollective, kPointToPoint };
inline constexpr std::array kLanes = {Lane::kCollective, Lane::kPointToPoint};

// A sender can always have this many unreleased messages to every peer in the collective lane.
inline constexpr size_t kMessagesInFlight = 4;

inline constexpr int kNoPeer = -1;

struct Message {
  Lane lane;
  size_t bytes;
  uint64_t stamp;
  // False if the receiver may expect another size, and must then still get to see the stamp.
  bool size_is_agreed = true;
};

struct Arrival {
  // Null while the message is incomplete, or if its stamp is wrong.
  const std::byte* data;
  // The sender's stamp; the expected one if no message is there.
  uint64_t stamp;
};

struct Reservation {
  int awaited_peer;     // kNoPeer if the reservation was made.
  size_t buffer_count;  // One for each peer, or one for all.
  // Other cores were probably the last to use a buffer, and still hold it in their caches.
  bool is_foreign = false;
};

// What the readers of a message will do with it. This bears only on speed.
enum class Use : uint8_t {
  kFold,  // Or they copy a result that a fold would otherwise write for each.
  kCopy,
  kExchange,  // A copy, in a call that outgrows the cache and in which the sender also receives.
};

// Data that its readers could read where it lies.
struct Loan {
  // The message, and then as much of the messages that continue it as is already final.
  std::span<const std::byte> run;
  Use use;
};

// A shorter message is never lent.
inline constexpr size_t kShortestLoan = 256;

class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  // The same on every rank, and a multiple of every element size.
  [[nodiscard]] virtual size_t max_message_bytes() const = 0;

  // Whether all peers are on other hosts. Then sending copies the data by itself.
  [[nodiscard]] virtual bool is_remote(std::span<const int> peers) const = 0;

  // Sends data to all peers and returns kNoPeer, or to none and returns one that has no room.
  [[nodiscard]] virtual int try_send(const Message& message, std::span<const int> peers,
                                     const std::byte* data) = 0;

  // Sending in two stages, for data that is computed: write it to each of buffers, then commit.
  // With one_copy, all peers read the same buffer. Without, this is a reply, and a buffer may be
  // the very place of a message that was peeked and not yet released.
  [[nodiscard]] virtual Reservation try_reserve(const Message& message, std::span<const int> peers,
                                                bool one_copy, std::byte** buffers) = 0;
  virtual void commit(const Message& message, std::span<const int> peers) = 0;

  // Sending without a copy, if can_lend says so. The data must stay as it is until it is repaid.
  // Meanwhile the sender must call help_borrowers whenever it cannot go on.
  [[nodiscard]] virtual bool can_lend(const Message& message, std::span<const int> peers,
                                      const Loan& loan) = 0;
  virtual void lend(const Message& message, std::span<const int> peers, const Loan& loan) = 0;
  virtual void help_borrowers() = 0;
  // A mark for all that has been lent to peer so far, and how much of that it has yet to release,
  // in some unit.
  [[nodiscard]] virtual uint64_t mark_loans(Lane lane, int peer) const = 0;
  [[nodiscard]] virtual uint64_t count_unpaid(Lane lane, int peer, uint64_t mark) = 0;

  // Shows the oldest message from peer. It stays readable until it is released; in the
  // point-to-point lane that must come before the next peek. If it takes a copy to show it, and
  // sink is not empty, then it is shown there. The rest of sink is for the messages that continue
  // this one, under the same stamp, and may be filled early. A message may come into its sink piece
  // by piece, so each further peek must then have the same.
  [[nodiscard]] virtual Arrival try_peek(const Message& message, int peer,
                                         std::span<std::byte> sink) = 0;
  [[nodiscard]] Arrival try_peek(const Message& message, int peer) {
    return try_peek(message, peer, {});
  }
  // Whether the message that was just shown is lent. Then it is good only if its sender was still
  // waiting for it to be repaid after it was read.
  [[nodiscard]] virtual bool is_lent(const Message& message, int peer) const = 0;
  virtual void release(const Message& message, std::span<const int> peers) = 0;

  // Whether peer has released all that this rank sent it in the point-to-point lane, and the
  // reverse.
  [[nodiscard]] virtual bool is_delivered_to(int peer) = 0;
  [[nodiscard]] virtual bool is_drained_from(int peer) = 0;

  // Makes sure that this rank's doorbell rings once anything that has lately failed could succeed.
  virtual void prepare_to_sleep() = 0;
};

// One that can also do the two halves of try_send apart.
class RemoteTransport : public Transport {
 public:
  [[nodiscard]] virtual int find_full(const Message& message, std::span<const int> peers) = 0;
  virtual void send(const Message& message, std::span<const int> peers, const std::byte* data) = 0;
};

}  // namespace rf::transport
