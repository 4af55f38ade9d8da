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

double to_seconds(Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

// Every decision here is taken from summaries, so all ranks take it alike.
class Sampler {
 public:
  Sampler(Backend& backend, Fence& fence, const Case& subject)
      : backend_(backend), fence_(fence), subject_(subject), workload_(backend, subject) {}

  // Makes the first call and counts its errors.
  uint64_t check_first_call() {
    if (subject_.collective == Collective::kBarrier) return count_early_leavers();
    workload_.prepare_poisoned();
    workload_.call();
    return check_last_call();
  }

  uint64_t check_last_call() { return fence_.exchange({.wrong = workload_.count_wrong()}).wrong; }

  uint64_t choose_calls_per_sample() {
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
      times.push_back(to_seconds(sample.last_end - sample.first_start) / calls);
      elapsed = to_seconds(sample.last_end - begin);
    }
    return times;
  }

 private:
  // The fences keep the rewrite for the first call out of every rank's interval.
  Summary take_sample(uint64_t calls) {
    workload_.prepare();
    fence_.wait();
    const Clock::time_point start = Clock::now();
    workload_.call();
    for (uint64_t call = 1; call < calls; ++call) {
      workload_.prepare();
      workload_.call();
    }
    return fence_.exchange({.start = start, .end = Clock::now()});
  }

  uint64_t count_early_leavers() {
    fence_.wait();
    if (backend_.rank() == backend_.size() - 1) std::this_thread::sleep_for(kBarrierDelay);
    Report report{.start = Clock::now()};
    workload_.call();
    report.end = Clock::now();
    const bool left_early = report.end < fence_.exchange(report).last_start;
    return fence_.exchange({.wrong = left_early ? 1U : 0U}).wrong;
  }

  Backend& backend_;
  Fence& fence_;
  const Case& subject_;
  Workload workload_;
};

}  // namespace

Measurement measure(Backend& backend, Fence& fence, const Case& subject, const Budget& budget) {
  Sampler sampler(backend, fence, subject);
  const Clock::time_point begin = fence.exchange({.start = Clock::now()}).last_start;
  const uint64_t wrong_at_first = sampler.check_first_call();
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
  return {.median_seconds = median(times),
          .mean_seconds = std::reduce(times.begin(), times.end()) / times.size(),
          .samples = times.size(),
          .calls_per_sample = calls,
          .wrong = std::max(wrong_at_first, sampler.check_last_call())};
}

}  // namespace rf::bench
