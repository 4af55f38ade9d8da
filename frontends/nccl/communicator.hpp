// What an ncclComm_t is: an rf_comm that may still be in the making, and that any thread may end.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "boundary.hpp"
#include "settings.hpp"

namespace rf::nccl {

class Work;

struct PreMul {
  rf_dtype dtype = 0;
  const void* late_scalar = nullptr;  // If set, each call reads it into its copy of value.
  alignas(8) std::array<std::byte, 8> value{};
};

// Never freed, though all that it holds is. ncclCommAbort is meant to race with other threads'
// calls, and the loser must get an error.
class Communicator {
 public:
  // Keeps the rf_comm alive. The last one to leave a closed communicator destroys it.
  class Use {
   public:
    Use(Use&& other) noexcept : owner_(std::exchange(other.owner_, nullptr)), comm_(other.comm_) {}
    Use& operator=(Use&&) = delete;
    ~Use();

    [[nodiscard]] Communicator& owner() const { return *owner_; }
    [[nodiscard]] rf_comm* comm() const { return comm_; }

   private:
    friend Communicator;
    Use(Communicator& owner, rf_comm* comm) : owner_(&owner), comm_(comm) {}

    Communicator* owner_;
    rf_comm* comm_;
  };

  [[nodiscard]] static Communicator& make(Config config, int device);
  [[nodiscard]] static Communicator& from_handle(ncclComm_t handle);
  // "" if it has none, or is no communicator.
  [[nodiscard]] static const char* name_of(ncclComm_t handle);
  [[nodiscard]] ncclComm_t handle() { return reinterpret_cast<ncclComm_t>(this); }

  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] int device() const { return device_; }
  [[nodiscard]] bool is_aborted() const { return aborted_; }

  // The two ends of a creation.
  void adopt(rf_comm* comm);
  void fail_creation(const Failure& failure);

  // First waits for what is in progress, as the next call on a stream would.
  [[nodiscard]] Use enter();
  // Waits only for the creation.
  [[nodiscard]] int query(int (*property)(const rf_comm*));
  void set_work(const std::shared_ptr<Work>& work);
  // Takes a collective's number without making it, so that the peers' call pairs with no other.
  void refuse_collective() noexcept;

  struct State {
    bool is_in_progress = false;
    std::optional<Failure> failure;
    bool is_news = false;  // No earlier poll gave this failure.
  };
  [[nodiscard]] State poll();

  // Ends the calls that are under way, on any thread, and waits until they have left.
  void interrupt();
  void destroy();
  void abort();

  // Handles are numbered across the process, so that those of another communicator are refused.
  [[nodiscard]] int add_op(const PreMul& op);
  [[nodiscard]] PreMul find_op(int op);
  void remove_op(int op);
  [[nodiscard]] uintptr_t add_registration();
  void remove_registration(uintptr_t registration);

 private:
  using Lock = std::unique_lock<std::mutex>;
  static constexpr uint64_t kMagic = 0x72666e63636c0001;

  Communicator(Config config, int device) : config_(std::move(config)), device_(device) {}
  void check_open() const;
  void check_created() const;
  void settle(Lock& lock);
  void abort_if_busy();
  void close(Lock lock);
  void release_if_unused(Lock lock);

  const uint64_t magic_ = kMagic;
  const Config config_;
  const int device_;
  Communicator* older_ = nullptr;  // Keeps all within reach, for leak checkers.
  std::atomic<bool> aborted_ = false;

  std::mutex mutex_;  // For the rest. Never held while waiting.
  rf_comm* comm_ = nullptr;
  int users_ = 0;
  bool closed_ = false;
  bool failure_was_polled_ = false;
  std::optional<Failure> creation_failure_;
  std::shared_ptr<Work> work_;
  std::map<int, PreMul> ops_;
  std::set<uintptr_t> registrations_;
};

}  // namespace rf::nccl
