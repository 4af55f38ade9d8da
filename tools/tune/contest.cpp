#include "tune/contest.hpp"

#include <algorithm>
#include <cmath>

#include "bench/measure.hpp"
#include "bench/workload.hpp"

namespace rf::tune {
namespace {

constexpr int kRounds = 9;
// After these rounds, a contender drops out if even its best turn is so much slower than the lead.
constexpr int kTrialRounds = 3;
constexpr double kHopeless = 1.5;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2];
}

struct Runner {
  Contender contender;
  int calls = 1;                // In one sample.
  std::vector<double> turns{};  // Seconds for one call.
};

// Every decision is taken from what the referee says, so all ranks take it alike.
class Contest {
 public:
  Contest(Referee& referee, const bench::Case& subject, bench::Backend& backend)
      : referee_(referee),
        workload_(backend, subject, 0),
        is_batched_(size_of(subject, backend.size()) <= bench::kLargestBatchedSize) {}

  // Checks the result, and finds how many calls make a sample.
  Runner admit(const Contender& contender) {
    workload_.prepare_poisoned();
    contender.backend->run(workload_.call());
    if (referee_.is_any_wrong(workload_.count_wrong())) {
      const algorithms::Entry& entry = *contender.timing->entry;
      throw Error(RF_ERROR_INTERNAL, fmt::format("{} gave a wrong result for {}", entry.name,
                                                 collective_name(entry.collective)));
    }
    Runner runner{contender};
    if (!is_batched_) return runner;
    runner.calls = contender.backend->size();  // Each rank is the root equally often.
    // An interrupt can make one short batch look long.
    while (std::min({take_sample(runner), take_sample(runner), take_sample(runner)}) <
           referee_.shortest_sample_seconds()) {
      runner.calls *= 2;
    }
    return runner;
  }

  void take_turn(Runner& runner, double seconds) {
    std::vector<double> samples;
    double spent = 0;
    while (samples.empty() || spent < seconds) {
      samples.push_back(take_sample(runner));
      spent += samples.back();
    }
    runner.turns.push_back(median(samples) / runner.calls);
    runner.contender.timing->seconds = median(runner.turns);
  }

 private:
  double take_sample(const Runner& runner) {
    workload_.prepare();
    referee_.line_up();
    const Clock::time_point start = Clock::now();
    for (int call = 0; call < runner.calls; ++call) {
      if (call != 0) workload_.prepare();
      runner.contender.backend->run(workload_.call());
    }
    return referee_.agree_on_seconds(start, Clock::now());
  }

  Referee& referee_;
  bench::Workload workload_;
  bool is_batched_;
};

void drop_the_hopeless(std::vector<Runner>& runners) {
  double lead = HUGE_VAL;
  for (const Runner& runner : runners) {
    const Timing& timing = *runner.contender.timing;
    if (!timing.needs_relaxed) lead = std::min(lead, timing.seconds);
  }
  std::erase_if(runners, [&](const Runner& runner) {
    return !runner.contender.timing->is_default &&
           std::ranges::min(runner.turns) > kHopeless * lead;
  });
}

}  // namespace

void hold_contest(Referee& referee, const bench::Case& subject,
                  std::span<const Contender> contenders, double seconds) {
  Contest contest(referee, subject, *contenders.front().backend);
  std::vector<Runner> runners;
  runners.reserve(contenders.size());
  for (const Contender& contender : contenders) runners.push_back(contest.admit(contender));
  for (int round = 0; round < kRounds; ++round) {
    if (round >= kTrialRounds) drop_the_hopeless(runners);
    for (Runner& runner : runners) contest.take_turn(runner, seconds / kRounds);
  }
}

}  // namespace rf::tune
