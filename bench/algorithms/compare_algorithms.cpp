// Times the default choice of algorithm against every forced one. docs/algorithms.md has the
// method. Usage: rankfold run -n N -- compare_algorithms TYPE COLLECTIVE,...|all SIZE,... [shared]
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "algorithms/choice.hpp"
#include "base/error.hpp"
#include "bench/fence.hpp"
#include "bench/measure.hpp"
#include "bench/parse.hpp"
#include "bench/rankfold_backend.hpp"
#include "bench/workload.hpp"

namespace rf::bench {
namespace {

constexpr const char* kDefault = "auto";
constexpr double kTurnSeconds = 1e-3;
constexpr int kBatchedCallsPerRank = 8;
// A contest takes the fewest rounds however long they last, and more while it has time.
constexpr int kFewestRounds = 5;
constexpr int kMostRounds = 15;
constexpr double kContestSeconds = 0.25;
// A forced algorithm drops out if it takes this many times the default's time in each first round.
constexpr size_t kTrialRounds = 2;
constexpr double kHopeless = 1.4;

struct Contender {
  std::string name;
  Backend* backend;
  std::vector<double> turns{};  // Seconds for one call.
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// By round. Turns of one round are close in time, so slow changes of the machine cancel out.
std::vector<double> slowdowns(const Contender& contender, const Contender& rival) {
  std::vector<double> ratios(std::min(contender.turns.size(), rival.turns.size()));
  for (size_t round = 0; round < ratios.size(); ++round) {
    ratios[round] = contender.turns[round] / rival.turns[round];
  }
  return ratios;
}

std::vector<std::string> split(const std::string& list) {
  std::vector<std::string> words;
  std::istringstream stream(list);
  for (std::string word; std::getline(stream, word, ',');) words.push_back(word);
  return words;
}

// All contenders work on the same buffers. Every decision is taken from the fence's summaries, so
// all ranks take it alike.
class Contest {
 public:
  // The first contender is the default.
  Contest(Fence& fence, const Case& subject, std::vector<Contender>& contenders)
      : fence_(fence), workload_(*contenders.front().backend, subject, 0), contenders_(contenders) {
    const int ranks = contenders.front().backend->size();
    if (size_of(subject, ranks) <= kLargestBatchedSize) calls_ = kBatchedCallsPerRank * ranks;
  }

  void run() {
    for (const Contender& contender : contenders_) check(contender);
    for (int round = 0; round < kMostRounds && (round < kFewestRounds || spent_ < kContestSeconds);
         ++round) {
      // A turn finds the caches as the last left them, so the order must vary.
      for (size_t index = 0; index < contenders_.size(); ++index) {
        const size_t place = round % 2 == 0 ? index : contenders_.size() - 1 - index;
        Contender& contender = contenders_[(place + round) % contenders_.size()];
        if (!is_hopeless(contender)) take_turn(contender);
      }
    }
  }

 private:
  // Also makes the plan, and touches the buffers and the staging.
  void check(const Contender& contender) {
    workload_.prepare_poisoned();
    contender.backend->run(workload_.call());
    if (fence_.exchange({.wrong = workload_.count_wrong()}).wrong != 0) {
      throw Error(RF_ERROR_INTERNAL, fmt::format("{} gave a wrong result", contender.name));
    }
  }

  [[nodiscard]] bool is_hopeless(const Contender& contender) const {
    const std::vector<double> ratios = slowdowns(contender, contenders_.front());
    return ratios.size() >= kTrialRounds && std::ranges::min(ratios) > kHopeless;
  }

  void take_turn(Contender& contender) {
    std::vector<double> samples;
    for (double spent = 0; spent < kTurnSeconds;) {
      workload_.prepare();
      fence_.wait();
      const Clock::time_point start = Clock::now();
      for (int call = 0; call < calls_; ++call) {
        if (call != 0) workload_.prepare();
        contender.backend->run(workload_.call());
      }
      const Summary summary = fence_.exchange({.start = start, .end = Clock::now()});
      const double seconds = to_seconds(summary.last_end - summary.first_start);
      samples.push_back(seconds / calls_);
      spent += seconds;
      spent_ += seconds;
    }
    contender.turns.push_back(median(samples));
  }

  Fence& fence_;
  Workload workload_;
  std::vector<Contender>& contenders_;
  int calls_ = 1;
  double spent_ = 0;
};

// One communicator for each algorithm.
class Backends {
 public:
  Backend& forcing(const std::string& name) {
    rf_comm_options options{};
    options.struct_size = sizeof options;
    options.algorithm = name.c_str();
    return backends_.try_emplace(name, &options).first->second;
  }

  std::vector<Contender> contenders_for(std::string_view collective, rf_dtype dtype) {
    const bool may_rotate =
        algorithms::judge_reordering(dtype, RF_SUM) == algorithms::Reordering::kHarmless;
    std::vector<Contender> contenders = {{kDefault, &forcing(kDefault)}};
    for (const algorithms::Entry& entry : algorithms::catalogue()) {
      if (collective_name(entry.collective) != collective) continue;
      if (entry.order == algorithms::Order::kRotated && !may_rotate) continue;
      contenders.push_back({entry.name, &forcing(entry.name)});
    }
    return contenders;
  }

 private:
  std::map<std::string, RankfoldBackend> backends_;
};

// The default's time in microseconds, and then how many times as long each forced one takes.
void print_row(const Case& subject, int ranks, const std::vector<Contender>& contenders) {
  fmt::print("{} ranks={} bytes={} default={:.3f}", describe(subject.collective).name, ranks,
             size_of(subject, ranks), median(contenders.front().turns) * 1e6);
  for (const Contender& each : std::span(contenders).subspan(1)) {
    fmt::print(" {}={:.3f}", each.name, median(slowdowns(each, contenders.front())));
  }
  fmt::print("\n");
  std::fflush(stdout);
}

void run(const std::vector<std::string>& words) {
  const bool shared = words.size() == 4 && words[3] == "shared";
  if (words.size() != 3 && !shared) {
    throw_invalid("expected TYPE COLLECTIVE,...|all SIZE,... [shared]");
  }
  std::vector<Collective> collectives;
  if (words[1] == "all") {
    for (const CollectiveInfo& info : kCollectives) collectives.push_back(info.collective);
  } else {
    for (const std::string& word : split(words[1])) collectives.push_back(parse_collective(word));
  }

  const rf_dtype dtype = parse_dtype(words[0]);
  Backends backends;
  Backend& world = backends.forcing(kDefault);
  Fence fence(world);
  for (const Collective collective : collectives) {
    for (const std::string& size : split(words[2])) {
      std::vector<Contender> contenders = backends.contenders_for(describe(collective).name, dtype);
      if (contenders.size() <= 2) break;  // There is no choice.
      Case subject{.collective = collective, .dtype = dtype, .shared = shared};
      subject.count = count_for_size(collective, subject.dtype, parse_size(size), world.size());
      if (size_of(subject, world.size()) > kLargestBatchedSize) subject.root = 0;
      Contest(fence, subject, contenders).run();
      if (world.rank() == 0) print_row(subject, world.size(), contenders);
      if (collective == Collective::kBarrier) break;
    }
  }
}

}  // namespace
}  // namespace rf::bench

int main(int argc, char** argv) {
  try {
    rf::bench::run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
    return 1;
  }
}
