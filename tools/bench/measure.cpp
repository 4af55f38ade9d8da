#include "bench/measure.hpp"

#include <algorithm>
#include <numeric>
#include <thread>
#include <vector>

#include "bench/workload.hpp"

namespace rf::bench {
namespace {

// Long enough to hide the fence and the clock, short enough that most batches escape interrupts.
constexpr double kBatchSeconds = 500e-6;
// An interrupt can make a short batch look long, so a length must suffice this many times in a row.
constexpr int kBatchConfirmations = 3;
// How late one rank comes to the barrier that is checked.
constexpr std::chrono::milliseconds kBarrierDelay{2};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

// The calls that are made together: just one, unless they are grouped or non-blocking.
class Window {
 public:
  Window(Backend& backend, const Case& subject)
      : backend_(backend), mode_(subject.mode), calls_(subject.window) {
    workloads_.reserve(calls_.size());
    while (workloads_.size() < calls_.size())
      workloads_.emplace_back(backend, subject, workloads_.size());
  }

  void prepare() { std::ranges::for_each(workloads_, &Workload::prepare); }
  void prepare_poisoned() { std::ranges::for_each(workloads_, &Workload::prepare_poisoned); }

  void call() {
    if (mode_ == Mode::kBlocking) {
      for (const Workload& workload : workloads_) backend_.run(workload.call());
    } else {
      std::ranges::transform(workloads_, calls_.begin(), &Workload::call);
      backend_.run_together(calls_, mode_);
    }
  }

  [[nodiscard]] size_t count_wrong() const {
    size_t wrong = 0;
    for (const Workload& workload : workloads_) wrong += workload.count_wrong();
    return wrong;
  }

 private:
  Backend& backend_;
  Mode mode_;
  std::vector<Call> calls_;
  std::vector<Workload> workloads_;
};

// Every decision here is taken from summaries, so all ranks take it alike.
class Sampler {
 public:
  Sampler(Backend& backend, Fence& fence, const Case& subject, bool check_every_call)
      : backend_(backend),
        fence_(fence),
        subject_(subject),
        check_every_call_(check_every_call),
        window_(backend, subject) {}

  // In the worst call that was checked so far.
  [[nodiscard]] uint64_t wrong() const { return wrong_; }

  // Makes the first call and counts its errors.
  void check_first_call() {
    if (subject_.collective == Collective::kBarrier) return check_barrier_with_late_rank();
    window_.prepare_poisoned();
    window_.call();
    check_output();
  }

  void check_output() { note_wrong(window_.count_wrong()); }

  uint64_t choose_calls_per_sample() {
    if (check_every_call_) return 1;
    // With a fixed root, the senders in a batch would run ahead, and it would measure throughput.
    const bool can_run_ahead = describe(subject_.collective).has_root && subject_.root;
    if (can_run_ahead || size_of(subject_, backend_.size()) > kLargestBatchedSize) return 1;
    uint64_t calls = backend_.size();  // Each rank is the root equally often.
    for (int confirmed = 0; confirmed < kBatchConfirmations;) {
      const Summary sample = take_sample(calls);
      if (to_seconds(sample.last_end - sample.first_start) >= kBatchSeconds) {
        ++confirmed;
      } else {
        calls *= 2;
        confirmed = 0;
      }
    }
    return calls;
  }

  // Seconds per call in each sample. Stops when both minimums are met.
  std::vector<double> take_samples(uint64_t calls, size_t min_samples, double min_seconds) {
    std::vector<double> times;
    Clock::time_point begin;
    for (double elapsed = 0; times.size() < min_samples || elapsed < min_seconds;) {
      const Summary sample = take_sample(calls);
      if (times.empty()) begin = sample.first_start;
      times.push_back(to_seconds(sample.last_end - sample.first_start) / (calls * subject_.window));
      elapsed = to_seconds(sample.last_end - begin);
    }
    return times;
  }

 private:
  // The fences keep the rewrite for the first call out of every rank's interval.
  Summary take_sample(uint64_t calls) {
    window_.prepare();
    fence_.wait();
    const Clock::time_point start = Clock::now();
    window_.call();
    for (uint64_t call = 1; call < calls; ++call) {
      window_.prepare();
      window_.call();
    }
    const Report report{.start = start, .end = Clock::now()};
    const Summary summary = fence_.exchange(report);
    if (!check_every_call_) return summary;
    if (subject_.collective == Collective::kBarrier) {
      check_barrier(report, summary);
    } else {
      check_output();
    }
    return summary;
  }

  void check_barrier_with_late_rank() {
    fence_.wait();
    if (backend_.rank() == backend_.size() - 1) std::this_thread::sleep_for(kBarrierDelay);
    Report report{.start = Clock::now()};
    window_.call();
    report.end = Clock::now();
    check_barrier(report, fence_.exchange(report));
  }

  void check_barrier(const Report& own, const Summary& all) {
    note_wrong(own.end < all.last_start ? 1 : 0);
  }

  void note_wrong(uint64_t own) {
    wrong_ = std::max(wrong_, fence_.exchange({.wrong = own}).wrong);
  }

  Backend& backend_;
  Fence& fence_;
  const Case& subject_;
  bool check_every_call_;
  Window window_;
  uint64_t wrong_ = 0;
};

}  // namespace

Measurement measure(Backend& backend, Fence& fence, const Case& subject, const Budget& budget) {
  Sampler sampler(backend, fence, subject, budget.check_every_call);
  const Clock::time_point begin = fence.exchange({.start = Clock::now()}).last_start;
  sampler.check_first_call();
  const double first_call_seconds =
      to_seconds(fence.exchange({.end = Clock::now()}).last_end - begin);

  const uint64_t calls = sampler.choose_calls_per_sample();
  if (budget.warmup_samples) {
    sampler.take_samples(calls, *budget.warmup_samples, 0);
  } else {
    sampler.take_samples(calls, 0, budget.seconds / 4 - first_call_seconds);
  }
  const std::vector<double> times =
      budget.samples ? sampler.take_samples(calls, *budget.samples, 0)
                     : sampler.take_samples(calls, budget.min_samples, budget.seconds);
  sampler.check_output();
  return {.median_seconds = median(times),
          .mean_seconds = std::reduce(times.begin(), times.end()) / times.size(),
          .samples = times.size(),
          .calls_per_sample = calls * subject.window,
          .wrong = sampler.wrong()};
}

}  // namespace rf::bench
