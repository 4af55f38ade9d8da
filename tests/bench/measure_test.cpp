// The checks must pass a sound library, and catch each kind of faulty one.

#include "bench/measure.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>

#include "base/dtype.hpp"
#include "bench/output.hpp"
#include "bench/pattern.hpp"
#include "bench/sweep.hpp"
#include "bench/thread_ranks.hpp"

namespace rf::bench {
namespace {

constexpr int kRanks = 3;
constexpr Budget kBrief{.seconds = 0, .samples = 2, .warmup_samples = 0};
// Longer than a period of the pattern, and too large to be timed in batches.
constexpr size_t kLongCount = Pattern::kPeriod + 93;

// Stands in for a call. number counts this rank's calls from 0.
using Fault = std::function<void(Backend& sound, const Call& call, int number)>;

class FaultyBackend : public Backend {
 public:
  FaultyBackend(Backend& sound, Fault fault) : sound_(sound), fault_(std::move(fault)) {}
  [[nodiscard]] int rank() const override { return sound_.rank(); }
  [[nodiscard]] int size() const override { return sound_.size(); }
  [[nodiscard]] bool folds_canonically() const override { return true; }
  void run(const Call& call) override {
    // The fence is set up by a broadcast of bytes.
    if (call.dtype == RF_BYTE) return sound_.run(call);
    fault_(sound_, call, calls_++);
  }

