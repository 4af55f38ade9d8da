// Creations, splits, shrinks and finalizes. Each waits for other ranks and has no non-blocking form
// in rankfold, so those that must overlap get a thread.
#pragma once

#include <functional>
#include <vector>

#include "communicator.hpp"

namespace rf::nccl {

struct Step {
  Communicator* subject = nullptr;  // What it works on, if anything.
  Communicator* child = nullptr;    // What it makes, if anything.
  bool is_collective = false;       // It takes a call number on the subject.
  // Is given the subject's rf_comm, and returns the child's.
  std::function<rf_comm*(rf_comm*)> run;

  [[nodiscard]] bool is_blocking() const {
    return (subject != nullptr ? subject : child)->config().blocking;
  }
  // In place of run.
  void cancel(const Failure& failure) const;
};

// Steps with the same subject run in order, and all others side by side. Without waits, this
// returns ncclInProgress. Otherwise it throws the first failure.
ncclResult_t run_steps(const std::vector<Step>& steps, bool waits);

// While one lives, this thread's waits inside rankfold are aborted once its condition holds.
class Watch {
 public:
  explicit Watch(std::function<bool()> condition);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  // An rf_wait_callback. It has no context, because a shrunk communicator would inherit that.
  static int on_wait(void* context);

 private:
  std::function<bool()> condition_;
  const Watch* outer_;
};

// rf_comm_create, open to a Watch. interface is as from choose_interface.
[[nodiscard]] rf_comm* join(const rf_unique_id& id, int rank, int size,
                            const std::string& interface);
// With a NULL interface, rankfold chooses.
[[nodiscard]] rf_unique_id make_id(const char* interface);

}  // namespace rf::nccl
