// Shares one communicator's engine between its callers, those who wait for its requests, and the
// service thread. Requests may keep it after the communicator has gone.
#pragma once

#include <mutex>

#include "async/backlog.hpp"
#include "engine/health.hpp"
#include "os/fork.hpp"

namespace rf::async {

class Queue {
 public:
  struct Setup {
    engine::Engine& engine;  // Lasts until close().
    engine::Board board;
    std::shared_ptr<const void> board_memory;
    bool crowded;
    engine::WaitCallback on_wait;
    Settings settings;
    std::vector<int> original_ranks;
  };

  explicit Queue(const Setup& setup);

  [[nodiscard]] const engine::Board& board() const { return board_; }
  [[nodiscard]] os::Doorbell& doorbell() const { return board_.doorbell(); }
  [[nodiscard]] bool is_crowded() const { return crowded_; }
  [[nodiscard]] bool is_sealed() const { return sealed_.load(); }
  [[nodiscard]] Duration default_timeout() const { return default_timeout_; }
  [[nodiscard]] const engine::Health& health() const { return health_; }

  // Each throws the reason why a call cannot be made now. The last also minds a failure.
  void check_at_home() const;
  void check_open() const;
  void check_usable() const {
    if (!home_.is_current() || bypassed_.load(std::memory_order_acquire) ||
        sealed_.load(std::memory_order_relaxed) || health_.has_failed()) [[unlikely]] {
      throw_unusable();
    }
  }

  // No operation is under way, and no callback is due or running.
  [[nodiscard]] bool is_idle() const { return pending_.load(std::memory_order_acquire) == 0; }
  [[nodiscard]] bool has_urgent_work() const { return urgent_.load() != 0; }
  [[nodiscard]] bool has_backlog();

  // While the queue is idle, a blocking call may use the engine itself. This takes no lock, so it
  // catches a call from within on_wait always, and one from another thread nearly always.
  class Bypass {
   public:
    explicit Bypass(Queue& queue) : bypassed_(queue.bypassed_) {
      bypassed_.store(true, std::memory_order_relaxed);
    }
    Bypass(const Bypass&) = delete;
    Bypass& operator=(const Bypass&) = delete;
    ~Bypass() { bypassed_.store(false, std::memory_order_release); }

   private:
    std::atomic<bool>& bypassed_;
  };

  // The service thread keeps out of the way of the program's own threads.
  void begin_visit() { visitors_.fetch_add(1, std::memory_order_relaxed); }
  void end_visit() { visitors_.fetch_sub(1, std::memory_order_relaxed); }
  [[nodiscard]] bool has_visitors() const { return visitors_.load(std::memory_order_relaxed) != 0; }

  // For a request that spans several queues, any of which may run its callback: this one is not
  // idle until that has returned.
  void hold_for_callback() { ++pending_; }
  void begin_callback() { ++callers_of_user_code_; }
  void end_callback() {
    --pending_;
    --callers_of_user_code_;
    doorbell().ring();
  }

  // Puts each in its own queue. They stay where they are until their request has ended.
  static void push(std::span<Operation> operations);

  struct Poll {
    bool progressed = false;
    std::optional<engine::Awaited> awaited;
    bool awaits_device = false;
  };
  // Does a bounded amount of work, and tells requests of their ends. Within a callback it tells
  // only wanted, so that callbacks do not pile up on the stack.
  Poll poll(const Request* wanted);

  // Throws what the engine throws.
  [[nodiscard]] bool probe(int peer, int tag) {
    const std::scoped_lock lock(mutex_);
    return backlog_.probe(peer, tag);
  }

  // To be called between the last poll and a sleep on the doorbell.
  void prepare_to_sleep();

  // For a thread that waits: runs the communicator's on_wait if it is due.
  [[nodiscard]] engine::Patience make_patience() const {
    return {kForever, on_wait_, board_.rank()};
  }
  [[nodiscard]] Duration next_nap(engine::Patience& patience);

  // Ends the communicator and its operations. Gives its first failure.
  const Error& fail(const std::exception& cause);
  // Refuses further operations with reason, and ends those under way with it.
  void seal(const Error& reason);
  // After seal(): waits for callbacks that other threads are running, unless called from one.
  void await_callbacks() const;

  // Whether the service thread knows of this queue. Only the service uses it.
  std::atomic<bool> is_watched = false;

 private:
  [[noreturn]] void throw_unusable() const;
  void push_own(std::span<Operation> operations);
  const Error& fail_locked(const std::exception& cause);
  [[nodiscard]] Operation* take_finished(const Request* wanted);
  bool deliver(std::unique_lock<std::mutex>& lock, const Request* wanted);

  os::HomeProcess home_;
  std::shared_ptr<const void> board_memory_;
  engine::Board board_;
  bool crowded_;
  Duration default_timeout_;
  engine::WaitCallback on_wait_;
  engine::Health health_;

  std::atomic<bool> bypassed_ = false;
  std::atomic<bool> sealed_ = false;
  std::atomic<size_t> pending_ = 0;
  std::atomic<uint32_t> urgent_ = 0;
  std::atomic<uint32_t> visitors_ = 0;
  std::atomic<uint32_t> callers_of_user_code_ = 0;

  std::mutex mutex_;
  std::optional<Error> seal_reason_;  // Set before sealed_.
  Operations finished_;
  Backlog backlog_;
};

using Queues = std::span<const std::shared_ptr<Queue>>;

}  // namespace rf::async
