#include "async/backlog.hpp"

namespace rf::async {
namespace {

using engine::Progress;
using engine::Task;

constexpr size_t kMostEntered = 64;
static_assert(kMostEntered <= engine::kCheckpointCalls);

// As in Stopwatch: time that this process spent suspended hardly counts.
constexpr Duration kLongestInterval = std::chrono::seconds(1);

}  // namespace

Backlog::Span Backlog::Span::of(const void* data, size_t bytes) {
  const auto start = reinterpret_cast<uintptr_t>(data);
  return bytes == 0 ? Span() : Span{start, start + bytes};
}

void Backlog::add(Operation& operation) {
  operation.seen_progress.reset();
  operation.is_paused = operation.script != nullptr;
  Task* task = operation.task();
  if (task != nullptr) task->cursor = {};
  (task != nullptr ? collectives_ : transfers_).push_back(operation);
  if (operation.script) operation.script->begin();
  if (task != nullptr) return;
  if (operation.script) (void)operation.script->resume(operation.work);
  post(operation);
}

void Backlog::post(Operation& operation) {
  operation.is_paused = false;
  engine_.post(*operation.transfer());
}

bool Backlog::advance() {
  bool progressed = advance_transfers();
  progressed |= resume_transfers();
  progressed |= advance_collectives();
  if (empty()) return progressed;
  const Duration tick = coarse_now();
  if (std::exchange(last_tick_, tick) != tick || (!progressed && board_.has_trouble())) inspect();
  return progressed;
}

engine::Awaited Backlog::awaited() const {
  if (awaits_device()) return {board_.rank()};
  if (Operation* oldest = collectives_.front()) {
    const Task& task = *oldest->task();
    return {task.cursor.awaited_peer, task.position()};
  }
  return {transfers_.front()->transfer()->peer};
}

void Backlog::fail(const Error& error) {
  for (Operations* list : {&collectives_, &transfers_, &paused_transfers_}) {
    while (Operation* operation = list->pop_front()) {
      if (operation->is_paused) {
        // The engine has nothing of it.
      } else if (operation->transfer() != nullptr) {
        engine_.abandon(*operation->transfer());
      } else if (operation->task()->cursor.number != 0) {
        engine_.abandon(*operation->task());
      }
      if (operation->script) operation->script->abandon();
      operation->error = &error;
      finished_.push_back(*operation);
    }
  }
  entered_ = 0;
}

bool Backlog::advance_collectives() {
  bool progressed = false;
  while (Operation* oldest = collectives_.front()) {
    if (oldest->is_paused) {
      const Script::Next next = oldest->script->resume(oldest->work);
      if (next == Script::Next::kWait) return progressed;
      progressed = true;
      oldest->is_paused = false;
      if (next == Script::Next::kEnd) finished_.push_back(*collectives_.pop_front());
      continue;
    }
    Task& task = *oldest->task();
    if (entered_ == 0) {
      enter(*oldest);
      // Sending in a burst lets the cache lines of the messages travel together.
      if (oldest->next != nullptr) run_ahead();
      progressed = true;
    }
    const uint64_t before = task.progress();
    const Progress outcome = engine_.advance(task);
    if (outcome != Progress::kFinished) {
      progressed |= outcome == Progress::kRoundEnded || task.progress() != before;
      return (outcome == Progress::kBlocked && run_ahead()) || progressed;
    }
    oldest->is_paused = oldest->script != nullptr;
    if (!oldest->is_paused) finished_.push_back(*collectives_.pop_front());
    --entered_;
    progressed = true;
  }
  return progressed;
}

bool Backlog::advance_transfers() {
  if (transfers_.empty()) return false;
  const auto [busy, finished] = engine_.advance_transfers();
  bool any_finished = false;
  const auto retire = [&](Operation& operation) {
    if (!engine_.has_finished(*operation.transfer())) return false;
    // To those that were posted later, this counts as progress.
    if (operation.next != nullptr) operation.next->seen_progress.reset();
    operation.seen_progress.reset();
    operation.is_paused = operation.script != nullptr;
    (operation.is_paused ? paused_transfers_ : finished_).push_back(operation);
    return any_finished = true;
  };
  transfers_.remove_if(retire, finished);
  if (busy && !transfers_.empty()) engine_.check_health();
  return busy || any_finished;
}

bool Backlog::resume_transfers() {
  bool progressed = false;
  for (const Operation* last = paused_transfers_.back(); last != nullptr;) {
    Operation& operation = *paused_transfers_.front();
    if (&operation == last) last = nullptr;
    const Script::Next next = operation.script->resume(operation.work);
    paused_transfers_.pop_front();
    if (next == Script::Next::kWait) {
      paused_transfers_.push_back(operation);
      continue;
    }
    progressed = true;
    operation.seen_progress.reset();
    (next == Script::Next::kEnd ? finished_ : transfers_).push_back(operation);
    if (next == Script::Next::kStep) post(operation);
  }
  return progressed;
}

void Backlog::enter(Operation& operation) {
  Task& task = *operation.task();
  const Span output = Span::of(task.output, task.plan->recv_bytes);
  if (entered_++ == 0) outputs_ = {};
  outputs_ = {std::min(outputs_.start, output.start), std::max(outputs_.end, output.end)};
  last_entered_ = &operation;
  engine_.enter(task);
}

bool Backlog::run_ahead() {
  bool progressed = false;
  while (true) {
    Task& last = *last_entered_->task();
    if (last.cursor.round == 0) {
      const uint64_t before = last.progress();
      engine_.send_ahead(last);
      progressed |= last.progress() != before;
    }
    Operation* next = last_entered_->next;
    if (next == nullptr || next->script || last_entered_->script || entered_ == kMostEntered ||
        !engine_.can_enter_after(last) || reads_pending_output(*next->task())) {
      return progressed;
    }
    enter(*next);
  }
}

bool Backlog::reads_pending_output(const Task& task) const {
  const Span input = Span::of(task.input, task.plan->send_bytes);
  if (!input.overlaps(outputs_)) return false;
  for (Operation* earlier = collectives_.front(); earlier != last_entered_->next;
       earlier = earlier->next) {
    const Task& other = *earlier->task();
    if (input.overlaps(Span::of(other.output, other.plan->recv_bytes))) return true;
  }
  return false;
}

// An operation's timeout runs while neither it nor any before it moves, as it would if they had all
// been blocking calls. What is awaited may have come just before the trouble did, so each verdict
// is followed by one more look.
void Backlog::inspect() {
  const Clock::time_point now = Clock::now();
  const Duration interval =
      std::min<Duration>(now - std::exchange(last_inspection_, now), kLongestInterval);
  if (!collectives_.empty()) inspect_collectives(interval);
  inspect_transfers(interval);
  inspect_paused_transfers(interval);
}

void Backlog::inspect_collectives(Duration interval) {
  Operation& oldest = *collectives_.front();
  const Task& task = *oldest.task();
  const uint64_t progress = (task.cursor.number << 40) + task.progress();
  const bool has_moved = oldest.note_progress(progress, interval);
  const Operation* judged = &oldest;
  for (Operation* later = oldest.next; later != nullptr; later = later->next) {
    later->note_progress(progress, interval);
    if (later->stalled >= later->timeout) judged = later;
  }
  if (has_moved) return;
  std::optional<Error> verdict =
      oldest.is_paused
          ? diagnose_pause(*oldest.script, *judged)
          : engine::diagnose(board_, engine::stall_of(task, judged->timeout), judged->stalled);
  if (verdict && !advance_collectives()) throw *std::move(verdict);
}

void Backlog::inspect_transfers(Duration interval) {
  bool earlier_has_moved = false;
  int healthy_peer = -1;
  for (Operation* operation = transfers_.front(); operation != nullptr;
       operation = operation->next) {
    const engine::Transfer& transfer = *operation->transfer();
    const uint64_t progress = transfer.progress();
    const bool has_moved = operation->note_progress(progress, interval);
    earlier_has_moved |= has_moved;
    if (earlier_has_moved) operation->stalled = {};
    const bool is_late = operation->stalled >= operation->timeout;
    if (has_moved || (transfer.peer == healthy_peer && !is_late)) continue;
    engine::Stall stall = engine::stall_of(transfer, operation->timeout);
    if (operation->script) stall.activity = operation->script->name();
    std::optional<Error> verdict = engine::diagnose(board_, stall, operation->stalled);
    healthy_peer = transfer.peer;
    if (!verdict) continue;
    // A rank that is gone may have left this message behind many others.
    const bool may_come = advance_transfers() && verdict->status() != RF_ERROR_TIMEOUT;
    if (may_come || transfer.progress() != progress || !operation->seen_progress) return;
    throw *std::move(verdict);
  }
}

void Backlog::inspect_paused_transfers(Duration interval) {
  for (Operation* operation = paused_transfers_.front(); operation != nullptr;
       operation = operation->next) {
    if (operation->note_progress(0, interval)) continue;
    std::optional<Error> verdict = diagnose_pause(*operation->script, *operation);
    if (!verdict) continue;
    if (resume_transfers()) return;
    throw *std::move(verdict);
  }
}

std::optional<Error> Backlog::diagnose_pause(const Script& script, const Operation& judged) const {
  const int rank = board_.rank();
  std::optional<Error> verdict =
      engine::diagnose(board_, {script.name(), rank, kForever}, judged.stalled);
  if (verdict || judged.stalled < judged.timeout) return verdict;
  return Error(RF_ERROR_TIMEOUT,
               fmt::format("{} on rank {} timed out after {:g} s waiting for its CUDA stream",
                           script.name(), rank, to_seconds(judged.timeout)),
               {rank});
}

}  // namespace rf::async
