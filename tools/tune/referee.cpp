#include "tune/referee.hpp"

namespace rf::tune {

Referee::Referee(bench::Backend& world, bool spans_hosts) : world_(world) {
  if (!spans_hosts) fence_.emplace(world);
}

double Referee::shortest_sample_seconds() const { return fence_ ? 100e-6 : 1e-3; }

void Referee::line_up() {
  if (fence_) return fence_->wait();
  world_.run({bench::Collective::kBarrier});
}

double Referee::agree_on_seconds(Clock::time_point start, Clock::time_point end) {
  if (!fence_) return greatest(to_seconds(end - start));
  const bench::Summary summary = fence_->exchange({.start = start, .end = end});
  return to_seconds(summary.last_end - summary.first_start);
}

bool Referee::is_any_wrong(uint64_t own_wrong) {
  if (!fence_) return greatest(static_cast<double>(own_wrong)) != 0;
  return fence_->exchange({.wrong = own_wrong}).wrong != 0;
}

double Referee::greatest(double own) {
  auto* const bytes = reinterpret_cast<std::byte*>(&own);
  world_.run({bench::Collective::kAllReduce, bytes, bytes, 1, RF_F64, RF_MAX});
  return own;
}

}  // namespace rf::tune
