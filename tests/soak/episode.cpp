#include "soak/episode.hpp"

#include <malloc.h>
#include <sys/syscall.h>

#include <thread>

#include "api/support/process_state.hpp"
#include "api/support/ranks.hpp"
#include "api/support/request.hpp"
#include "api/support/steps.hpp"

namespace rf::test {
namespace {

using std::chrono::microseconds;

// One rank's calls. They stop at the first error, which a fault may have caused.
class Program {
 public:
  Program(uint64_t seed, int rank, std::atomic<uint64_t>& checked)
      : choices_(Random(seed).branch(rank)), checked_(checked) {}

  [[nodiscard]] rf_status status() const { return status_; }
  [[nodiscard]] const std::string& message() const { return message_; }
  [[nodiscard]] bool goes_on() const { return status_ == RF_OK && !testing::Test::HasFailure(); }

  void note(rf_status status) {
    if (status_ != RF_OK || status == RF_OK) return;
    status_ = status;
    message_ = rf_last_error();
  }

  void take_step(rf_comm* comm, uint64_t seed) {
    const std::optional<Call> call = step_of(comm, seed);
    if (!call) return;
    if (choices_.below(20) == 0) dawdle(choices_);
    auto trial = std::make_unique<Trial>(comm, *call, seed, kEachRankChooses);
    const uint64_t way = choices_.below(4 * kStyles.size());
    if (way < kStyles.size()) {
      rf_request* request = nullptr;
      rf_call_options options{};
      options.out_request = &request;
      note(trial->run(options));
      if (request != nullptr) pending_.emplace_back(std::move(trial), Request(request));
      finish(choices_.below(5));
    } else {
      judge(run_as(way < 2 * kStyles.size() ? kStyles.at(way % kStyles.size()) : kBlocking, *trial),
            *trial);
    }
  }

  // Waits for all but the latest requests. Or stops at an error, since others may then never end.
  void finish(size_t left = 0) {
    while (pending_.size() > left && status_ == RF_OK) finish_oldest();
  }
  // For when their communicators have ended.
  void clear() {
    while (!pending_.empty()) finish_oldest();
    status_ = RF_OK;
  }

 private:
  void finish_oldest() {
    judge(rf_request_wait(pending_.front().second.get()), *pending_.front().first);
    pending_.pop_front();
  }

  void judge(rf_status status, const Trial& trial) {
    note(status);
    expect_no_fault(status == RF_OK ? trial.fault_after_success() : trial.fault_after_failure());
    if (status == RF_OK) checked_.fetch_add(1, std::memory_order_relaxed);
  }

