#include "bootstrap/knock.hpp"

#include <cerrno>

#include "base/error.hpp"
#include "os/local_socket.hpp"

namespace rf::bootstrap {

std::optional<Admission> knock(const JobKey& key, const Hello& hello,
                               const std::function<Duration()>& before_waiting) {
  os::Descriptor socket = os::connect_local(key.socket_name(kGatePurpose));
  if (!socket) return std::nullopt;

  const auto receive = [&](std::span<std::byte> packet, os::Descriptor* attachment) {
    while (true) {
      const os::Receipt receipt = os::receive_packet(socket, packet, attachment);
      if (receipt != os::Receipt::kNothingYet) return receipt == os::Receipt::kReceived;
      pollfd readable{socket.get(), POLLIN, 0};
      os::wait_for_sockets({&readable, 1}, before_waiting());
    }
  };

  Digest host_challenge;
  if (!receive(host_challenge, nullptr)) return std::nullopt;
  Signed<Hello> request{hello, {}, {}};
  fill_random(request.challenge);
  request.sign(key, host_challenge);
  if (!os::send_packet(socket, os::bytes_of(request))) return std::nullopt;

  Signed<Verdict> reply{};
  os::Descriptor memory;
  if (!receive(os::writable_bytes_of(reply), &memory) ||
      !reply.is_genuine(key, request.challenge)) {
    return std::nullopt;
  }
  Verdict& verdict = reply.body;
  if (verdict.status != RF_OK) {
    verdict.message.back() = '\0';
    throw Error(verdict.status, verdict.message.data(),
                verdict.blamed_rank < 0 ? std::vector<int>() : std::vector{verdict.blamed_rank});
  }
  // The kernel drops an attachment for which the receiver has no descriptor left.
  if (!memory) throw_system("receive the shared memory", EMFILE);
  return Admission{std::move(memory), verdict.memory_id, std::move(socket)};
}

}  // namespace rf::bootstrap