 private:
  Backend& sound_;
  Fault fault_;
  int calls_ = 0;
};

Measurement measure_with(const Fault& fault, const Case& subject, const Budget& budget = kBrief) {
  Measurement result;
  on_thread_ranks(kRanks, [&](Backend& sound) {
    FaultyBackend backend(sound, fault);
    Fence fence(backend);
    const Measurement own = measure(backend, fence, subject, budget);
    if (backend.rank() == 0) result = own;
  });
  return result;
}

void no_fault(Backend& sound, const Call& call, int /*number*/) { sound.run(call); }

void do_nothing(Backend& /*sound*/, const Call& /*call*/, int /*number*/) {}

Fault flip_one_bit(int faulty_call) {
  return [faulty_call](Backend& sound, const Call& call, int number) {
    sound.run(call);
    if (sound.rank() != 2 || number != faulty_call) return;
    call.recv[(call.count - 1) * sizeof(float)] ^= std::byte{1};
  };
}

void expect_no_wrong_results(const std::vector<Case>& cases) {
  on_thread_ranks(kRanks, [&](Backend& backend) {
    const Sweep sweep = run_sweep(backend, cases, kBrief, [](const Sweep&) {});
    EXPECT_EQ(sweep.rows.size(), cases.size());
    EXPECT_EQ(sweep.exit_status(), 0) << json_document(sweep);
  });
}

TEST(Measure, PassesEveryCollective) {
  std::vector<Case> cases;
  for (const CollectiveInfo& info : kCollectives) {
    for (const size_t count : {size_t{0}, size_t{1}, kLongCount}) {
      cases.push_back({.collective = info.collective, .count = count});
      if (info.has_root)
        cases.push_back({.collective = info.collective, .count = count, .root = 2});
    }
  }
  expect_no_wrong_results(cases);
}

TEST(Measure, PassesEveryCollectiveInWindowsOnSharedBuffers) {
  std::vector<Case> cases;
  for (const CollectiveInfo& info : kCollectives) {
    for (const Mode mode : {Mode::kGrouped, Mode::kNonBlocking}) {
      cases.push_back({.collective = info.collective,
                       .count = kLongCount,
                       .shared = true,
                       .mode = mode,
                       .window = 3});
    }
  }
  expect_no_wrong_results(cases);
}

TEST(Measure, PassesEachClassOfTypeWithEveryOp) {
  std::vector<Case> cases;
  for (const rf_dtype dtype : {RF_I16, RF_BF16, RF_F64, RF_BOOL, RF_COMPLEX64}) {
    for (const OpInfo& info : kOps) {
      if (!has_builtin_op(find_dtype(dtype)->type_class, info.op)) continue;
      cases.push_back({.dtype = dtype, .op = info.op, .count = kLongCount});
    }
  }
  expect_no_wrong_results(cases);
}

TEST(Measure, CountsEveryElementThatIsNeverWritten) {
  const auto wrong = [](Collective collective) {
    return measure_with(do_nothing, {.collective = collective, .count = kLongCount}).wrong;
  };
  EXPECT_EQ(wrong(Collective::kReduce), kLongCount);
  EXPECT_EQ(wrong(Collective::kExclusiveScan), (kRanks - 1) * kLongCount);
  EXPECT_EQ(measure_with(do_nothing, {.count = 4, .window = 2}).wrong, kRanks * 2 * 4U);
  for (const Collective collective :
       {Collective::kAllReduce, Collective::kReduceScatter, Collective::kBroadcast,
        Collective::kSendRecv, Collective::kGather, Collective::kScatter, Collective::kScan,
        Collective::kPermute}) {
    EXPECT_EQ(wrong(collective), kRanks * kLongCount) << describe(collective).name;
  }
  EXPECT_EQ(wrong(Collective::kAllGather), kRanks * kRanks * kLongCount);
  EXPECT_EQ(wrong(Collective::kAllToAll), kRanks * kRanks * kLongCount);
}

TEST(Measure, CatchesOneBitOnOneRankInTheFirstOrTheLastCall) {
  for (const int faulty_call : {0, *kBrief.samples}) {
    EXPECT_EQ(measure_with(flip_one_bit(faulty_call), {.count = kLongCount}).wrong, 1U);
  }
}

TEST(Measure, CheckingEveryCallCatchesOneBitInAMiddleCall) {
  constexpr Budget kThorough{.samples = 3, .warmup_samples = 1, .check_every_call = true};
  for (const size_t count : {size_t{4}, kLongCount}) {
    EXPECT_EQ(measure_with(no_fault, {.count = count}, kThorough).wrong, 0U);
    // Call 1 is the warm-up, and call 4 the last.
    for (const int faulty_call : {1, 2, 3}) {
      const Measurement result =
          measure_with(flip_one_bit(faulty_call), {.count = count}, kThorough);
      EXPECT_EQ(result.wrong, 1U) << count << " elements, call " << faulty_call;
      EXPECT_EQ(result.calls_per_sample, 1U);
    }
  }
}

TEST(Measure, CatchesAStaleResult) {
  const auto only_first_call = [](Backend& sound, const Call& call, int number) {
    if (number == 0) sound.run(call);
  };
  EXPECT_EQ(measure_with(only_first_call, {.count = 4}).wrong, kRanks * 4U);
}

TEST(Measure, CatchesSwappedBlocks) {
  const auto swap_blocks = [](Backend& sound, const Call& call, int /*number*/) {
    sound.run(call);
    std::byte* const second = call.recv + call.count * sizeof(float);
    std::swap_ranges(call.recv, second, second);
  };
  EXPECT_EQ(measure_with(swap_blocks, {.collective = Collective::kAllToAll, .count = 8}).wrong,
            kRanks * 2 * 8U);
}

TEST(Measure, CatchesAnotherOrderOfAddition) {
  const auto add_from_the_right = [](Backend& sound, const Call& call, int /*number*/) {
    std::vector<float> all(kRanks * call.count);
    sound.run({Collective::kAllGather, call.send, reinterpret_cast<std::byte*>(all.data()),
               call.count, RF_F32});
    for (size_t i = 0; i < call.count; ++i) all[i] += all[call.count + i] + all[2 * call.count + i];
    std::memcpy(call.recv, all.data(), call.count * sizeof(float));
  };
  EXPECT_GT(measure_with(add_from_the_right, {.count = kLongCount}).wrong, 0U);
}

TEST(Measure, CatchesABarrierThatDoesNotWait) {
  // A rank escapes the check only by being held up for longer than the late one.
  uint64_t wrong = 0;
  for (int attempt = 0; attempt < 50 && wrong == 0; ++attempt) {
    wrong = measure_with(do_nothing, {.collective = Collective::kBarrier}).wrong;
  }
  EXPECT_GT(wrong, 0U);
}

TEST(Measure, BatchesSmallCallsUnlessARootCouldRunAhead) {
  Case subject{.collective = Collective::kBroadcast, .count = 2};
  const Measurement rotating = measure_with(no_fault, subject);
  EXPECT_EQ(rotating.samples, 2U);
  EXPECT_EQ(rotating.calls_per_sample % kRanks, 0U);
  subject.root = 1;
  EXPECT_EQ(measure_with(no_fault, subject).calls_per_sample, 1U);
  EXPECT_EQ(measure_with(no_fault, {.count = kLongCount}).calls_per_sample, 1U);
}

TEST(Sweep, FailsOnAWrongResultInPlace) {
  const auto only_out_of_place = [](Backend& sound, const Call& call, int /*number*/) {
    if (call.send != call.recv) sound.run(call);
  };
  on_thread_ranks(kRanks, [&](Backend& sound) {
    FaultyBackend backend(sound, only_out_of_place);
    const Case subject{.count = 4};
    const Sweep sweep = run_sweep(backend, {&subject, 1}, kBrief, [](const Sweep&) {});
    EXPECT_EQ(sweep.rows.at(0).out_of_place.wrong, 0U);
    EXPECT_EQ(sweep.exit_status(), 1);
    EXPECT_THAT(table_footer(sweep), testing::HasSubstr("12 FAILED"));
  });
}

}  // namespace
}  // namespace rf::bench
