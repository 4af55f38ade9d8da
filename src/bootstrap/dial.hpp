// The caller's side of the TCP handshake.
#pragma once

#include "bootstrap/tcp_handshake.hpp"
#include "os/reactor.hpp"

namespace rf::bootstrap {

// Like all that runs on the reactor, it is used and destroyed under the reactor's lock.
class Dial {
 public:
  enum class Result : uint8_t {
    kAnswered,
    kRefused,   // The host is there, and nobody listens on the port.
    kStranger,  // Somebody listens who does not have the key.
    kDropped,   // The listener hung up halfway.
    kNoRoute,
    kSilent,  // The host has not been heard from for the keepalive time.
  };

  struct Outcome {
    Result result;
    Reply reply = Reply::kUnknown;
    int error = 0;            // The errno value of kNoRoute.
    os::Descriptor socket{};  // If admitted.

    [[nodiscard]] bool is_admitted() const { return static_cast<bool>(socket); }
    // Such as "nobody listens there".
    [[nodiscard]] std::string describe() const;
  };

  struct Target {
    os::Address address;
    JobKey key;
    Request request;
    Duration keepalive;
  };

  // Makes one attempt, after delay. on_outcome may destroy the dial, or have it try again. A
  // listener that is stopped is waited for.
  Dial(const os::Service& service, const Target& target, std::function<void(Outcome)> on_outcome,
       Duration delay = {});

  // After a pause that grows with each attempt.
  void try_again();

 private:
  void begin();
  void hear();
  void hear_greeting();
  void hear_answer();
  void check_silence();
  void end_with_error(int error);
  void end(Outcome outcome);

  os::Service service_;
  Target target_;
  std::function<void(Outcome)> on_outcome_;
  Duration pause_ = std::chrono::milliseconds(1);
  // Since when every attempt has failed to reach the host.
  std::optional<Clock::time_point> unheard_since_;

  os::Descriptor socket_;
  Incoming<Greeting> greeting_;
  Incoming<Signed<Answer>> answer_;
  Digest challenge_{};
  std::optional<os::Watch> watch_;
  os::Timer starter_;
  os::Timer checker_;
};

}  // namespace rf::bootstrap
