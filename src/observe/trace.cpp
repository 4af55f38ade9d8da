#include "observe/trace.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/cancellation.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/settings.hpp"
#include "base/sizes.hpp"
#include "os/at_exit.hpp"
#include "os/thread.hpp"

namespace rf::observe {
namespace {

constexpr Duration kWriteInterval = std::chrono::milliseconds(50);
constexpr size_t kMostBytesHeld = 256 * kKiB;
constexpr size_t kMostLanes = 16;
constexpr int kIdsPerTrack = 100;
// Viewers read times as floating point, and must not find that neighbours overlap.
constexpr Duration kGap = std::chrono::nanoseconds(4);

}  // namespace

Trace::Trace(std::shared_ptr<const TraceFile> file)
    : file_(std::move(file)),
      writer_(os::start_thread("rankfold-trace", [this] { write_now_and_then(); })) {}

Trace::~Trace() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  stop_requested_.notify_one();
  writer_.join();
}

void Trace::add_track(int rank) {
  std::unique_lock lock(mutex_);
  if (tracks_.contains(rank)) return;
  // Another process may have a rank of this number, in a communicator of its own.
  Track track{kIdsPerTrack * (1 + file_->claim_number(rank, kMaxRanks)), {}};
  add_lane(rank, track);
  tracks_.emplace(rank, std::move(track));
  write_events(lock);
}

void Trace::add_slice(int rank, const Slice& slice) {
  std::unique_lock lock(mutex_);
  Track& track = tracks_.at(rank);
  const size_t lane = choose_lane(rank, track, slice.interval.start);
  const int id = track.first_id + static_cast<int>(lane);
  const auto start = std::max(slice.interval.start, track.lane_ends[lane]);
  const auto end = std::max(slice.interval.end, start);
  track.lane_ends[lane] = end + kGap;

  const size_t whole_events = events_.size();
  try {
    begin_event(id, {start, end});
    events_.append(slice.name).append(R"(","cat":"call","args":{)");
    events_.append(slice.arguments).append("}}");
    auto free_from = start + kGap;
    for (const Wait& wait : slice.waits) {
      const engine::Interval inside{std::max(wait.interval.start, free_from),
                                    std::min(wait.interval.end, end - kGap)};
      if (inside.end <= inside.start) continue;
      free_from = inside.end + kGap;
      begin_event(id, inside);
      fmt::format_to(std::back_inserter(events_),
                     R"(wait for rank {0}","cat":"wait","args":{{"rank":{0}}}}})", wait.rank);
    }
  } catch (const std::bad_alloc&) {
    events_.resize(whole_events);
  }
  if (events_.size() >= kMostBytesHeld) write_events(lock);
}

size_t Trace::choose_lane(int rank, Track& track, Clock::time_point start) {
  const std::vector<Clock::time_point>& ends = track.lane_ends;
  const auto free = std::ranges::find_if(ends, [&](auto end) { return end - kGap <= start; });
  if (free != ends.end()) return free - ends.begin();
  // The slice then loses its start.
  if (ends.size() == kMostLanes) return std::ranges::min_element(ends) - ends.begin();
  add_lane(rank, track);
  return ends.size() - 1;
}

void Trace::add_lane(int rank, Track& track) {
  const size_t lane = track.lane_ends.size();
  events_ += fmt::format(
      R"({}{{"ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":"rank {}{}"}}}})",
      kEventPrefix, track.first_id + static_cast<int>(lane), rank,
      lane == 0 ? "" : fmt::format(", overlap {}", lane));
  track.lane_ends.emplace_back();
}

// Up to the opening quote of the name. Times are in microseconds.
void Trace::begin_event(int id, engine::Interval interval) {
  const int64_t start = Duration(interval.start.time_since_epoch()).count();
  const int64_t length = Duration(interval.end - interval.start).count();
  events_ +=
      fmt::format(R"({}{{"ph":"X","pid":1,"tid":{},"ts":{}.{:03},"dur":{}.{:03},"name":")",
                  kEventPrefix, id, start / 1000, start % 1000, length / 1000, length % 1000);
}

void Trace::flush() {
  std::unique_lock lock(mutex_);
  write_events(lock);
}

void Trace::flush_at_exit() {
  std::unique_lock lock = os::lock_at_exit(mutex_);
  if (lock && os::lock_at_exit(file_mutex_)) write_events(lock);
}

// A full disk costs events, and not the job.
void Trace::write_events(std::unique_lock<std::mutex>& lock) {
  const NoCancellation no_cancellation;
  std::unique_lock file_lock(file_mutex_);
  if (events_.empty()) return;
  const std::string events = std::exchange(events_, {});
  const int rank = tracks_.begin()->first;
  // A stopped process may hold the file for seconds, and calls must go on meanwhile.
  lock.unlock();
  try {
    file_->append(events);
  } catch (const std::exception& error) {
    if (!std::exchange(has_lost_events_, true)) {
      print_for_rank(rank, fmt::format("the trace is incomplete: {}", error.what()));
    }
  }
  file_lock.unlock();
  lock.lock();
}

void Trace::write_now_and_then() {
  std::unique_lock lock(mutex_);
  while (!stop_requested_.wait_for(lock, kWriteInterval, [&] { return stopping_; })) {
    write_events(lock);
  }
  write_events(lock);
}

}  // namespace rf::observe
