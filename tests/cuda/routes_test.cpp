// A route that silently gave way to the next would still be right, so the trace must show it. Only
// the simulator's devices are known to reach each other.
#include "api/support/trace.hpp"
#include "cuda/support/device_trial.hpp"

namespace rf::test {
namespace {

using DeviceRoutes = RankTest;

TEST_P(DeviceRoutes, AreTakenWhereTheyAreOpen) {
  constexpr size_t kCount = 100'000;
  const TraceFile file;
  run(3, [](Rank& self) {
    for (const Call& call : {Call{kAllReduce, 4}, Call{kAllReduce, kCount},
                             send_recv((self.rank + 1) % 3, (self.rank + 2) % 3, kCount + 1)}) {
      ASSERT_EQ(DeviceTrial(self.comm, call).run_and_find_fault(), "");
    }
  });
  std::vector<std::string> routes;
  Tracks tracks = file.read();
  for (const auto& [event, waits] : tracks["rank 0"]) {
    for (const char* name : {"cuda_direct", "cuda_one_shot", "cuda_two_shot"}) {
      const bool is_new = routes.empty() || routes.back() != name;
      if (is_new && event.line.find(name) != std::string::npos) routes.emplace_back(name);
    }
  }
  const bool sent_through_host = file.text().find(R"("bytes":400004)") != std::string::npos;
  const bool are_threads = std::string_view(launcher_name()) == "Threads";
  std::vector<std::string> expected;
  if (route() <= kTwoDevices) expected = {"cuda_one_shot", "cuda_two_shot"};
  if (route() == kOneDevice && are_threads) expected = {"cuda_direct"};
  EXPECT_EQ(routes, expected);
  EXPECT_EQ(sent_through_host, route() == kTwoHosts || (route() == kNoPeerAccess && !are_threads));
}

RUN_OVER_ROUTES(DeviceRoutes, kOneDevice, kTwoDevices, kNoPeerAccess, kTwoHosts);

}  // namespace
}  // namespace rf::test
