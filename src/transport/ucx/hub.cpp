#include "transport/ucx/hub.hpp"

#include <stdexcept>
#include <utility>

#include "transport/ucx/loader.hpp"

namespace rf::transport::ucx {
namespace {

// What a finished call has left inside UCX waits for at most two of these.
constexpr Duration kNap = std::chrono::milliseconds(2);
// So that a busy peer cannot keep the reactor to itself.
constexpr int kMostRounds = 64;

std::unique_ptr<Worker> make_worker(const Module& module, const Site& site, Receiver& receiver) {
  require_spare_descriptors();
  try {
    return module.make_worker(site, receiver);
  } catch (const std::runtime_error& failure) {
    throw Error(RF_ERROR_UNSUPPORTED, fmt::format("UCX cannot start on the interface {}: {}",
                                                  site.interface, failure.what()));
  }
}

}  // namespace

Hub::Hub(const Module& module, const Site& site) : worker_(make_worker(module, site, *this)) {}

void Hub::start(os::Reactor& reactor) {
  if (nap_) return;
  const os::Service service{&reactor, [this](const std::exception& cause) {
                              for (const auto& [token, spoke] : spokes_) spoke->note_fault(cause);
                            }};
  const auto handler = [this] { serve(false); };
  wake_watch_.emplace(service, wake_.descriptor().get(), handler);
  worker_watch_.emplace(service, worker_->descriptor(), [this] { serve(true); }, os::Interest());
  nap_.emplace(service, handler);
  request_review();
}

void Hub::remove(const Token& token) {
  if (const auto entry = spokes_.extract(token)) stalled_.erase(entry.mapped());
}

void Hub::poll() {
  is_polled_ = true;
  // This thread may have taken the very event that was to wake the reactor.
  if (progress() && is_watched_) request_review();
}

void Hub::send(Spoke& spoke) {
  if (!spoke.send()) stalled_.insert(&spoke);
}

bool Hub::catch_up() {
  int rounds = 0;
  while (rounds < kMostRounds && progress()) ++rounds;
  return rounds != 0;
}

void Hub::on_packet(const PacketHeader& header, std::span<const std::byte> data) noexcept {
  if (const auto found = spokes_.find(header.token); found != spokes_.end()) {
    found->second->receive(header, data);
  }
}

bool Hub::progress() {
  const bool has_moved = worker_->progress();
  std::erase_if(stalled_, [](Spoke* spoke) { return spoke->send(); });
  return has_moved;
}

void Hub::serve(bool is_signalled) {
  const std::scoped_lock lock(mutex_);
  wake_.clear();
  const bool is_polled = std::exchange(is_polled_, false);
  bool has_moved = catch_up();
  // Each round sees to one connection, and any other may be the one with news.
  for (size_t round = 0; is_signalled && !has_moved && round < spokes_.size(); ++round) {
    has_moved = catch_up();
  }
  // UCX's TCP transport signals without pause while it waits for a peer to accept a connection.
  const bool is_false_alarm = is_signalled && !has_moved;
  bool is_awaited = false;
  for (const auto& [token, spoke] : spokes_) is_awaited |= spoke->review();
  is_watched_ = is_awaited || !is_polled;
  worker_watch_->set({.read = is_watched_ && !is_false_alarm});
  if (is_false_alarm) return nap_->start(2 * kNap);
  if (!is_watched_) return nap_->start(kNap);
  if (!worker_->arm()) request_review();
}

}  // namespace rf::transport::ucx
