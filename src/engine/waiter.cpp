#include "engine/waiter.hpp"

#include "engine/diagnosis.hpp"

namespace rf::engine {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

// Waking a sleeper takes tens of microseconds, and a yield one or two.
constexpr Duration kSpinTime = microseconds(200);
constexpr Duration kCrowdedSpinTime = microseconds(30);
constexpr Duration kYieldTime = milliseconds(1);
constexpr uint32_t kFewestYields = 4;
constexpr uint32_t kPollsPerClockRead = 16;

// How long a call may go on, to see if it can finish, after the failure of a rank it does not need.
constexpr Duration kGrace = milliseconds(400);

}  // namespace

void Waiter::pause_slowly(Awaited awaited) {
  if (stage_ == Stage::kSpinning) {
    if (polls_ % kPollsPerClockRead != 1) {
      cpu_relax();
      return;
    }
    if (polls_ <= kQuickPolls) {
      if (sharing_.should_yield(awaited)) yield(awaited);
      return;
    }
  }
  if (!patience_) patience_.emplace(timeout_, callback_, board_.rank());
  if (stage_ == Stage::kArmed) {
    sleep(awaited, *patience_);
    return;
  }
  const Duration waited = patience_->elapsed();
  if (waited > kYieldTime && yields_ >= kFewestYields) {
    stage_ = Stage::kArmed;
    board_.doorbells()[board_.rank()].arm();
    return;
  }
  if (waited > (sharing_.is_crowded() ? kCrowdedSpinTime : kSpinTime)) stage_ = Stage::kYielding;
  if (stage_ == Stage::kYielding || sharing_.should_yield(awaited)) {
    ++yields_;
    yield(awaited);
  }
}

void Waiter::yield(Awaited awaited) {
  sharing_.yield(awaited);
  // In a crowd, the next pause should decide afresh.
  polls_ = round_up(polls_, kPollsPerClockRead);
}

void Waiter::sleep(Awaited awaited, Patience& patience) {
  if (verdict_) throw Error(*verdict_);
  const Duration now = coarse_now();
  board_.own().heartbeat.store(now.count(), std::memory_order_relaxed);
  board_.find_the_dead_if_due(now);

  std::optional<Trouble> trouble = find_trouble(board_, pairwise_ ? awaited.peer : -1);
  if (trouble && (trouble->blocks_this_rank || patience.elapsed() > kGrace)) {
    verdict_ = std::move(trouble->error);
  } else if (patience.has_run_out()) {
    board_.find_the_dead();
    trouble = find_trouble(board_, pairwise_ ? awaited.peer : -1);
    verdict_ = trouble ? std::move(trouble->error)
                       : timeout_error(board_, activity_, awaited.peer, timeout_);
  } else {
    os::Doorbell& doorbell = board_.doorbells()[board_.rank()];
    doorbell.sleep(patience.next_nap());
    doorbell.arm();
  }
}

void Waiter::end_long_wait() {
  if (stage_ == Stage::kArmed) board_.doorbells()[board_.rank()].disarm();
  stage_ = Stage::kSpinning;
  yields_ = 0;
  patience_.reset();
  verdict_.reset();
}

void Waiter::check_health_slowly(Duration now, int needed_peer) {
  if (now != last_check_) sharing_.settle(now);
  last_check_ = now;
  board_.find_the_dead_if_due(now);
  if (!board_.has_trouble()) return;
  std::optional<Trouble> trouble = find_trouble(board_, needed_peer, true);
  if (!trouble) return;
  if (trouble->blocks_this_rank) throw std::move(trouble->error);
  if (!distant_trouble_) distant_trouble_seen_ = now;
  distant_trouble_ = std::move(trouble->error);
}

void Waiter::check_bystanders() const {
  if (!distant_trouble_) return;
  // A rank that has done its work may well exit a moment before the others.
  const bool may_be_harmless = distant_trouble_->status() == RF_ERROR_PEER_LOST;
  if (!may_be_harmless || last_check_ - distant_trouble_seen_ > kGrace) {
    throw Error(*distant_trouble_);
  }
}

}  // namespace rf::engine
