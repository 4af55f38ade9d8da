// A Trial whose buffers, guards included, are mirrored in device memory.
#pragma once

#include <deque>
#include <optional>

#include "api/support/ranks.hpp"
#include "api/support/request.hpp"
#include "cuda/support/device.hpp"

namespace rf::test {

[[nodiscard]] rf_call_options on_device(cudaStream_t stream = nullptr);

class DeviceTrial {
 public:
  DeviceTrial(rf_comm* comm, const Call& call, uint64_t seed = 0,
              Placement placement = kOutOfPlace);

  rf_status run(const rf_call_options& options = on_device()) { return trial_.run(options); }
  [[nodiscard]] Request start(rf_call_options options = on_device());
  // Other data in the same buffers.
  void renew();

  // Each says what is wrong, or gives "".
  [[nodiscard]] std::string fault_after_success();
  [[nodiscard]] std::string run_and_find_fault();

 private:
  struct Storage {
    std::vector<std::byte> bytes;
    std::optional<Mirror> mirror;
  };

  [[nodiscard]] Allocators allocators();

  std::deque<Storage> storage_;
  Trial trial_;
};

// How ranks lie, which decides the route of a collective.
enum Route : uint8_t { kOneDevice, kTwoDevices, kNoPeerAccess, kTwoHosts };

class RankTest : public DeviceTest,
                 public testing::WithParamInterface<std::tuple<Route, const char*>> {
 protected:
  void SetUp() override;
  void TearDown() override;

  [[nodiscard]] static Route route() { return std::get<Route>(GetParam()); }
  // Each rank is on its device when the body starts.
  static void run(int size, const Body& body);
};

[[nodiscard]] std::string route_suffix(const testing::TestParamInfo<RankTest::ParamType>& info);
#define RUN_OVER_ROUTES(Suite, ...)                                                              \
  INSTANTIATE_TEST_SUITE_P(                                                                      \
      , Suite, testing::Combine(testing::Values(__VA_ARGS__), testing::Values(launcher_name())), \
      route_suffix)

}  // namespace rf::test
