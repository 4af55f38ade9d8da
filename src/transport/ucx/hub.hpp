// One UCX worker, and the streams that share it.
//
// UCX moves nothing unless it is polled. The threads that make calls poll it themselves. The
// reactor takes over when one of them sleeps or all have stopped polling, and otherwise keeps
// away, since it would be woken by every packet.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "os/reactor.hpp"
#include "transport/ucx/worker.hpp"

namespace rf::transport::ucx {

// A stream, as its hub sees it. All but the last come under the hub's lock.
class Spoke {
 public:
  virtual void receive(const PacketHeader& header, std::span<const std::byte> data) noexcept = 0;
  // Sends what is due. False if something is left.
  virtual bool send() = 0;
  // Under the reactor's lock, after anything may have happened. Says whether somebody waits.
  virtual bool review() = 0;
  virtual void note_fault(const std::exception& cause) = 0;

 protected:
  ~Spoke() = default;
};

class Hub final : private Receiver {
 public:
  // With or without the reactor's lock. It is destroyed with it, if it was started.
  Hub(const Module& module, const Site& site);

  // Needs the reactor's lock.
  void start(os::Reactor& reactor);

  // Taken last of all locks. It guards the spokes too, and the rest of this class needs it.
  [[nodiscard]] std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }

  [[nodiscard]] Worker& worker() const { return *worker_; }

  // Both need the reactor's lock as well.
  void add(const Token& token, Spoke& spoke) { spokes_.emplace(token, &spoke); }
  void remove(const Token& token);

  void poll();
  // Has the spoke send now, and again until nothing is left.
  void send(Spoke& spoke);
  // Takes in what has already arrived, and says whether anything had.
  bool catch_up();
  void request_review() const { wake_.raise(); }
  [[nodiscard]] bool is_watched() const { return is_watched_; }

 private:
  void on_packet(const PacketHeader& header, std::span<const std::byte> data) noexcept override;
  void on_route_failure() noexcept override { request_review(); }

  bool progress();
  void serve(bool is_signalled);

  std::mutex mutex_;
  std::map<Token, Spoke*> spokes_;
  std::set<Spoke*> stalled_;
  bool is_polled_ = false;  // Since the reactor last looked.
  bool is_watched_ = false;
  os::WakeDescriptor wake_;
  std::unique_ptr<Worker> worker_;
  std::optional<os::Watch> wake_watch_;
  std::optional<os::Watch> worker_watch_;
  std::optional<os::Timer> nap_;
};

}  // namespace rf::transport::ucx
