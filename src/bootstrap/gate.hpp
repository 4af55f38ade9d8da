// The host's side of the handshake.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/clock.hpp"
#include "bootstrap/handshake.hpp"
#include "os/descriptor.hpp"

namespace rf::bootstrap {

// Serves many guests at once, so that one which stalls or sends garbage delays no other.
class Gate {
 public:
  using Judge = std::function<Verdict(const Hello&)>;

  // Empty if another gate has this key.
  [[nodiscard]] static std::optional<Gate> open(const JobKey& key);

  // Waits up to limit for packets and answers them. A guest that judge admits gets memory.
  // Returns the admitted ranks that have since hung up, which they do once they joined or died.
  std::vector<int> serve(Duration limit, const Judge& judge, const os::Descriptor& memory);

 private:
  struct Guest {
    os::Descriptor socket;
    Digest challenge;
    Clock::time_point arrival;
    std::optional<int> admitted_as;
  };

  Gate(const JobKey& key, os::Descriptor listener) : key_(key), listener_(std::move(listener)) {}

  void drop_idle_guests();
  void greet_newcomer();
  void answer(Guest& guest, const Judge& judge, const os::Descriptor& memory) const;

  JobKey key_;
  os::Descriptor listener_;
  std::vector<Guest> guests_;
};

}  // namespace rf::bootstrap
