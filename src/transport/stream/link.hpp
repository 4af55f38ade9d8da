// One lane to and from one peer on another host.
//
// The thread that makes a call reads and writes the stream itself. The reactor's thread steps in
// only to wake a sleeper, to write what a finished call has left behind, and to take in all that a
// departing peer has sent, so that the peer need not wait for this rank to come for it.
#pragma once

#include <atomic>
#include <mutex>

#include "transport/stream/inbox.hpp"

namespace rf::transport {

// What links need from those who connect them. All but the first come under the reactor's lock.
class LinkOwner {
 public:
  [[nodiscard]] virtual os::Reactor& reactor() = 0;
  virtual void connect(int peer, Lane lane) = 0;
  // A call has found the stream ended.
  virtual void note_break(int peer) = 0;
  // The reactor has moved the link on, or found it ready.
  virtual void note_activity(int peer) = 0;

 protected:
  ~LinkOwner() = default;
};

class Link final : private Source {
 public:
  Link(LinkOwner& owner, int peer, Lane lane) : owner_(owner), peer_(peer), lane_(lane) {}

  // For the thread that makes calls.

  // Asks for the connection, the first time.
  [[nodiscard]] bool has_room();
  // After has_room. Gives the position at which the message ends.
  uint64_t send(const Message& message, const std::byte* data, Outbox::Keeping keeping);
  // Writes what it can, and gives the position that it has reached.
  uint64_t flush();
  // As of the last of the three above.
  [[nodiscard]] bool has_written(uint64_t position) const { return known_written_ >= position; }
  [[nodiscard]] Arrival peek(const Message& message, std::span<std::byte> sink);
  void release();
  [[nodiscard]] bool has_unread();
  [[nodiscard]] bool is_all_received() const { return receipt_.load() == sent_; }
  // Whether a read has come to nothing since the last arm(), or something is left to write.
  [[nodiscard]] bool is_stuck() const { return is_starved_ || has_backlog_; }

  // Under the reactor's lock.

  // Has the owner told as soon as a stuck link can go on.
  void arm();
  void attach(Network& network, const os::Service& service, os::Descriptor socket);
  [[nodiscard]] bool is_attached() const { return is_attached_.load(std::memory_order_acquire); }
  // This rank sends nothing more. What it has sent is still written.
  void stop_sending();
  // Reads to the end, for when either side is leaving or has failed. Once keep has been false, no
  // call will read any more, and what comes is dropped.
  void drain(bool keep);
  [[nodiscard]] bool is_drained();
  // After stop_sending: whether nothing would be lost by destroying the link.
  [[nodiscard]] bool is_settled();
  // How many messages this rank has released; and the same of the peer, as it reports.
  [[nodiscard]] uint32_t released() const { return released_.load(); }
  void note_receipt(uint32_t count) { receipt_.store(count); }

 private:
  size_t read(std::span<std::byte> room) override;
  // Runs work on the outbox, and then enlists the reactor if that has to.
  template <typename Work>
  auto with_outbox(const Work& work);
  void report_break();

  void serve();
  // These three need mutex_.
  void read_to_end();
  void finish_if_due();
  void update_watch();

  LinkOwner& owner_;
  int peer_;
  Lane lane_;
  std::atomic<bool> is_attached_ = false;
  std::atomic<uint32_t> released_ = 0;
  std::atomic<uint32_t> receipt_ = 0;

  // Of the thread that makes calls.
  Inbox inbox_;
  uint64_t known_written_ = 0;
  uint32_t sent_ = 0;
  bool has_asked_ = false;
  bool has_reported_ = false;
  bool is_starved_ = false;
  bool has_backlog_ = false;

  // Taken after the reactor's lock. It guards the rest.
  std::mutex mutex_;
  std::unique_ptr<Stream> stream_;
  Outbox outbox_;
  std::vector<std::byte> spill_;  // What drain() has read.
  size_t spill_used_ = 0;
  os::Interest sleeper_wants_;
  bool is_flushed_behind_ = false;  // The reactor knows that there is something to write.
  bool is_draining_ = false;
  bool is_dropping_ = false;
  bool has_stopped_sending_ = false;
  bool has_finished_writing_ = false;
  bool has_input_ended_ = false;
};

}  // namespace rf::transport
