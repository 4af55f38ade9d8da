// Sends and receives on device memory.
#include "cuda/support/device_trial.hpp"

namespace rf::test {
namespace {

using DeviceMessages = RankTest;

constexpr size_t kLongCount = 100'000;

TEST_P(DeviceMessages, OfEverySizeGoRoundARing) {
  for (const int size : {1, 3}) {
    run(size, [](Rank& self) {
      const int next = (self.rank + 1) % self.size;
      const int previous = (self.rank + self.size - 1) % self.size;
      for (const size_t count : {size_t{0}, size_t{1}, 64 * kKiB, kLongCount, (2 * kMiB) + 5}) {
        ASSERT_EQ(
            DeviceTrial(self.comm, send_recv(next, previous, count), count).run_and_find_fault(),
            "");
      }
    });
  }
}

TEST_P(DeviceMessages, ShortOneDoesNotWaitForItsReceive) {
  run(2, [](Rank& self) {
    for (const int peer : {1 - self.rank, self.rank}) {
      ASSERT_EQ(DeviceTrial(self.comm, send_to(peer, 1000)).run_and_find_fault(), "");
      ASSERT_EQ(DeviceTrial(self.comm, recv_from(peer, 1000)).run_and_find_fault(), "");
    }
  });
}

// The first one's stream is the last to arrive.
TEST_P(DeviceMessages, KeepTheirOrderWhateverTheirStreamsDo) {
  run(2, [](Rank& self) {
    const auto call = self.rank == 0 ? send_to : recv_from;
    DeviceTrial first(self.comm, call(1 - self.rank, kLongCount, RF_F32, 0), 1);
    DeviceTrial second(self.comm, call(1 - self.rank, kLongCount, RF_F32, 0), 2);
    Trial on_host(self.comm, call(1 - self.rank, 10, RF_F32, 0), 3);
    // Allocating may wait for a stream that is held.
    expect_ok(in_group([&] {
      expect_ok(first.run());
      expect_ok(second.run());
    }));
    first.renew();
    second.renew();
    rf_call_options persistent = on_device();
    persistent.persistent = 1;
    const Request two = second.start(persistent);
    TestStream stream;
    persistent.stream = stream.get();
    const Request one = first.start(persistent);
    self.meet();
    if (self.rank == 0) stream.hold();
    expect_ok(rf_request_start(one.get()));
    expect_ok(rf_request_start(two.get()));
    expect_no_fault(on_host.run_and_find_fault());
    EXPECT_FALSE(is_done(one));
    self.meet();
    stream.release();
    expect_ok(rf_request_wait(two.get()));
    expect_ok(rf_request_wait(one.get()));
    EXPECT_EQ(first.fault_after_success() + second.fault_after_success(), "");
  });
}

TEST_P(DeviceMessages, GroupMayHoldOneForEachPair) {
  run(3, [](Rank& self) {
    std::deque<DeviceTrial> trials;
    expect_ok(in_group([&] {
      for (const auto call : {send_to, recv_from}) {
        for (int peer = 0; peer < self.size; ++peer) {
          expect_ok(trials.emplace_back(self.comm, call(peer, kLongCount, RF_I32, 4)).run());
        }
      }
    }));
    for (DeviceTrial& trial : trials) EXPECT_EQ(trial.fault_after_success(), "");
    expect_ok(rf_comm_finalize(self.comm));
  });
}

RUN_OVER_ROUTES(DeviceMessages, kTwoDevices, kNoPeerAccess, kTwoHosts);

}  // namespace
}  // namespace rf::test