  Random choices_;
  std::atomic<uint64_t>& checked_;
  std::deque<std::pair<std::unique_ptr<Trial>, Request>> pending_;
  rf_status status_ = RF_OK;
  std::string message_;
};

void cause_fault(const Episode& episode, Rank& self, Program& program) {
  const microseconds delay(Random(episode.seed).branch(~0U).below(3000));
  const bool is_victim = self.rank == episode.victim;
  if (episode.fault == Episode::kDisagreement) {
    program.note(Trial(self.comm, {kAllReduce, is_victim ? 5U : 4U}).run());
  } else if (episode.fault == Episode::kStop && self.rank == (episode.victim + 1) % self.size) {
    self.stop(episode.victim);
    std::this_thread::sleep_for(10 * delay);
    self.resume(episode.victim);
  } else if (is_victim && episode.fault == Episode::kDelay) {
    std::this_thread::sleep_for(20 * delay);
  } else if (is_victim && episode.fault == Episode::kAbort) {
    expect_ok(rf_comm_abort(self.comm));
  } else if (is_victim && episode.fault == Episode::kKill) {
    // From a second thread, wherever the first has got to.
    std::thread([&self, delay] {
      std::this_thread::sleep_for(delay);
      self.kill(self.rank);
    }).detach();
  }
}

// A rank that learns of the fault ends its communicators, so others may hear only of that.
void expect_reported(const Episode& episode, const Program& program) {
  constexpr std::array<rf_status, Episode::kFaults> kStatuses = {
      RF_ERROR_PEER_LOST, RF_OK, RF_OK, RF_ERROR_MISMATCH, RF_ERROR_ABORTED};
  const rf_status expected = kStatuses.at(episode.fault);
  if (expected != RF_OK && program.status() == RF_ERROR_ABORTED) return;
  EXPECT_EQ(program.status(), expected) << program.message();
  if (expected == RF_OK) return;
  EXPECT_NE(program.message().find("rank " + std::to_string(episode.victim)), std::string::npos)
      << program.message();
}

void play(const Episode& episode, Rank& self, std::atomic<uint64_t>& checked) {
  rf_comm* made = nullptr;
  ASSERT_TRUE(expect_ok(
      rf_comm_split(self.comm, self.size >= 4 ? self.rank % 2 : 0, -self.rank, nullptr, &made)));
  const Comm part(made);
  self.meet();
  Program program(episode.seed, self.rank, checked);
  uint64_t seed = episode.seed << 32;
  const uint64_t end = seed + episode.steps;
  for (uint64_t step = 0; step < episode.steps && program.goes_on(); ++step) {
    if (step == episode.fault_step) cause_fault(episode, self, program);
    if (program.goes_on())
      program.take_step(Random(~(seed + step)).below(4) == 0 ? part.get() : self.comm, seed + step);
  }
  program.finish();
  const bool is_lost = episode.fault == Episode::kKill;
  if (is_lost && self.rank == episode.victim && program.goes_on()) self.await_end(self.rank);
  if (program.goes_on()) program.note(rf_barrier(self.comm, nullptr));
  expect_reported(episode, program);
  if (program.status() == RF_OK) return;

  expect_ok(rf_comm_abort(part.get()));
  rf_shrink_options options{sizeof options, 0, nullptr, 0, 1, 0};
  const rf_status status = rf_comm_shrink(self.comm, &options, &made);
  program.clear();
  ASSERT_TRUE(expect_ok(status));
  const Comm shrunk(made);
  ASSERT_EQ(rf_comm_size(shrunk.get()), self.size - (is_lost ? 1 : 0));
  if (rf_comm_size(shrunk.get()) == 1) return;
  for (seed += episode.fault_step; seed < end && program.goes_on(); ++seed)
    program.take_step(shrunk.get(), seed);
  program.finish();
  EXPECT_EQ(program.status(), RF_OK) << program.message();
  expect_ok(rf_comm_finalize(shrunk.get()));
}

}  // namespace

Episode::Episode(uint64_t episode_seed, uint64_t mean_calls) {
  constexpr std::array kWiringNames = {"shm", "shm",  "shm",    "shm",
                                       "tcp", "ipv6", "blocks", "round_robin"};
  Random random(episode_seed);
  // NOLINTBEGIN(cppcoreguidelines-prefer-member-initializer)
  seed = episode_seed;
  size = 2 + static_cast<int>(random.below(1 + random.below(7)));
  wiring_name = kWiringNames.at(random.below(kWiringNames.size()));
  setting = {kAlgorithms.at(random.below(kAlgorithms.size())),
             kProtocols.at(random.below(kProtocols.size()))};
  if (random.below(2) == 0) setting = {"auto", "auto"};
  steps = 1 + random.below(1 + (2 * mean_calls / size));
  fault = static_cast<Fault>(random.below(kFaults));
  victim = static_cast<int>(random.below(size));
  fault_step = random.below(steps);
  // NOLINTEND(cppcoreguidelines-prefer-member-initializer)
}

uint64_t Episode::run() const {
  // What the library keeps for the whole process.
  constexpr int64_t kKeptBytes = 256 * kKiB;
  const ScopedVariable wired(kWiringVariable, wiring_name);
  const Shared<std::atomic<uint64_t>> checked;
  run_unconnected_ranks(size, [&](Rank& self) {
    if (Random(seed).branch(self.rank).below(8) == 0) forbid_system_call(SYS_process_vm_readv);
    const int64_t heap = heap_bytes();
    const auto descriptors = open_descriptors();
    if (!expect_ok(self.connect(with_settings(setting.algorithm, setting.protocol)))) return;
    play(*this, self, *checked);
    if (testing::Test::HasFailure()) return;
    self.meet();
    self.leave();
    EXPECT_EQ(open_descriptors(), descriptors);
    EXPECT_LT(heap_bytes(), heap + kKeptBytes);
  });
  return *checked;
}

std::string Episode::describe() const {
  constexpr std::array kFaultNames = {"is killed", "is stopped", "is late", "disagrees", "aborts"};
  return std::to_string(size) + " ranks over " + wiring_name + " with " + setting.algorithm +
         " and " + setting.protocol + "; rank " + std::to_string(victim) + " " +
         kFaultNames.at(fault) + " at step " + std::to_string(fault_step) + " of " +
         std::to_string(steps);
}

int64_t heap_bytes() {
  const auto heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

}  // namespace rf::test
