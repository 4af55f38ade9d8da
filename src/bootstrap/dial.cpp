#include "bootstrap/dial.hpp"

#include <poll.h>

#include <system_error>

namespace rf::bootstrap {
namespace {

constexpr Duration kLongestPause = std::chrono::milliseconds(100);
constexpr Duration kCheckInterval = std::chrono::milliseconds(500);

bool is_connected(const os::Descriptor& socket) {
  pollfd writable{socket.get(), POLLOUT, 0};
  return poll(&writable, 1, 0) == 1 && writable.revents == POLLOUT;
}

}  // namespace

std::string Dial::Outcome::describe() const {
  switch (result) {
    case Result::kRefused:
      return "nobody listens there";
    case Result::kStranger:
      return "what listens there is another program, or a job with another secret";
    case Result::kNoRoute:
      return std::generic_category().message(error);
    case Result::kSilent:
      return "its host does not answer";
    default:
      return "it hung up";
  }
}

Dial::Dial(const os::Service& service, const Target& target,
           std::function<void(Outcome)> on_outcome, Duration delay)
    : service_(service),
      target_(target),
      on_outcome_(std::move(on_outcome)),
      starter_(service, [this] { begin(); }),
      checker_(service, [this] { check_silence(); }) {
  starter_.start(delay);
}

void Dial::try_again() {
  starter_.start(pause_);
  pause_ = std::min(2 * pause_, kLongestPause);
}

void Dial::begin() {
  greeting_ = {};
  answer_ = {};
  if (!unheard_since_) unheard_since_ = Clock::now();
  os::Opened opened = os::begin_connecting(target_.address);
  if (!opened.socket) return end_with_error(opened.error);
  socket_ = std::move(opened.socket);
  os::keep_alive(socket_, target_.keepalive);
  watch_.emplace(service_, socket_.get(), [this] { hear(); });
  checker_.start(kCheckInterval);
}

void Dial::hear() {
  const bool is_greeted = greeting_.is_complete();
  const os::Transferred result = is_greeted ? answer_.read(socket_) : greeting_.read(socket_);
  if (result.has_ended) return end_with_error(result.error);
  if (!is_greeted && greeting_.is_complete()) return hear_greeting();
  if (answer_.is_complete()) hear_answer();
}

void Dial::hear_greeting() {
  os::finish_connecting(socket_);
  if (greeting_.packet.magic != Greeting::kMagic) return end({Result::kStranger});
  fill_random(challenge_);
  Signed<Request> request{target_.request, challenge_, {}};
  request.sign(target_.key, greeting_.packet.challenge);
  if (!send_whole(socket_, request)) end({Result::kDropped});
}

void Dial::hear_answer() {
  if (!answer_.packet.is_genuine(target_.key, challenge_)) return end({Result::kStranger});
  Outcome outcome{Result::kAnswered, answer_.packet.body.reply};
  watch_.reset();
  if (outcome.reply == Reply::kAdmitted) outcome.socket = std::move(socket_);
  end(std::move(outcome));
}

void Dial::check_silence() {
  if (unheard_since_ && is_connected(socket_)) {
    os::finish_connecting(socket_);
    unheard_since_.reset();
  }
  const bool is_silent = unheard_since_ ? Clock::now() - *unheard_since_ > target_.keepalive
                                        : os::has_fallen_silent(socket_, target_.keepalive);
  if (is_silent) return end({Result::kSilent});
  checker_.start(kCheckInterval);
}

void Dial::end_with_error(int error) {
  if (error == ECONNREFUSED && socket_ && os::was_rejected_on_the_way(socket_))
    error = EHOSTUNREACH;
  if (error == ECONNREFUSED) return end({Result::kRefused});
  if (error == 0 || error == ECONNRESET || error == EPIPE) return end({Result::kDropped});
  // Once connected, only the keepalive ends a connection in any other way.
  const bool is_silent = !unheard_since_ || Clock::now() - *unheard_since_ > target_.keepalive;
  end({.result = is_silent ? Result::kSilent : Result::kNoRoute, .error = error});
}

void Dial::end(Outcome outcome) {
  if (outcome.result != Result::kNoRoute) unheard_since_.reset();
  checker_.cancel();
  watch_.reset();
  socket_.reset();
  const auto on_outcome = on_outcome_;
  on_outcome(std::move(outcome));
}

}  // namespace rf::bootstrap
