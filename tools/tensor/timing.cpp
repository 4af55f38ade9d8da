#include "tensor/timing.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <optional>

#include "base/clock.hpp"
#include "kernels/copy.hpp"
#include "tensor/workload.hpp"

namespace rf::tensor_tool {
namespace {

using kernels::CopyPath;

constexpr int kRounds = 5;
// Long enough for the last contender's threads to fall asleep.
constexpr double kWarmUpSeconds = 500e-6;
// Long enough to hide the clock.
constexpr double kBatchSeconds = 20e-6;

double seconds_since(Clock::time_point start) { return to_seconds(Clock::now() - start); }

class Contender {
 public:
  // prepare runs before each sample, outside its time.
  explicit Contender(
      std::function<void()> call, std::function<void()> prepare = [] {})
      : call_(std::move(call)), prepare_(std::move(prepare)) {}

  // Warms the caches up, then takes at least one sample.
  void take_turn(double seconds) {
    Clock::time_point start = Clock::now();
    int calls = 0;
    for (; calls == 0 || seconds_since(start) < kWarmUpSeconds; ++calls) call_();
    const int batch = 1 + static_cast<int>(kBatchSeconds * calls / seconds_since(start));
    start = Clock::now();
    do {
      prepare_();
      const Clock::time_point batch_start = Clock::now();
      for (int call = 0; call < batch; ++call) call_();
      samples_.push_back(seconds_since(batch_start) / batch);
    } while (seconds_since(start) < seconds);
  }

  [[nodiscard]] double median() {
    std::ranges::sort(samples_);
    return samples_[samples_.size() / 2];
  }

 private:
  std::function<void()> call_;
  std::function<void()> prepare_;
  std::vector<double> samples_;
};

class Copy {
 public:
  Copy(size_t bytes, int threads)
      : bytes_(bytes),
        threads_(threads),
        source_(bytes, kLineBytes),
        destination_(bytes, kLineBytes) {
    std::memset(source_.data(), 1, bytes);
    std::memset(destination_.data(), 0, bytes);
  }

  // Without a path, it uses memcpy.
  void run(std::optional<CopyPath> path) const {
    const size_t share = round_up(divide_up(bytes_, threads_), kLineBytes);
    team_.for_each(threads_, [&](int64_t task, int /*worker*/) {
      const size_t start = std::min(task * share, bytes_);
      const size_t bytes = std::min(share, bytes_ - start);
      if (path && bytes >= kernels::kShortestBlockCopy) {
        kernel_(destination_.data() + start, source_.data() + start, bytes, *path);
      } else {
        std::memcpy(destination_.data() + start, source_.data() + start, bytes);
      }
    });
  }

 private:
  size_t bytes_;
  int threads_;
  ops::Team team_{{.threads = threads_}, {}};
  kernels::CopyKernel kernel_ = kernels::find_copy_kernel();
  Buffer source_;
  Buffer destination_;
};

}  // namespace

std::vector<Timing> time_request(const Request& request) {
  const Workload workload(request);
  const int64_t bytes = workload.bytes_to_move();
  // A plan that leaves threads idle must not slow the copy that it is judged by.
  int copy_threads = ops::Planner(request.machine).threads_for(bytes);
  std::vector<Contender> calls;
  for (const ops::Plan& plan : request.plans) {
    copy_threads = std::max(copy_threads, plan.needs().threads);
    const char* const variant = request.forced ? plan.variant().name : nullptr;
    calls.emplace_back([&workload, variant] { workload.run(variant); },
                       [&] { workload.refresh(); });
  }

  // A copy moves each byte twice: in and out.
  const Copy copy(bytes / 2, copy_threads);
  std::vector<Contender> copies;
  for (const std::optional<CopyPath> path : {std::optional<CopyPath>(),
                                             {CopyPath::kInCache},
                                             {CopyPath::kFromMemory},
                                             {CopyPath::kToMemory}}) {
    copies.emplace_back([&copy, path] { copy.run(path); });
  }

  const double turn = request.seconds / kRounds;
  for (int round = 0; round < kRounds; ++round) {
    for (Contender& call : calls) call.take_turn(turn);
    for (Contender& way : copies) way.take_turn(turn / 2 / static_cast<double>(copies.size()));
  }

  double copy_seconds = copies.front().median();
  for (Contender& way : copies) copy_seconds = std::min(copy_seconds, way.median());
  std::vector<Timing> timings;
  timings.reserve(calls.size());
  for (size_t i = 0; i < calls.size(); ++i) {
    const ops::Plan& plan = request.plans[i];
    timings.push_back(
        {&plan.variant(), plan.needs().threads, bytes, calls[i].median(), copy_seconds});
  }
  return timings;
}

}  // namespace rf::tensor_tool
