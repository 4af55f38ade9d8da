#include "engine/waiter.hpp"

#include <sched.h>

#include "base/knob.hpp"
#include "engine/diagnosis.hpp"

namespace rf::engine {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

// Waking a sleeper takes tens of microseconds, and a yield one or two.
constexpr Duration kSpinTime = microseconds(200);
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
      if (holds_up_a_rank(awaited)) yield(awaited);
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
  if (waited > (crowded_ ? microseconds(KNOB(SPIN, 30)) : kSpinTime)) stage_ = Stage::kYielding;
  if (stage_ == Stage::kYielding || holds_up_a_rank(awaited)) {
    ++yields_;
    yield(awaited);
  }
}

// A rank on the same core that is further along, or as far, would only hand the core back.
bool Waiter::holds_up_a_rank(Awaited awaited) {
  const uint32_t cpu = publish_cpu();
  const auto shares_core = [&](int rank) {
    return board_.cpu(rank).load(std::memory_order_relaxed) == cpu;
  };
  if (shares_core(awaited.peer)) return true;
  if (!crowded_) return false;
  if (awaited.position == 0 || KNOB(YIELD, 0)) return true;
  for (int rank = 0; rank < board_.size(); ++rank) {
    if (rank != board_.rank() && shares_core(rank) &&
        board_.record(rank).position.load(std::memory_order_relaxed) < awaited.position) {
      return true;
    }
  }
  return false;
}

void Waiter::yield(Awaited awaited) {
  board_.own().position.store(awaited.position, std::memory_order_relaxed);
  sched_yield();
  // In a crowd, the next pause should decide afresh.
  polls_ = round_up(polls_, kPollsPerClockRead);
}

void Waiter::sleep(Awaited awaited, Patience& patience) {
  if (verdict_) throw *verdict_;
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

uint32_t Waiter::publish_cpu() {
  const auto cpu = static_cast<uint32_t>(sched_getcpu() + 1);
  std::atomic<uint32_t>& published = board_.cpu(board_.rank());
  if (published.load(std::memory_order_relaxed) != cpu) {
    published.store(cpu, std::memory_order_relaxed);
  }
  return cpu;
}

void Waiter::check_health_slowly(Duration now, int needed_peer) {
  last_check_ = now;
  publish_cpu();
  board_.find_the_dead_if_due(now);
  if (!board_.has_trouble()) return;
  std::optional<Trouble> trouble = find_trouble(board_, needed_peer);
  if (!trouble) return;
  if (trouble->blocks_this_rank) throw std::move(trouble->error);
  if (!distant_trouble_) {
    distant_trouble_ = std::move(trouble->error);
    distant_trouble_seen_ = now;
  }
}

void Waiter::check_bystanders() const {
  if (distant_trouble_ && last_check_ - distant_trouble_seen_ > kGrace) throw *distant_trouble_;
}

}  // namespace rf::engine
