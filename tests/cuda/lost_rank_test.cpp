// What only ranks that are processes can do to calls on device memory.
#include <sys/wait.h>
#include <unistd.h>

#include "cuda/support/device_trial.hpp"

namespace rf::test {
namespace {

using DeviceProcesses = RankTest;

TEST_P(DeviceProcesses, KilledRankIsNamed) {
  run(3, [](Rank& self) {
    DeviceTrial trial(self.comm, {kAllReduce, 100'000});
    ASSERT_EQ(trial.run_and_find_fault(), "");
    self.meet();
    rf_status status = RF_OK;
    for (int call = 0; status == RF_OK; ++call) {
      if (self.rank == 0 && call == 3) self.kill(2);
      status = trial.run();
    }
    expect_error(status, RF_ERROR_PEER_LOST, {"rank 2"});
  });
}

TEST_P(DeviceProcesses, ForkedChildIsToldWhyItHasNoCuda) {
  run(1, [](Rank& /*self*/) {
    expect_ok(rf_memory_check(RF_MEMORY_CUDA));
    const pid_t child = fork();
    if (child == 0)
      _exit(expect_error(rf_memory_check(RF_MEMORY_CUDA), RF_ERROR_UNSUPPORTED, {"fork"}) ? 0 : 1);
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  });
}

TEST_P(DeviceProcesses, MissingModuleIsNamedAndHostMemoryStillWorks) {
  run(2, [](Rank& self) {
    setenv("RANKFOLD_CUDA_MODULE", "/nonexistent/module.so", 1);
    expect_error(Trial(self.comm, {kAllReduce, 4}).run(on_device()), RF_ERROR_UNSUPPORTED,
                 {"CUDA is not available", "/nonexistent/module.so"});
    expect_usable(self.comm);
  });
}

RUN_OVER_ROUTES(DeviceProcesses, kOneDevice, kTwoHosts);

}  // namespace
}  // namespace rf::test
