// One rank's communicator: checks each call, plans it, runs it, and remembers the first failure.
#pragma once

#include <mutex>

#include "comm/plan_cache.hpp"
#include "comm/shrink.hpp"
#include "engine/engine.hpp"

namespace rf::comm {

class Communicator {
 public:
  Communicator(JoinRequest origin, std::unique_ptr<Membership> membership);
  ~Communicator();

  [[nodiscard]] int rank() const { return origin_.rank; }
  [[nodiscard]] int size() const { return origin_.size; }

  void run(const CollectiveCall& call);
  void run(const TransferCall& call);
  void finalize();
  [[nodiscard]] Shrunk shrink(const rf_shrink_options* options);

  // These two may overlap other calls. The first is safe in a signal handler, and is false in a
  // forked child. The second gives null while the communicator works.
  [[nodiscard]] bool abort() noexcept;
  [[nodiscard]] const Error* failure() const;

 private:
  // Marks the communicator as in use, after checking that it can be.
  class Turn;

  void throw_if_failed() const;
  // Runs the engine. Whatever that throws ends the communicator.
  template <typename Work>
  void guard(const Work& work);
  [[noreturn]] void fail_with_current_exception();
  void fail(const Error& error);
  const Error& remember(const Error& error) const;
  void refuse_collective();

  JoinRequest origin_;
  std::unique_ptr<Membership> membership_;
  std::optional<engine::Engine> engine_;
  std::optional<PlanCache> plans_;
  std::vector<kernels::Scale> scales_;
  Shrinker shrinker_;

  std::atomic<bool> busy_ = false;
  std::atomic<int> aborts_under_way_ = 0;
  bool finalized_ = false;
  bool failed_ = false;
  mutable std::mutex failure_mutex_;
  mutable std::optional<Error> failure_;
};

}  // namespace rf::comm
