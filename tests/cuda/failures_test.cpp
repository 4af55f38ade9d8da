// Calls on device memory fail as those on the host do: by name, and without a hang.
#include <thread>

#include "cuda/support/device_trial.hpp"

namespace rf::test {
namespace {

using DeviceFailures = RankTest;

TEST_P(DeviceFailures, MismatchNamesBothCalls) {
  run(2, [](Rank& self) {
    expect_error(DeviceTrial(self.comm, {kAllReduce, 4 + (2 * size_t{self.rank == 1})}).run(),
                 RF_ERROR_MISMATCH,
                 {"rank 0 called all_reduce(count=4, f32, sum, cuda memory)", "count=6"});
  });
  run(2, [](Rank& self) {
    const Call call{kAllReduce, 4};
    expect_error(self.rank == 0 ? Trial(self.comm, call).run() : DeviceTrial(self.comm, call).run(),
                 RF_ERROR_MISMATCH, {"rank 0 called all_reduce(count=4, f32, sum)", "cuda memory"});
  });
}

TEST_P(DeviceFailures, ReceiveNamesWhatWasSentInstead) {
  for (const bool is_on_device : {false, true}) {
    run(2, [&](Rank& self) {
      if (self.rank == 0) {
        expect_one_of(DeviceTrial(self.comm, send_to(1, 100'000)).run(),
                      {RF_OK, RF_ERROR_MISMATCH});
      } else if (is_on_device) {
        expect_error(DeviceTrial(self.comm, recv_from(0, 8)).run(), RF_ERROR_MISMATCH,
                     {"send(count=100000, f32)", "recv(count=8, f32)"});
      } else {
        expect_error(Trial(self.comm, recv_from(0, 8)).run(), RF_ERROR_MISMATCH,
                     {"send(cuda memory)"});
      }
    });
  }
}

TEST_P(DeviceFailures, BadBuffersAreRefusedAndTheCommunicatorGoesOn) {
  run(2, [](Rank& self) {
    const DeviceBuffer data(64);
    std::array<float, 4> on_host{};
    rf_call_options options = on_device();
    const auto sum = [&](void* buffer) {
      return rf_all_reduce(self.comm, buffer, buffer, 4, RF_F32, RF_SUM, &options);
    };
    expect_error(sum(on_host.data()), RF_ERROR_INVALID_ARGUMENT, {"ordinary host memory"});
    expect_error(sum(data.data() + 1), RF_ERROR_INVALID_ARGUMENT, {"aligned to 4 bytes"});
    expect_error(DeviceTrial(self.comm, {kAllToAllV, 4}).run(), RF_ERROR_UNSUPPORTED,
                 {"all_to_all_v", "host memory"});
    const TestStream stream;
    options.stream = stream.get();
    must(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeRelaxed));
    expect_error(sum(data.data()), RF_ERROR_UNSUPPORTED, {"captured"});
    cudaGraph_t graph = nullptr;
    must(cudaStreamEndCapture(stream.get(), &graph));
    must(cudaGraphDestroy(graph));
    self.meet();
    options.memory = RF_MEMORY_HOST;
    expect_error(sum(on_host.data()), RF_ERROR_INVALID_ARGUMENT, {"options.stream"});
    options.memory = 7;
    expect_error(sum(on_host.data()), RF_ERROR_INVALID_ARGUMENT, {"options.memory is 7"});
    EXPECT_EQ(DeviceTrial(self.comm, {kAllReduce, 4}).run_and_find_fault(), "");
  });
}

TEST_P(DeviceFailures, StreamThatNeverArrivesTimesOut) {
  for (const Function function : {kAllReduce, kSendRecv}) {
    run(2, [&](Rank& self) {
      DeviceTrial trial(
          self.comm,
          {.function = function, .count = 4, .root = 1 - self.rank, .source = 1 - self.rank});
      TestStream stream;
      rf_call_options options = on_device(stream.get());
      options.persistent = 1;
      if (self.rank == 1) options.timeout_seconds = kModerateTimeout / 2;
      const Request request = trial.start(options);
      if (self.rank == 0) expect_ok(rf_request_start(request.get()));
      self.meet();
      if (self.rank == 1) {
        stream.hold();
        expect_ok(rf_request_start(request.get()));
      }
      expect_error(rf_request_wait(request.get()), RF_ERROR_TIMEOUT, {"rank 1", "its CUDA stream"});
    });
  }
}

TEST_P(DeviceFailures, AbortAndDestroyEndAWaitForTheStream) {
  for (const bool aborts : {false, true}) {
    run(2, [&](Rank& self) {
      const DeviceBuffer data(64);
      TestStream stream;
      self.meet();
      stream.hold();
      rf_request* request = nullptr;
      rf_call_options options = on_device(stream.get());
      options.out_request = &request;
      expect_ok(rf_broadcast(self.comm, data.data(), data.data(), 64, RF_BYTE, 0, &options));
      const Request kept(request);
      self.meet();
      if (self.rank == 0 && aborts) expect_ok(rf_comm_abort(self.comm));
      if (self.rank == 0 && !aborts) self.leave();
      // A rank that has left is missed only once it is needed.
      if (!aborts) stream.release();
      expect_error(rf_request_wait(request),
                   self.rank == 1 && !aborts ? RF_ERROR_PEER_LOST : RF_ERROR_ABORTED, {"rank 0"});
    });
  }
}

// The simulator ends the program if a kernel or a copy meets a buffer that has been freed.
TEST_P(DeviceFailures, RankThatAbortsAtAnyMomentMayFreeItsBuffers) {
  for (int round = 0; round < 12; ++round) {
    run(3, [&](Rank& self) {
      const Call call = round % 2 == 0
                            ? Call{kAllReduce, 300'000}
                            : send_recv((self.rank + 1) % 3, (self.rank + 2) % 3, 300'000);
      DeviceTrial trial(self.comm, call);
      rf_call_options options = on_device();
      options.persistent = 1;
      const Request request = trial.start(options);
      self.meet();
      if (rf_request_start(request.get()) != RF_OK) return;
      if (self.rank == 0) {
        std::this_thread::sleep_for(std::chrono::microseconds(40 * round * round));
        expect_ok(rf_comm_abort(self.comm));
      }
      const rf_status status = rf_request_wait(request.get());
      status == RF_OK ? expect_no_fault(trial.fault_after_success())
                      : expect_error(status, RF_ERROR_ABORTED, {"rank 0"});
    });
  }
}

RUN_OVER_ROUTES(DeviceFailures, kOneDevice, kTwoHosts);

}  // namespace
}  // namespace rf::test
