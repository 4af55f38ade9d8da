// Every variant for device memory, on random calls, against the reference.
#include <gmock/gmock.h>

#include <map>

#include "base/error.hpp"
#include "cuda/support/device.hpp"
#include "device/walk.hpp"
#include "indexed/support/data.hpp"
#include "indexed/support/random_calls.hpp"

namespace rf::test {
namespace {

using ops::Op;
using DeviceVariants = DeviceTest;

void run_mirrored(const IndexedTrial& trial, const ops::Plan& plan, const ops::Buffers& host,
                  const Surroundings& surroundings) {
  const std::array<const std::byte*, ops::kOperandCount> data = {host.x, host.indices, host.updates,
                                                                 host.out, host.argmax};
  std::array<std::optional<Mirror>, ops::kOperandCount> mirrors;
  std::array<std::byte*, ops::kOperandCount> on_device{};
  Random random(trial.seed);
  for (const ops::Operand operand :
       {ops::kX, ops::kIndices, ops::kUpdates, ops::kOut, ops::kArgmax}) {
    if (surroundings[operand].empty()) continue;
    const size_t misalignment = random() % 4 == 0 ? random() % 4 * trial.call[operand].width() : 0;
    on_device[operand] = mirrors[operand]
                             .emplace(surroundings[operand], data[operand], misalignment)
                             .locate(data[operand]);
  }
  const auto download = [&] {
    for (const ops::Operand output : {ops::kOut, ops::kArgmax}) {
      if (mirrors[output]) mirrors[output]->download();
    }
  };
  try {
    plan.run({on_device[trial.in_place ? ops::kOut : ops::kX], on_device[ops::kIndices],
              on_device[ops::kUpdates], on_device[ops::kOut], on_device[ops::kArgmax]});
  } catch (const Error&) {
    download();
    throw;
  }
  download();
}

void expect_random_calls_match(const std::vector<Op>& family) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  constexpr size_t kCalls = 150;
#else
  constexpr size_t kCalls = 800;
#endif
  std::map<std::string, int> runs;
  for (const ops::VariantInfo* variant : ops::variants_of(family.front(), true))
    runs[variant->name] = 0;
  Random random(3);  // NOLINT(bugprone-random-generator-seed): runs must repeat.
  const Pick pick = [&](int64_t count) { return static_cast<int64_t>(random() % count); };
  // compute-sanitizer has time for fewer.
  const char* const wanted = std::getenv("RANKFOLD_TEST_CALLS");
  const size_t calls = wanted != nullptr ? std::stoul(wanted) : kCalls;
  for (size_t call = 0; call < calls; ++call) {
    IndexedTrial trial = random_trial(family[call % family.size()], pick);
    trial.call.is_on_device = true;
    const auto runner = [&](const ops::Plan& plan, const ops::Buffers& host,
                            const Surroundings& surroundings) {
      ++runs[plan.variant().name];
      run_mirrored(trial, plan, host, surroundings);
    };
    ASSERT_EQ(find_failure(trial, runner), "");
  }
  EXPECT_THAT(runs, testing::Each(testing::Pair(testing::_, testing::Gt(0))));
}

TEST_F(DeviceVariants, GathersMatchTheReference) {
  expect_random_calls_match({Op::kGather, Op::kGatherElements});
}

TEST_F(DeviceVariants, ScattersMatchTheReference) {
  expect_random_calls_match({Op::kScatterElements, Op::kScatterRows, Op::kScatterFlat});
}

TEST_F(DeviceVariants, PoolsMatchTheReference) { expect_random_calls_match({Op::kMaxPool}); }

TEST(DeviceDivisor, IsExactAtTheEdgesOfItsRange) {
  constexpr int64_t kLargest = device::kLargestShort;
  for (const int64_t size : std::to_array<int64_t>(
           {1, 2, 3, 7, 641, 65537, 1 << 30, (1 << 30) + 1, kLargest, kLargest + 1})) {
    const int64_t last_multiple = kLargest / size * size;
    for (const int64_t number : {int64_t{0}, size - 1, size, std::abs(last_multiple - 1),
                                 last_multiple, kLargest, kLargest + 1, INT64_MAX}) {
      int64_t quotient = number;
      EXPECT_EQ(device::Divisor(size).take(quotient), number % size) << number << " / " << size;
      EXPECT_EQ(quotient, number / size) << number << " / " << size;
    }
  }
}

}  // namespace
}  // namespace rf::test
