#include "bootstrap/doorman.hpp"

namespace rf::bootstrap {
namespace {

// Bounds the descriptors that strangers can hold.
constexpr size_t kMostVisitors = 128;
// How long a silent visitor keeps its place: when others need it, and at all. A real caller that
// loses it calls again.
constexpr Duration kCrowdedStay = std::chrono::milliseconds(250);
constexpr Duration kLongestStay = std::chrono::seconds(10);
constexpr Duration kPause = std::chrono::milliseconds(10);

}  // namespace

Doorman::Doorman(const os::Service& service, os::Descriptor listener, Rules rules)
    : service_(service),
      listener_(std::move(listener)),
      rules_(std::move(rules)),
      watch_(service, listener_.get(), [this] { greet_newcomers(); }),
      resumer_(service, [this] { watch_.set({.read = true}); }),
      sweeper_(service, [this] {
        drop_older_than(kLongestStay);
        if (!visitors_.empty()) sweeper_.start(kLongestStay);
      }) {}

void Doorman::greet_newcomers() {
  const auto pause = [&] {
    watch_.set({});
    resumer_.start(kPause);
  };
  if (visitors_.size() >= kMostVisitors) drop_older_than(kCrowdedStay);
  if (visitors_.size() >= kMostVisitors) return pause();
  os::Descriptor socket;
  try {
    socket = os::accept_tcp(listener_);
  } catch (const Error&) {
    pause();
    // If strangers hold the descriptors, that is no fault of the job's.
    if (visitors_.empty()) throw;
    return drop_older_than(kCrowdedStay);
  }
  Greeting greeting;
  fill_random(greeting.challenge);
  if (!socket || !send_whole(socket, greeting)) return;
  const auto visitor = visitors_.emplace(visitors_.end());
  visitor->socket = std::move(socket);
  visitor->arrival = Clock::now();
  visitor->greeting = greeting;
  sweeper_.start(kLongestStay);
  visitor->watch.emplace(service_, visitor->socket.get(), [this, visitor] { hear(visitor); });
}

void Doorman::hear(Visitors::iterator visitor) {
  const bool has_ended = visitor->request.read(visitor->socket).has_ended;
  if (!has_ended && !visitor->request.is_complete()) return;
  visitor->watch.reset();
  os::Descriptor socket = std::move(visitor->socket);
  const Signed<Request> request = visitor->request.packet;
  const Digest challenge = visitor->greeting.challenge;
  visitors_.erase(visitor);
  if (has_ended) return;

  const JobKey key = rules_.find_key(request.body.ticket);
  if (!request.is_genuine(key, challenge)) {
    send_whole(socket, Signed<Answer>{{Reply()}, {}, {}});
    return;
  }
  Signed<Answer> answer{{rules_.judge(request.body)}, challenge, {}};
  answer.sign(key, request.challenge);
  if (send_whole(socket, answer) && answer.body.reply == Reply::kAdmitted) {
    rules_.admit(request.body, std::move(socket));
  }
}

void Doorman::drop_older_than(Duration age) {
  const Clock::time_point now = Clock::now();
  while (!visitors_.empty() && now - visitors_.front().arrival > age) visitors_.pop_front();
}

}  // namespace rf::bootstrap
