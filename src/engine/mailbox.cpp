#include "engine/mailbox.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/signature.hpp"

namespace rf::engine {
namespace {

using Kind = Frame::Kind;
using Stage = Transfer::Stage;

constexpr transport::Lane kLane = transport::Lane::kPointToPoint;

constexpr size_t kShortcutBytes = 8 * kKiB;
// For each transfer or peer in one advance.
constexpr int kMostFrames = 16;

[[noreturn]] void throw_out_of_turn(int peer) {
  throw Error(RF_ERROR_INTERNAL, fmt::format("rank {} sent a message out of turn", peer), {peer});
}

auto in_stage(Stage stage, uint32_t id) {
  return [=](const Transfer& transfer) { return transfer.stage == stage && transfer.id == id; };
}

}  // namespace

void check_agreement(int rank, const Transfer& receive, uint64_t count, rf_dtype dtype) {
  if (count == receive.count && dtype == receive.dtype) return;
  const std::string tag = receive.tag == 0 ? "" : fmt::format(", tag={}", receive.tag);
  std::vector<int> ranks{std::min(rank, receive.peer)};
  if (receive.peer != rank) ranks.push_back(std::max(rank, receive.peer));
  throw Error(RF_ERROR_MISMATCH,
              fmt::format("rank {} called send({}{}), rank {} called recv({}{})", receive.peer,
                          describe_label(make_label(count, dtype)), tag, rank,
                          describe_label(make_label(receive.count, receive.dtype)), tag),
              std::move(ranks));
}

void Mailbox::post(Transfer& transfer) {
  Peer& peer = peers_[transfer.peer];
  transfer.stage = Stage::kPosted;
  transfer.bytes_done = 0;
  transfer.loan_mark = 0;
  if (peer.is_idle()) active_.push_back(transfer.peer);
  (transfer.sending ? peer.sends : peer.receives).push_back(transfer);
  if (transfer.sending) return;

  ++peer.listeners;
  const EarlyMessages::Message* early = early_.find_by_tag(transfer.peer, transfer.tag);
  if (early == nullptr) return;
  check_agreement(rank_, transfer, early->envelope.announcement.count, early->envelope.dtype);
  courier_.copy(transfer.data, early->data.data(), early->data.size(), false);
  accept(transfer, early->envelope, early->data.size());
  early_.remove(transfer.peer, *early);
}

Mailbox::Shortcut Mailbox::try_shortcut(const Transfer& transfer) {
  const int peer = transfer.peer;
  if (transfer.bytes > std::min(kShortcutBytes, transfer.chunk_bytes) || peer == rank_) {
    return Shortcut::kClosed;
  }
  const Frame frame{Kind::kWhole, static_cast<uint32_t>(transfer.tag), transfer.bytes,
                    transfer.dtype};
  if (transfer.sending) {
    return !is_full(peer) && write(peer, frame, transfer.data) ? Shortcut::kDone
                                                               : Shortcut::kClosed;
  }
  if (holds_any(peer)) return Shortcut::kClosed;
  const transport::Message message = frame.message();
  const transport::Arrival arrival =
      courier_.try_receive(message, peer, {transfer.data, transfer.bytes}, false);
  if (arrival.data != nullptr) return Shortcut::kDone;
  return arrival.stamp == message.stamp ? Shortcut::kNotYet : Shortcut::kClosed;
}

bool Mailbox::is_delivered_to(int peer) const {
  // In this order, since a message is on the board before it has left the transport.
  return transport_->is_delivered_to(peer) && !board_.record(peer).holds_early[rank_].load();
}

Mailbox::Work Mailbox::advance() {
  Work work;
  // All sends go first, so that they travel while this rank reads.
  for (const int peer : active_) {
    work.was_done |= peer == rank_ ? deliver_to_self() : write_frames(peer);
  }
  std::erase_if(active_, [&](int rank) {
    Peer& peer = peers_[rank];
    for (int frames = 0; frames < kMostFrames && rank != rank_ && peer.listeners != 0; ++frames) {
      if (!read_frame(rank)) break;
      work.was_done = true;
    }
    work.finished += peer.finished_sends + peer.finished_receives;
    const auto is_done = std::mem_fn(&Transfer::is_done);
    peer.sends.remove_if(is_done, std::exchange(peer.finished_sends, 0));
    peer.receives.remove_if(is_done, std::exchange(peer.finished_receives, 0));
    return peer.is_idle();
  });
  return work;
}

bool Mailbox::probe(int peer, int tag) {
  // This ends, since a rank that has set too much aside gets only announcements.
  while (!holds(peer, tag)) {
    if (peer == rank_ || !read_frame(peer)) return false;
  }
  return true;
}

bool Mailbox::deliver_to_self() {
  Peer& self = peers_[rank_];
  for (Transfer* send = self.sends.front(); send != nullptr; send = send->next) {
    const Envelope envelope{send->tag, send->dtype, {send->count, 0, 0}};
    if (Transfer* receive = find_receive(rank_, envelope)) {
      courier_.copy(receive->data, send->data, send->bytes, send->stream);
      accept(*receive, envelope, send->bytes);
    } else {
      std::byte* room =
          early_.extend(early_.add(rank_, envelope), static_cast<ptrdiff_t>(send->bytes));
      courier_.copy(room, send->data, send->bytes, false);
    }
    finish(*send);
  }
  return !self.sends.empty();
}

bool Mailbox::write_frames(int peer) {
  bool progressed = false;
  for (Transfer* send = peers_[peer].sends.front();
       send != nullptr && send->stage != Stage::kPosted; send = send->next) {
    if (send->loan_mark != 0) progressed |= collect_loans(*send);
  }
  size_t& due = peers_[peer].clearances_due;
  for (Transfer* receive = peers_[peer].receives.front(); due != 0; receive = receive->next) {
    if (receive->stage != Stage::kNeedsClearance) continue;
    if (!write(peer, {Kind::kClearance, receive->id}, nullptr)) return progressed;
    receive->stage = Stage::kFlowing;
    --due;
    progressed = true;
  }
  for (Transfer* send = peers_[peer].sends.front(); send != nullptr; send = send->next) {
    if (send->stage == Stage::kPosted) {
      // Messages must begin in the order in which they were posted.
      if (!begin(*send)) break;
      progressed = true;
    }
    for (int frames = 0; frames < kMostFrames && send->stage == Stage::kFlowing; ++frames) {
      if (!write_data(*send)) return progressed;
      progressed = true;
    }
  }
  return progressed;
}

bool Mailbox::begin(Transfer& send) {
  const auto tag = static_cast<uint32_t>(send.tag);
  const bool waits = send.bytes > kEagerBytes || is_full(send.peer);
  if (!waits && send.bytes <= send.chunk_bytes) {
    if (!write(send.peer, {Kind::kWhole, tag, send.bytes, send.dtype}, send.data)) return false;
    finish(send);
    return true;
  }
  Peer& peer = peers_[send.peer];
  const Announcement announcement{send.count, peer.last_id + 1, waits ? 1U : 0U};
  if (!write(send.peer, {Kind::kAnnouncement, tag, sizeof announcement, send.dtype},
             &announcement)) {
    return false;
  }
  send.id = ++peer.last_id;
  send.stage = waits ? Stage::kNeedsClearance : Stage::kFlowing;
  if (waits) ++peer.listeners;
  return true;
}

bool Mailbox::write_data(Transfer& send) {
  const size_t bytes = std::min(send.chunk_bytes, send.bytes - send.bytes_done);
  const Frame frame{Kind::kData, send.id, bytes};
  const std::byte* data = send.data + send.bytes_done;
  const std::span<const int> peers(&send.peer, 1);
  const transport::Loan loan{{data, bytes}, transport::Use::kCopy};
  if (send.bytes > kEagerBytes && transport_->can_lend(frame.message(), peers, loan)) {
    transport_->lend(frame.message(), peers, loan);
    send.loan_mark = transport_->mark_loans(kLane, send.peer);
  } else if (!write(send.peer, frame, data, send.stream)) {
    return false;
  }
  send.bytes_done += bytes;
  if (send.bytes_done != send.bytes) return true;
  send.stage = Stage::kLent;
  if (send.loan_mark == 0) finish(send);
  return true;
}

bool Mailbox::collect_loans(Transfer& send) {
  transport_->help_borrowers();
  if (send.stage != Stage::kLent) return false;
  const uint64_t before =
      std::exchange(send.unpaid, transport_->count_unpaid(kLane, send.peer, send.loan_mark));
  if (send.unpaid == 0) finish(send);
  return send.unpaid == 0 || send.unpaid != before;
}

bool Mailbox::read_frame(int peer) {
  // No frame has the stamp of this one, so peeking for it shows the stamp of the next.
  const Frame frame = Frame::from_stamp(transport_->try_peek(Frame().message(), peer).stamp);
  if (frame.kind == Kind::kNone) return false;
  if (frame.bytes > transport_->max_message_bytes()) throw_out_of_turn(peer);
  switch (frame.kind) {
    case Kind::kWhole:
      return read_whole(peer, frame);
    case Kind::kAnnouncement:
      return read_announcement(peer, frame);
    case Kind::kData:
      return read_data(peer, frame);
    case Kind::kClearance:
      return read_clearance(peer, frame);
    default:
      throw_out_of_turn(peer);
  }
}

bool Mailbox::read_whole(int peer, Frame frame) {
  const DtypeInfo* dtype = find_dtype(frame.dtype == kDeviceHeader ? RF_BYTE : frame.dtype);
  if (dtype == nullptr) throw_out_of_turn(peer);
  const uint64_t count = frame.bytes / dtype->size;
  if (count * dtype->size != frame.bytes) throw_out_of_turn(peer);
  const Envelope envelope{static_cast<int>(frame.key), frame.dtype, {count, 0, 0}};
  if (Transfer* receive = find_receive(peer, envelope)) {
    if (!read(peer, frame, receive->data)) return false;
    accept(*receive, envelope, frame.bytes);
    return true;
  }
  EarlyMessages::Message& message = early_.add(peer, envelope);
  if (append(peer, frame, message)) return true;
  early_.remove(peer, message);
  return false;
}

bool Mailbox::read_announcement(int peer, Frame frame) {
  Envelope envelope{static_cast<int>(frame.key), frame.dtype, {}};
  if (frame.bytes != sizeof envelope.announcement) throw_out_of_turn(peer);
  if (!read(peer, frame, &envelope.announcement)) return false;
  if (Transfer* receive = find_receive(peer, envelope)) {
    accept(*receive, envelope, 0);
  } else {
    early_.add(peer, envelope);
  }
  return true;
}

bool Mailbox::read_data(int peer, Frame frame) {
  if (Transfer* receive = peers_[peer].receives.find_if(in_stage(Stage::kFlowing, frame.key))) {
    if (frame.bytes > receive->bytes - receive->bytes_done) throw_out_of_turn(peer);
    if (!read(peer, frame, receive->data + receive->bytes_done, receive->stream)) return false;
    credit(*receive, frame.bytes);
    return true;
  }
  EarlyMessages::Message* message = early_.find_by_id(peer, frame.key);
  if (message == nullptr) throw_out_of_turn(peer);
  return append(peer, frame, *message);
}

bool Mailbox::read_clearance(int peer, Frame frame) {
  Transfer* send = peers_[peer].sends.find_if(in_stage(Stage::kNeedsClearance, frame.key));
  if (send == nullptr || frame.bytes != 0) throw_out_of_turn(peer);
  if (!read(peer, frame, nullptr)) return false;
  send->stage = Stage::kFlowing;
  --peers_[peer].listeners;
  return true;
}

bool Mailbox::write(int peer, Frame frame, const void* data, bool stream) {
  return courier_.try_send(frame.message(), {&peer, 1}, static_cast<const std::byte*>(data),
                           stream) == transport::kNoPeer;
}

bool Mailbox::read(int peer, Frame frame, void* sink, bool stream) {
  const std::span place(static_cast<std::byte*>(sink), frame.bytes);
  return courier_.try_receive(frame.message(), peer, place, stream).data != nullptr;
}

bool Mailbox::append(int peer, Frame frame, EarlyMessages::Message& message) {
  const auto bytes = static_cast<ptrdiff_t>(frame.bytes);
  const std::span room(early_.extend(message, bytes), frame.bytes);
  if (courier_.try_receive(frame.message(), peer, room, false, false).data != nullptr) return true;
  early_.extend(message, -bytes);
  return false;
}

Transfer* Mailbox::find_receive(int peer, const Envelope& envelope) const {
  Transfer* receive = peers_[peer].receives.find_if([&](const Transfer& transfer) {
    return transfer.stage == Stage::kPosted && transfer.tag == envelope.tag;
  });
  if (receive != nullptr)
    check_agreement(rank_, *receive, envelope.announcement.count, envelope.dtype);
  return receive;
}

void Mailbox::accept(Transfer& receive, const Envelope& envelope, size_t bytes) {
  receive.id = envelope.announcement.id;
  if (envelope.announcement.needs_clearance != 0) {
    receive.stage = Stage::kNeedsClearance;
    ++peers_[receive.peer].clearances_due;
  } else {
    receive.stage = Stage::kFlowing;
    credit(receive, bytes);
  }
}

void Mailbox::credit(Transfer& receive, size_t bytes) {
  receive.bytes_done += bytes;
  if (receive.bytes_done != receive.bytes) return;
  --peers_[receive.peer].listeners;
  finish(receive);
}

void Mailbox::finish(Transfer& transfer) {
  transfer.stage = Stage::kDone;
  Peer& peer = peers_[transfer.peer];
  ++(transfer.sending ? peer.finished_sends : peer.finished_receives);
}

}  // namespace rf::engine
