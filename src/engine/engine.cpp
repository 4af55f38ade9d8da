#include "engine/engine.hpp"

#include <algorithm>

#include "base/inline_vector.hpp"

namespace rf::engine {
namespace {

Activity activity_of(const Task& task) {
  const Plan& plan = *task.plan;
  return {.identity = &task,
          .name = collective_name(plan.signature.collective()),
          .bytes = std::max(plan.send_bytes, plan.recv_bytes),
          .number = task.cursor.number,
          .signature = &plan.signature,
          .algorithm = plan.algorithm};
}

Activity activity_of(const Transfer& transfer) {
  return {.identity = &transfer,
          .name = transfer.name(),
          .bytes = transfer.bytes,
          .peer = transfer.peer,
          .tag = transfer.tag};
}

}  // namespace

Engine::Engine(const Board& board, std::unique_ptr<transport::Transport> transport, bool crowded,
               WaitCallback callback, std::unique_ptr<Observer> observer,
               std::shared_ptr<const Plan> fence)
    : board_(board),
      transport_(std::move(transport)),
      observer_(std::move(observer)),
      log_(board.own()),
      courier_(board, transport_.get()),
      executor_(transport_.get(), courier_, board.size()),
      mailbox_(transport_.get(), courier_, board),
      waiter_(board, transport_.get(), crowded, callback),
      fence_plan_(std::move(fence)),
      fence_{.plan = fence_plan_.get()} {}

void Engine::run(Task& task, Duration timeout) try {
  enter(task);
  uint64_t progress = 0;
  for (Progress outcome = advance(task); outcome != Progress::kFinished; outcome = advance(task)) {
    if (task.progress() != progress) {
      progress = task.progress();
      waiter_.restart();
    }
    if (outcome == Progress::kBlocked) waiter_.pause(stall_of(task, timeout), task.position());
  }
  waiter_.restart();
} catch (const std::exception&) {
  abandon(task);
  throw;
}

void Engine::run(std::span<Transfer> transfers, Duration timeout) {
  while (!transfers.empty() && !observer_ && take_shortcut(transfers.front(), timeout)) {
    transfers = transfers.subspan(1);
  }
  InlineVector<Transfer*, 2> open;
  try {
    for (Transfer& transfer : transfers) {
      open.push_back(&transfer);
      post(transfer);
    }
    for (uint64_t progress = 0; !open.empty();) {
      const bool busy = advance_transfers().was_done;
      for (size_t index = open.size(); index-- > 0;) {
        if (!has_finished(*open[index])) continue;
        open[index] = open.back();
        open.pop_back();
      }
      // Setting other messages aside does not put off the timeout.
      const uint64_t before = std::exchange(progress, 0);
      for (const Transfer& transfer : transfers) progress += transfer.progress();
      if (progress != before) waiter_.restart();
      if (open.empty()) break;
      if (busy) waiter_.check_health();
      if (progress != before) continue;
      const Stall stall = stall_of(*open[0], timeout);
      busy ? waiter_.mind_timeout(stall) : waiter_.pause(stall);
    }
  } catch (const std::exception&) {
    for (Transfer* transfer : open) abandon(*transfer);
    throw;
  }
}

// Only a receive waits here, and that comes last.
bool Engine::take_shortcut(const Transfer& transfer, Duration timeout) {
  check_health_for(transfer);
  Mailbox::Shortcut outcome = mailbox_.try_shortcut(transfer);
  for (; outcome == Mailbox::Shortcut::kNotYet; outcome = mailbox_.try_shortcut(transfer)) {
    waiter_.pause(stall_of(transfer, timeout));
  }
  waiter_.restart();
  return outcome == Mailbox::Shortcut::kDone;
}

void Engine::enter(Task& task) {
  log_.enter(task.plan->signature);
  task.cursor = {.number = log_.number(), .stamp = log_.digest()};
  if (observer_) [[unlikely]] {
    task.timeline.begin();
  }
  waiter_.check_health();
  if (fence_plan_) [[unlikely]] {
    plan_fence(task);
  } else if (log_.number() % kCheckpointCalls == 0) [[unlikely]] {
    board_.ring_all();
    task.cursor.unchecked_ranks = board_.size();
  }
}

void Engine::plan_fence(Task& task) {
  if (!synchronises(task.plan->signature.collective())) {
    if (log_.number() - last_synchronising_ <= kFenceCalls) return;
    task.cursor.unchecked_ranks = board_.size();
    fence_.cursor = {.number = task.cursor.number, .stamp = task.cursor.stamp};
  }
  last_synchronising_ = log_.number();
}

Progress Engine::advance(Task& task) {
  if (!observer_) [[likely]] {
    return advance_unobserved(task);
  }
  const auto poll_start = Clock::now();
  const Progress outcome = advance_unobserved(task);
  if (outcome == Progress::kFinished) {
    task.timeline.end(*observer_, activity_of(task), poll_start, false);
  } else {
    task.timeline.note(*observer_, activity_of(task), poll_start, task.progress(),
                       outcome == Progress::kBlocked ? task.cursor.awaited_peer : -1);
  }
  return outcome;
}

Progress Engine::advance_unobserved(Task& task) {
  if (task.cursor.unchecked_ranks != 0) [[unlikely]] {
    if (!(fence_plan_ ? pass_fence(task) : pass_checkpoint(task.cursor))) return Progress::kBlocked;
  }
  const Progress outcome = executor_.advance(task);
  if (outcome == Progress::kFinished) log_.complete(task.cursor.number);
  if (outcome == Progress::kRoundEnded) waiter_.check_health();
  if (outcome == Progress::kWrongStamp) throw_wrong_stamp(task);
  return outcome;
}

bool Engine::pass_checkpoint(Cursor& cursor) {
  for (; cursor.unchecked_ranks != 0; --cursor.unchecked_ranks) {
    cursor.awaited_peer = cursor.unchecked_ranks - 1;
    const uint64_t entered = board_.record(cursor.awaited_peer).entered.load();
    if (entered < cursor.number - kCheckpointCalls) return false;
  }
  throw_any_mismatch();
  return true;
}

bool Engine::pass_fence(Task& task) {
  Progress outcome = Progress::kRoundEnded;
  while (outcome == Progress::kRoundEnded) outcome = executor_.advance(fence_);
  if (outcome == Progress::kWrongStamp) throw_wrong_stamp(fence_);
  task.cursor.awaited_peer = fence_.cursor.awaited_peer;
  if (outcome == Progress::kFinished) task.cursor.unchecked_ranks = 0;
  return outcome == Progress::kFinished;
}

void Engine::throw_wrong_stamp(const Task& task) const {
  const int peer = task.cursor.awaited_peer;
  const int rank = board_.rank();
  const auto is_unknown = [&] {
    return board_.is_remote(peer) && board_.record(peer).entered.load() < task.cursor.number;
  };
  // The first answer may be to an earlier question, and older than the message.
  for (int answers = 0; answers < 2 && is_unknown() && board_.outlook()->consult(peer); ++answers) {
    throw_any_mismatch();
  }
  throw_any_mismatch();
  if (is_unknown()) {
    throw Error(
        RF_ERROR_MISMATCH,
        fmt::format("call {}: rank {} called {}, rank {} differs in this call or an earlier "
                    "one, and does not answer to say how",
                    task.cursor.number, rank,
                    describe(recorded_signature(board_.own(), task.cursor.number)), peer),
        {std::min(rank, peer), std::max(rank, peer)}, task.cursor.number);
  }
  const uint64_t expected = task.plan->schedule.steps[task.cursor.step].label;
  if (expected == 0) {
    throw Error(RF_ERROR_INTERNAL, fmt::format("rank {} sent a message out of turn", peer), {peer});
  }
  // The histories agree, so what is left of the stamp is the sender's label.
  throw Error(RF_ERROR_MISMATCH,
              fmt::format("call {}: in {}, rank {} sends ({}) to rank {}, which expects ({})",
                          task.cursor.number, collective_name(task.plan->signature.collective()),
                          peer, describe_label(executor_.found_stamp() ^ task.cursor.stamp), rank,
                          describe_label(expected)),
              {std::min(rank, peer), std::max(rank, peer)}, task.cursor.number);
}

void Engine::throw_any_mismatch() const {
  if (std::optional<Error> mismatch = find_mismatch(board_)) throw *std::move(mismatch);
}

void Engine::post(Transfer& transfer) {
  if (observer_) transfer.timeline.begin();
  check_health_for(transfer);
  mailbox_.post(transfer);
}

void Engine::check_health_for(const Transfer& transfer) {
  // What a peer sent before it went can still be received.
  waiter_.check_health(transfer.sending ? transfer.peer : -1);
  if (!board_.has_trouble() || !board_.record(transfer.peer).is_gone()) waiter_.check_bystanders();
}

bool Engine::probe(int peer, int tag) {
  if (mailbox_.probe(peer, tag)) return true;
  waiter_.check_health();
  waiter_.check_bystanders();
  return false;
}

Mailbox::Work Engine::advance_transfers() {
  if (!observer_) return mailbox_.advance();
  poll_start_ = Clock::now();
  // Those that go on have something to note too.
  return {mailbox_.advance().was_done, SIZE_MAX};
}

bool Engine::has_finished(Transfer& transfer) {
  if (!observer_) return transfer.is_done();
  if (transfer.is_done()) {
    transfer.timeline.end(*observer_, activity_of(transfer), poll_start_, false);
  } else {
    transfer.timeline.note(*observer_, activity_of(transfer), poll_start_, transfer.progress(),
                           transfer.peer);
  }
  return transfer.is_done();
}

void Engine::abandon(Task& task) {
  if (observer_) task.timeline.end(*observer_, activity_of(task), Clock::now(), true);
}

void Engine::abandon(Transfer& transfer) {
  if (observer_) transfer.timeline.end(*observer_, activity_of(transfer), Clock::now(), true);
}

void Engine::finalize(Duration timeout) {
  waiter_.check_health();
  refuse_unreceived_sends();
  if (!transport_) return;
  // Ranks that wait for more from this one must not in turn be waited for.
  board_.own().presence.store(Presence::kDeparted);
  board_.raise_trouble();
  const Clock::time_point start = Clock::now();
  // Other hosts tell by themselves only if they finalize too. Each is given the same moment for it.
  const auto await = [&](const Stall& stall, const auto& is_done) {
    while (!is_done()) {
      if (board_.is_remote(stall.peer)) board_.outlook()->ask(stall.peer, Clock::now() - start);
      waiter_.pause(stall);
    }
    waiter_.restart();
  };
  for (int peer = 0; peer < board_.size(); ++peer) {
    await({"finalize", peer, timeout},
          [&] { return board_.record(peer).completed.load() >= log_.number(); });
  }
  throw_any_mismatch();
  for (int peer = 0; peer < board_.size(); ++peer) {
    await({"finalize, with a send that is not yet received,", peer, timeout, true},
          [&] { return peer == board_.rank() || mailbox_.is_delivered_to(peer); });
  }
  refuse_unreceived_sends();
}

void Engine::refuse_unreceived_sends() {
  std::vector<int> senders;
  for (int peer = 0; peer < board_.size(); ++peer) {
    if (mailbox_.holds_any(peer) || (peer != board_.rank() && !transport_->is_drained_from(peer))) {
      senders.push_back(peer);
    }
  }
  if (senders.empty()) return;
  const std::string message = fmt::format("rank {} finalized without receiving a send from {}",
                                          board_.rank(), describe_ranks(senders));
  if (!mailbox_.holds_any(board_.rank())) {
    senders.insert(std::ranges::lower_bound(senders, board_.rank()), board_.rank());
  }
  throw Error(RF_ERROR_MISMATCH, message, senders);
}

}  // namespace rf::engine
