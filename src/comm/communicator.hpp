// One rank's communicator. It plans each call, and runs it at once or hands it to its queue.
#pragma once

#include <mutex>

#include "async/request.hpp"
#include "comm/host_shrink.hpp"
#include "comm/network_shrink.hpp"
#include "comm/planner.hpp"
#include "comm/routes.hpp"

namespace rf::comm {

namespace on_device {
struct Links;
}

class Communicator {
 public:
  explicit Communicator(Established established);
  ~Communicator();

  [[nodiscard]] int rank() const { return origin().rank; }
  [[nodiscard]] int size() const { return origin().size; }
  [[nodiscard]] const JoinRequest& origin() const { return established_.request; }
  [[nodiscard]] const Established& established() const { return established_; }
  [[nodiscard]] const Routes& routes() const { return routes_; }
  [[nodiscard]] const std::shared_ptr<async::Queue>& queue() const { return queue_; }

  void run(const CollectiveCall& call);
  void run(const TransferCall& call);
  [[nodiscard]] bool probe(int peer, int tag);
  // Takes the number of a collective that had a bad argument, so that this rank's next one cannot
  // pair with the peers' current one. The queue has been found usable.
  void refuse_collective();
  void finalize();
  // Gives each split a name that is the same on all ranks.
  [[nodiscard]] uint64_t name_next_split() { return established_.id() + ++splits_; }
  [[nodiscard]] Established shrink(const rf_shrink_options* options);

  // These two may overlap other calls. The first is safe in a signal handler, and is false in a
  // forked child. The second gives null while the communicator works.
  [[nodiscard]] bool abort() noexcept;
  [[nodiscard]] const Error* failure() const;

 private:
  struct CallOptions {
    const rf_call_options* given;
    Duration timeout;
    async::Completion completion{};
    bool is_on_device = false;
  };

  // storage holds what the result points to.
  [[nodiscard]] CallOptions read(const rf_call_options* given, rf_call_options& storage) const;
  [[nodiscard]] bool can_bypass_queue(const async::Completion& completion) const;
  void enqueue(const CollectiveCall& call, const CallOptions& options);
  void enqueue(const TransferCall& call, const CallOptions& options);
  [[nodiscard]] const std::shared_ptr<on_device::Links>& device_links();
  void check_receive_from_self(std::span<const engine::Transfer> transfers) const;
  // Runs checks of a collective's arguments, and refuses it if they throw.
  template <typename Checks>
  auto check_or_refuse(const CollectiveCall& call, const Checks& checks);
  // Runs the engine. Whatever that throws ends the communicator.
  template <typename Work>
  void guard(const Work& work);

  Established established_;
  Routes routes_;
  std::optional<engine::Engine> engine_;
  std::shared_ptr<async::Queue> queue_;
  std::optional<Planner> planner_;
  // While requests are under way, their callbacks may make calls too.
  std::mutex planner_mutex_;
  std::once_flag has_device_links_;
  std::shared_ptr<on_device::Links> device_links_;
  // For calls that bypass the queue. Clearing new ones would take a tenth of a short call's time.
  engine::Task task_;
  Transfers transfers_;
  uint64_t splits_ = 0;
  Shrinker shrinker_;
  NetworkShrinker network_shrinker_;
  std::atomic<int> aborts_under_way_ = 0;
};

}  // namespace rf::comm
