#include "bootstrap/host_probe.hpp"

#include "base/error.hpp"
#include "bootstrap/knock.hpp"
#include "os/local_socket.hpp"
#include "os/shared_memory.hpp"
#include "os/thread.hpp"

namespace rf::bootstrap {
namespace {

// After that, whatever has the name is taken for a stranger, and this rank stays on its own.
constexpr int kMostAttempts = 100;
constexpr Duration kPause = std::chrono::milliseconds(2);
constexpr Duration kLongestNap = std::chrono::milliseconds(200);

}  // namespace

// Local sockets admit only their own user.
HostProbe::HostProbe(const JobKey& key, const std::function<Duration()>& before_waiting)
    : key_(key.derive(fmt::format("probe {}", geteuid()))) {
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    if (std::optional<Gate> gate = Gate::open(key_)) {
      hand_out(*std::move(gate));
      return;
    }
    if (const std::optional<Admission> admission = knock(key_, Hello(), before_waiting)) {
      const os::Mapping page(admission->memory, kPageBytes);
      host_ = admission->memory_id;
      return;
    }
    std::this_thread::sleep_for(kPause);
  }
}

void HostProbe::hand_out(Gate gate) {
  struct Post {
    Gate gate;
    os::Descriptor page;
  };
  const auto post =
      std::make_shared<Post>(Post{std::move(gate), os::create_shared_memory(kPageBytes)});
  thread_ = os::start_thread("rankfold-probe", [this, post] {
    const auto judge = [&](const Hello&) { return Verdict{RF_OK, -1, host_, {}}; };
    while (!is_stopping_.load()) {
      try {
        post->gate.serve(kLongestNap, judge, post->page);
      } catch (const std::exception&) {
        std::this_thread::sleep_for(kPause);  // Descriptors may be short only for a moment.
      }
    }
  });
}

HostProbe::~HostProbe() {
  if (!thread_.joinable()) return;
  is_stopping_.store(true);
  try {
    (void)os::is_listening(key_.socket_name(kGatePurpose));
  } catch (const std::exception&) {
    // That would only have woken the thread sooner.
  }
  thread_.join();
}

}  // namespace rf::bootstrap
