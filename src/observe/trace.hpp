// This process's share of a trace: its tracks, and the events that are not yet in the file.
#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "engine/observer.hpp"
#include "observe/trace_file.hpp"

namespace rf::observe {

struct Wait {
  int rank;  // In the original communicator.
  engine::Interval interval;
};

struct Slice {
  std::string_view name;
  std::string_view arguments;  // The members of a JSON object.
  engine::Interval interval;
  std::span<const Wait> waits;  // In order of time.
};

// Any thread may use it. A thread of its own writes the events soon, so that the last calls of a
// job that hangs or is killed are in the file.
class Trace {
 public:
  explicit Trace(std::shared_ptr<const TraceFile> file);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  void add_track(int rank);
  // The slices of a rank come in the order of their ends.
  void add_slice(int rank, const Slice& slice);

  // Gives up after a while, since exit may have been called from a signal handler.
  void flush_at_exit();
  void flush();

 private:
  // The format allows no overlap on a track, so slices that do overlap go to further lanes.
  struct Track {
    int first_id = 0;
    std::vector<Clock::time_point> lane_ends;
  };

  [[nodiscard]] size_t choose_lane(int rank, Track& track, Clock::time_point start);
  void add_lane(int rank, Track& track);
  void begin_event(int id, engine::Interval interval);
  void write_events(std::unique_lock<std::mutex>& lock);
  void write_now_and_then();

  std::shared_ptr<const TraceFile> file_;
  std::mutex mutex_;
  std::condition_variable stop_requested_;
  std::map<int, Track> tracks_;
  std::string events_;
  bool stopping_ = false;
  std::mutex file_mutex_;  // Taken after mutex_. It guards the next.
  bool has_lost_events_ = false;
  std::thread writer_;
};

}  // namespace rf::observe
