#include "engine/engine.hpp"

#include <algorithm>

namespace rf::engine {
namespace {

using transport::Lane;

// A transfer's stamp is its count and type, exactly.
uint64_t make_stamp(const Transfer& transfer) {
  return transfer.count << 8 | static_cast<uint64_t>(transfer.dtype);
}

std::string describe_stamp(uint64_t stamp) {
  return describe_data(stamp >> 8, static_cast<uint8_t>(stamp));
}

}  // namespace

Engine::Engine(const Board& board, std::unique_ptr<transport::Transport> transport, bool crowded,
               WaitCallback callback)
    : board_(board),
      transport_(std::move(transport)),
      log_(board.own()),
      executor_(transport_.get(), board.size()),
      waiter_(board, crowded, callback) {}

void Engine::run_collective(const Signature& signature, Task& task, Duration timeout) {
  log_.enter(signature);
  waiter_.begin("a collective", timeout, false);
  waiter_.check_health();
  if (log_.number() % kCheckpointCalls == 0) [[unlikely]] {
    pass_checkpoint();
  }
  task.lane = Lane::kCollective;
  task.stamp = log_.digest();
  if (task.schedule != nullptr && !drive(task)) [[unlikely]] {
    const int peer = executor_.awaited_peer();
    throw find_mismatch(board_).value_or(
        Error(RF_ERROR_INTERNAL, fmt::format("rank {} sent a message out of turn", peer), {peer}));
  }
  log_.complete();
}

void Engine::run_transfer(const Transfer& transfer, Task& task, Duration timeout) {
  waiter_.begin(transfer.sending ? "send" : "recv", timeout, true);
  // What a peer sent before it went can still be received.
  waiter_.check_health(transfer.sending ? transfer.peer : -1);
  if (!board_.has_trouble() || !board_.record(transfer.peer).is_gone()) waiter_.check_bystanders();
  task.lane = Lane::kPointToPoint;
  task.stamp = make_stamp(transfer);
  if (drive(task)) return;
  const auto [low, high] = std::minmax({board_.rank(), transfer.peer});
  throw Error(RF_ERROR_MISMATCH,
              fmt::format("rank {} called send({}), rank {} called recv({})", transfer.peer,
                          describe_stamp(executor_.found_stamp()), board_.rank(),
                          describe_stamp(task.stamp)),
              {low, high});
}

bool Engine::drive(const Task& task) {
  const bool collective = task.lane == Lane::kCollective;
  executor_.start(task);
  uint64_t steps_done = 0;
  size_t arrived = 0;
  while (true) {
    const Progress progress = executor_.advance();
    if (progress == Progress::kFinished) break;
    if (progress == Progress::kWrongStamp) return false;
    if (executor_.steps_done() != steps_done || executor_.arrived() != arrived) {
      steps_done = executor_.steps_done();
      arrived = executor_.arrived();
      waiter_.restart();
    }
    if (progress == Progress::kRoundEnded) {
      waiter_.check_health();
    } else {
      waiter_.pause(
          {executor_.awaited_peer(), collective ? (log_.number() << 24) + steps_done : 0});
    }
  }
  waiter_.restart();
  return true;
}

void Engine::pass_checkpoint() {
  board_.ring_all();
  wait_for_all(&RankRecord::entered, log_.number() - kCheckpointCalls);
}

void Engine::wait_for_all(std::atomic<uint64_t> RankRecord::* counter, uint64_t call) {
  for (int peer = 0; peer < board_.size(); ++peer) {
    while ((board_.record(peer).*counter).load() < call) waiter_.pause({peer});
    waiter_.restart();
  }
  if (std::optional<Error> mismatch = find_mismatch(board_)) throw *std::move(mismatch);
}

void Engine::finalize(Duration timeout) {
  waiter_.begin("finalize", timeout, false);
  waiter_.check_health();
  if (!transport_) return;
  refuse_unreceived_sends();
  // Ranks that wait for more from this one must not in turn be waited for.
  board_.own().presence.store(Presence::kDeparted);
  board_.raise_trouble();
  wait_for_all(&RankRecord::completed, log_.number());

  waiter_.begin("finalize, with a send that is not yet received,", timeout, true);
  for (int peer = 0; peer < board_.size(); ++peer) {
    while (peer != board_.rank() && !transport_->is_delivered_to(peer)) waiter_.pause({peer});
    waiter_.restart();
  }
  refuse_unreceived_sends();
}

void Engine::refuse_unreceived_sends() {
  std::vector<int> senders;
  for (int peer = 0; peer < board_.size(); ++peer) {
    if (peer != board_.rank() && !transport_->is_drained_from(peer)) senders.push_back(peer);
  }
  if (senders.empty()) return;
  const std::string message = fmt::format("rank {} finalized without receiving a send from {}",
                                          board_.rank(), describe_ranks(senders));
  senders.insert(std::ranges::lower_bound(senders, board_.rank()), board_.rank());
  throw Error(RF_ERROR_MISMATCH, message, senders);
}

}  // namespace rf::engine
