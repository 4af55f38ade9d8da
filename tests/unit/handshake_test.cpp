// Who gets through a gate. All sockets here are the test's own, named after its random keys.
#include <gtest/gtest.h>

#include <future>

#include "base/error.hpp"
#include "bootstrap/gate.hpp"
#include "bootstrap/knock.hpp"
#include "os/local_socket.hpp"
#include "os/shared_memory.hpp"

namespace rf::bootstrap {
namespace {

constexpr Duration kTick = std::chrono::milliseconds(2);
constexpr Hello kHello{1, 1, 2};
constexpr uint64_t kMemoryId = 77;

JobKey random_key() {
  Digest secret;
  fill_random(secret);
  return JobKey(secret);
}

class Handshake : public testing::Test {
 protected:
  [[nodiscard]] os::Descriptor connect() const {
    return os::connect_local(key.socket_name(kGatePurpose));
  }

  void serve() {
    const auto judge = [&](const Hello&) {
      ++judged;
      return Verdict{RF_OK, -1, kMemoryId, {}};
    };
    gate.value().serve(kTick, judge, memory);
  }

  // Serves until socket has an answer.
  os::Receipt receive(const os::Descriptor& socket, std::span<std::byte> packet) {
    os::Receipt receipt = os::Receipt::kNothingYet;
    while (receipt == os::Receipt::kNothingYet) {
      if (gate) serve();
      receipt = os::receive_packet(socket, packet);
    }
    return receipt;
  }

  std::future<std::optional<Admission>> start_knocking() {
    return std::async(std::launch::async, [&] { return knock(key, kHello, [] { return kTick; }); });
  }

  void expect_a_real_guest_is_admitted() {
    auto guest = start_knocking();
    while (guest.wait_for(Duration(0)) != std::future_status::ready) serve();
    const Admission admission = guest.get().value_or(Admission{});
    EXPECT_TRUE(admission.memory);
    EXPECT_EQ(admission.memory_id, kMemoryId);
  }

  // Connects, answers the challenge with the packet that make gives, and expects to be dropped.
  template <typename Make>
  void expect_dropped(const Make& make) {
    const os::Descriptor socket = connect();
    Digest challenge;
    ASSERT_EQ(receive(socket, challenge), os::Receipt::kReceived);
    ASSERT_TRUE(os::send_packet(socket, os::bytes_of(make(challenge))));
    Signed<Verdict> verdict{};
    EXPECT_EQ(receive(socket, os::writable_bytes_of(verdict)), os::Receipt::kBroken);
    EXPECT_EQ(judged, 0);
  }

  static Signed<Hello> signed_hello(const JobKey& signer, const Digest& challenge) {
    Signed<Hello> hello{kHello, {}, {}};
    hello.sign(signer, challenge);
    return hello;
  }

  JobKey key = random_key();
  std::optional<Gate> gate = Gate::open(key);
  os::Descriptor memory = os::create_shared_memory(4096);
  int judged = 0;
};

TEST_F(Handshake, DropsAllThatLacksProofOfTheKeyAndCarriesOn) {
  expect_dropped([](const Digest&) { return std::array<char, 3>{}; });
  expect_dropped([](const Digest&) { return std::array<char, 5000>{}; });
  expect_dropped([](const Digest& challenge) { return signed_hello(random_key(), challenge); });
  expect_dropped([&](const Digest&) { return signed_hello(key, Digest{}); });
  expect_dropped([&](const Digest& challenge) {
    Signed<Hello> altered = signed_hello(key, challenge);
    altered.body.rank = 0;
    return altered;
  });
  expect_a_real_guest_is_admitted();
}

TEST_F(Handshake, SilentConnectionsKeepNobodyOut) {
  std::vector<os::Descriptor> silent(40);
  for (os::Descriptor& socket : silent) socket = connect();
  expect_a_real_guest_is_admitted();
}

TEST_F(Handshake, AKeyHasOneGateAtATime) {
  EXPECT_FALSE(Gate::open(key));
  EXPECT_TRUE(Gate::open(key.derive("another")));
  gate.reset();
  EXPECT_TRUE(Gate::open(key));
}

TEST_F(Handshake, AGuestBelievesNoHostThatLacksTheKey) {
  gate.reset();
  const os::Descriptor listener = os::listen_local(key.socket_name(kGatePurpose));
  auto guest = start_knocking();
  os::Descriptor socket;
  while (!socket) socket = os::accept_local(listener);
  ASSERT_TRUE(os::send_packet(socket, Digest{}));
  Signed<Hello> hello{};
  ASSERT_EQ(receive(socket, os::writable_bytes_of(hello)), os::Receipt::kReceived);
  Signed<Verdict> verdict{{RF_OK, -1, kMemoryId, {}}, {}, {}};
  verdict.sign(random_key(), hello.challenge);
  ASSERT_TRUE(os::send_packet(socket, os::bytes_of(verdict), &memory));
  EXPECT_FALSE(guest.get());
}

}  // namespace
}  // namespace rf::bootstrap
