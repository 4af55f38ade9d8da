#include "cuda/support/device_trial.hpp"

namespace rf::test {
namespace {

constexpr const char* kNoPeersVariable = "SIMULATE_NO_PEERS";

}  // namespace

rf_call_options on_device(cudaStream_t stream) {
  rf_call_options options{};
  options.struct_size = sizeof options;
  options.memory = RF_MEMORY_CUDA;
  options.stream = stream;
  return options;
}

DeviceTrial::DeviceTrial(rf_comm* comm, const Call& call, uint64_t seed, Placement placement)
    : trial_(comm, call, seed, placement, allocators()) {
  const size_t misalignment =
      Random(seed).branch(rf_comm_rank(comm)).below(3) * call.element_size();
  trial_.relocate = [this, misalignment](std::byte* buffer) {
    const auto holds = [buffer](const Storage& each) {
      return buffer >= each.bytes.data() && buffer < each.bytes.data() + each.bytes.size();
    };
    Storage& storage = *std::ranges::find_if(storage_, holds);
    if (!storage.mirror) storage.mirror.emplace(storage.bytes, buffer, misalignment);
    return storage.mirror->locate(buffer);
  };
}

Allocators DeviceTrial::allocators() {
  const Allocator allocate = [this](size_t bytes) {
    storage_.emplace_back().bytes.resize(bytes);
    return std::shared_ptr<void>(storage_.back().bytes.data(), [](void* /*kept*/) {});
  };
  return {allocate, allocate};
}

Request DeviceTrial::start(rf_call_options options) {
  rf_request* request = nullptr;
  options.out_request = &request;
  expect_ok(run(options));
  return Request(request);
}

void DeviceTrial::renew() {
  trial_.renew();
  for (const Storage& storage : storage_) {
    if (storage.mirror) storage.mirror->upload();
  }
}

std::string DeviceTrial::fault_after_success() {
  for (const Storage& storage : storage_) {
    if (storage.mirror) storage.mirror->download();
  }
  return trial_.fault_after_success();
}

std::string DeviceTrial::run_and_find_fault() {
  return run() == RF_OK ? fault_after_success() : rf_last_error();
}

void RankTest::SetUp() {
  DeviceTest::SetUp();
  if (route() == kNoPeerAccess) setenv(kNoPeersVariable, "1", 1);
}

void RankTest::TearDown() { unsetenv(kNoPeersVariable); }

void RankTest::run(int size, const Body& body) {
  run_unconnected_ranks(size, [&](Rank& self) {
    use_device(route() == kOneDevice ? 0 : self.rank);
    rf_comm_options options = with_timeout();
    if (route() == kTwoHosts) {
      options.transport = "shm,tcp";
      options.host_label = self.rank % 2 == 0 ? "even" : "odd";
    }
    if (!expect_ok(self.connect(options))) return;
    self.meet();
    body(self);
  });
}

std::string route_suffix(const testing::TestParamInfo<RankTest::ParamType>& info) {
  constexpr std::array kNames = {"OneDevice", "TwoDevices", "NoPeerAccess", "TwoHosts"};
  return std::string(std::get<1>(info.param)) + "On" + kNames.at(std::get<Route>(info.param));
}

}  // namespace rf::test
