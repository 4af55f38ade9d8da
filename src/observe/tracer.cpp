#include "observe/tracer.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rf::observe {
namespace {

// A large call may wait once for each of its chunks.
constexpr size_t kMostWaitsShown = 32;

Duration length_of(const Wait& wait) { return wait.interval.end - wait.interval.start; }

}  // namespace

void Tracer::waited(const engine::Activity& activity, int peer, engine::Interval interval) {
  Waits& waits = waits_[activity.identity];
  waits.total += interval.end - interval.start;
  waits.longest.push_back({place_.original(peer), interval});
  if (waits.longest.size() > kMostWaitsShown) {
    waits.longest.erase(std::ranges::min_element(waits.longest, {}, length_of));
  }
}

void Tracer::ended(const engine::Activity& activity, engine::Interval interval, bool failed) {
  const auto entry = waits_.extract(activity.identity);
  const Waits none;
  const Waits& waits = entry ? entry.mapped() : none;

  arguments_.clear();
  const auto out = std::back_inserter(arguments_);
  if (activity.signature != nullptr) {
    // A communicator's collectives run in order, so each is shown from when its turn came.
    const auto turn = std::clamp(last_collective_end_, interval.start, interval.end);
    describe_collective(activity, turn - interval.start);
    interval.start = turn;
    last_collective_end_ = interval.end;
  } else {
    fmt::format_to(out, R"("peer":{},"tag":{})", place_.original(activity.peer), activity.tag);
  }
  fmt::format_to(out, R"(,"bytes":{},"waited_ns":{},"comm":"{:08x}","comm_rank":{})",
                 activity.bytes, waits.total.count(), place_.communicator >> 32, place_.rank);
  if (failed) arguments_ += R"(,"failed":true)";
  trace_.add_slice(place_.original(place_.rank),
                   {activity.name, arguments_, interval, waits.longest});
}

void Tracer::describe_collective(const engine::Activity& activity, Duration queued) {
  if (*activity.signature != described_) {
    description_ = describe(*activity.signature);
    described_ = *activity.signature;
  }
  const auto out = std::back_inserter(arguments_);
  fmt::format_to(out, R"("call":{},"signature":"{}","algorithm":"{}")", activity.number,
                 description_, activity.algorithm);
  if (queued > Duration::zero()) fmt::format_to(out, R"(,"queued_ns":{})", queued.count());
}

}  // namespace rf::observe
