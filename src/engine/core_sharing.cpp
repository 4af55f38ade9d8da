#include "engine/core_sharing.hpp"

#include <sched.h>

#include <algorithm>

namespace rf::engine {
namespace {

constexpr Duration kShortestMoveInterval = std::chrono::milliseconds(4);
constexpr Duration kLongestMoveInterval = std::chrono::seconds(1);

}  // namespace

// A rank on the same core that is further along, or as far, would only hand the core back.
bool CoreSharing::should_yield(Awaited awaited) const {
  const uint32_t cpu = publish_cpu();
  const auto shares_core = [&](int slot) {
    return board_.cpu(slot).load(std::memory_order_relaxed) == cpu;
  };
  if (!board_.is_remote(awaited.peer) && shares_core(board_.slot_of(awaited.peer))) return true;
  if (!crowded_) return false;
  // Other hosts may be containers on this machine, whose ranks cannot be seen from here.
  if (awaited.position == 0 || board_.outlook() != nullptr) return true;
  for (int rank = 0; rank < board_.size(); ++rank) {
    if (rank != board_.rank() && shares_core(rank) &&
        board_.record(rank).position.load(std::memory_order_relaxed) < awaited.position) {
      return true;
    }
  }
  return false;
}

void CoreSharing::yield(Awaited awaited) const {
  board_.own().position.store(awaited.position, std::memory_order_relaxed);
  sched_yield();
}

uint32_t CoreSharing::publish_cpu() const {
  const auto cpu = static_cast<uint32_t>(sched_getcpu() + 1);
  std::atomic<uint32_t>& published = board_.cpu(board_.slot());
  if (published.load(std::memory_order_relaxed) != cpu) {
    published.store(cpu, std::memory_order_relaxed);
  }
  return cpu;
}

// The kernel is content to leave three busy ranks on one core and one on the next, which halves
// the speed of them all.
void CoreSharing::settle(Duration coarse_time) {
  const uint32_t cpu = publish_cpu();
  const Duration since_move = coarse_time - last_move_;
  if (!crowded_ || board_.outlook() != nullptr) return;
  if (since_move < move_interval_ || !move_to_quieter_core(cpu)) return;
  // If the kernel keeps undoing the move, it knows of load that the ranks cannot see.
  move_interval_ = since_move < 4 * move_interval_
                       ? std::min(2 * move_interval_, kLongestMoveInterval)
                       : kShortestMoveInterval;
  last_move_ = coarse_time;
  publish_cpu();
}

bool CoreSharing::move_to_quieter_core(uint32_t own_cpu) const {
  std::array<uint16_t, CPU_SETSIZE> ranks_on{};
  for (int rank = 0; rank < board_.size(); ++rank) {
    const uint32_t cpu = board_.cpu(rank).load(std::memory_order_relaxed);
    // Only the highest rank on a core moves, and only once it knows where all are.
    if (cpu == 0 || cpu > CPU_SETSIZE || (cpu == own_cpu && rank > board_.rank())) return false;
    ++ranks_on[cpu - 1];
  }
  int quietest = static_cast<int>(own_cpu) - 1;
  const int own_crowd = ranks_on[quietest];
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &board_.own().allowed_cpus) && ranks_on[cpu] < ranks_on[quietest]) {
      quietest = cpu;
    }
  }
  if (own_crowd < ranks_on[quietest] + 2) return false;

  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_ISSET(quietest, &allowed)) {
    cpu_set_t target;
    CPU_ZERO(&target);
    CPU_SET(quietest, &target);
    if (sched_setaffinity(0, sizeof target, &target) == 0) {
      sched_setaffinity(0, sizeof allowed, &allowed);
    }
  }
  return true;
}

}  // namespace rf::engine
