// Collectives on device memory, over each route, against the reference fold.
#include <cstring>
#include <thread>

#include "cuda/support/device_trial.hpp"

namespace rf::test {
namespace {

constexpr std::array kEvenCollectives = {kAllReduce,     kReduce,    kReduceScatter, kScan,
                                         kExclusiveScan, kAllGather, kAllToAll,      kBroadcast,
                                         kGather,        kScatter};

using DeviceCollectives = RankTest;
using DeviceFolds = RankTest;

TEST_P(DeviceCollectives, EachIsRightInEveryPlacement) {
  for (const int size : {1, 2, 3}) {
    run(size, [](Rank& self) {
      uint64_t seed = 0;
      for (const Function function : kEvenCollectives) {
        for (const size_t count : {0, 1, 1031}) {
          for (const Placement placement : kPlacements) {
            const Call call{function, count, RF_BF16, RF_SUM, static_cast<int>(++seed % self.size)};
            ASSERT_EQ(DeviceTrial(self.comm, call, seed, placement).run_and_find_fault(), "");
          }
        }
      }
      const rf_call_options options = on_device();
      expect_ok(rf_barrier(self.comm, &options));
    });
  }
}

// Enough pieces that every room of a stage, and of pinned memory, is used again.
TEST_P(DeviceCollectives, LongOnesComeInPieces) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  constexpr size_t kBytes = kMiB;
#else
  constexpr size_t kBytes = 25 * kMiB;
#endif
  run(3, [](Rank& self) {
    for (const Function function : {kAllReduce, kReduceScatter, kAllToAll}) {
      Call call{function, 0, RF_COMPLEX128};
      call.count = (kBytes / call.element_size() / (call.splits_send() ? self.size : 1)) + 3;
      ASSERT_EQ(DeviceTrial(self.comm, call, 1, kInPlaceAtStart).run_and_find_fault(), "");
    }
  });
}

TEST_P(DeviceCollectives, RequestsGroupsAndHostCallsKeepTheirOrder) {
  run(3, [](Rank& self) {
    DeviceTrial first(self.comm, {kAllReduce, 5000}, 1);
    Trial between(self.comm, {kAllGather, 7}, 2);
    DeviceTrial last(self.comm, {kAllToAll, 300}, 3);
    rf_call_options persistent = on_device();
    persistent.persistent = 1;
    const Request again = last.start(persistent);
    for (int round = 0; round < 3; ++round) {
      const Request one = first.start();
      const Request two = start(between);
      expect_ok(round == 1 ? in_group([&] { expect_ok(rf_request_start(again.get())); })
                           : rf_request_start(again.get()));
      expect_ok(rf_request_wait(again.get()));
      expect_ends_correctly(two, between);
      expect_ok(rf_request_wait(one.get()));
      ASSERT_EQ(first.fault_after_success() + last.fault_after_success(), "");
      first.renew();
      last.renew();
    }
  });
}

TEST_P(DeviceCollectives, BeginAfterTheWorkOfTheirStreamAndEndUnattended) {
  for (const int size : {1, 2}) {
    run(size, [](Rank& self) {
      const DeviceBuffer ones(std::vector<int32_t>(100, 1));
      const DeviceBuffer data(std::vector<int32_t>(100, 7));
      TestStream stream;
      self.meet();
      stream.hold();
      must(cudaMemcpyAsync(data.data(), ones.data(), 400, cudaMemcpyDefault, stream.get()));
      Completion completion;
      rf_call_options options = on_device(stream.get());
      options.on_complete = Completion::callback;
      options.on_complete_context = &completion;
      if (!expect_ok(
              rf_all_reduce(self.comm, data.data(), data.data(), 100, RF_I32, RF_SUM, &options)))
        return;
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      EXPECT_EQ(completion.runs(), 0);
      stream.release();
      self.await([&] { return completion.runs() == 1; });
      EXPECT_EQ(data.as<int32_t>(), std::vector<int32_t>(100, self.size));
    });
  }
}

TEST_P(DeviceCollectives, RanksMayChangeTheirDevice) {
  run(2, [](Rank& self) {
    for (int round = 0; round < 4; ++round) {
      use_device(round >> self.rank);
      ASSERT_EQ(DeviceTrial(self.comm, {kAllReduce, 99}, round).run_and_find_fault(), "");
    }
  });
}

TEST_P(DeviceCollectives, WithoutBuffersRunOnTheDeviceOfTheirStream) {
  run(2, [](Rank& self) {
    const TestStream stream;
    use_device(self.rank + 1);
    const rf_call_options options = on_device(stream.get());
    expect_ok(rf_barrier(self.comm, &options));
  });
}

TEST_P(DeviceFolds, EveryOpOfEveryType) {
  run(3, [](Rank& self) {
    for (rf_dtype dtype = RF_I8; dtype <= kLastDtype; ++dtype) {
      for (const rf_op op : ops_of(dtype)) {
        Call call{kAllReduce, 260, dtype, op};
        if (dtype == RF_BYTE) call.user_element_size = 12;
        ASSERT_EQ(DeviceTrial(self.comm, call, dtype + op).run_and_find_fault(), "");
      }
    }
  });
}

// A scan folds each number of inputs in turn.
TEST_P(DeviceFolds, FollowTheCanonicalTree) {
  run(11, [](Rank& self) {
    for (const rf_op op : {RF_SUM, RF_AVG, RF_PREMUL_SUM}) {
      ASSERT_EQ(DeviceTrial(self.comm, {kScan, 260, RF_F32, op}, op).run_and_find_fault(), "");
    }
  });
}

// Every code of each narrow float meets many others, among them every pair of 8-bit ones.
TEST_P(DeviceFolds, NarrowFloatsRoundAsOnTheHost) {
  run(2, [](Rank& self) {
    constexpr size_t kCodes = 1 << 16;
    const rf_call_options options = on_device();
    for (const rf_dtype dtype : {RF_F16, RF_BF16, RF_F8E4M3FN, RF_F8E5M2}) {
      const size_t width = rf_dtype_size(dtype);
      std::vector<std::byte> codes(kCodes * width);
      for (size_t index = 0; index < kCodes; ++index) {
        const size_t other = width == 1 ? index >> 8 : index + (Random(index).next() % 0x3000);
        std::memcpy(&codes[index * width], self.rank == 0 ? &index : &other, width);
      }
      for (const rf_op op : {RF_SUM, RF_PROD}) {
        const DeviceBuffer data(codes);
        std::vector<std::byte> expected(codes.size());
        expect_ok(
            rf_all_reduce(self.comm, codes.data(), expected.data(), kCodes, dtype, op, nullptr));
        expect_ok(rf_all_reduce(self.comm, data.data(), data.data(), kCodes, dtype, op, &options));
        EXPECT_TRUE(data.as<std::byte>() == expected)
            << rf_dtype_name(dtype) << " " << rf_op_name(op);
      }
    }
  });
}

RUN_OVER_ROUTES(DeviceCollectives, kOneDevice, kTwoDevices, kNoPeerAccess, kTwoHosts);
RUN_OVER_ROUTES(DeviceFolds, kOneDevice);

}  // namespace
}  // namespace rf::test
