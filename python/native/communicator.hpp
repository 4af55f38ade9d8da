// A communicator that Python's threads, signal handlers and collector may all get at. The GIL
// guards its state, and a mutex its turn.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <thread>
#include <unordered_set>

#include "call.hpp"
#include "gil.hpp"

namespace rf::python {

class Communicator {
 public:
  explicit Communicator(rf_comm* comm);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_closed() const { return is_closed_; }
  // Raises if it is closed, or belongs to the parent process.
  [[nodiscard]] rf_comm* handle() const;

  // Runs work(handle) without the GIL, when it is this thread's turn. The caller must check() the
  // status that this passes on.
  template <typename Work>
  [[nodiscard]] rf_status in_turn(const Work& work) {
    rf_comm* comm = handle();
    if (holder_.load(std::memory_order_relaxed) == std::this_thread::get_id()) {
      raise_invalid("comm is in use by the call that this signal handler has interrupted");
    }
    return while_waiting([&]() -> rf_status {
      if (!take_turn()) return RF_ERROR_ABORTED;
      const rf_status status = work(comm);
      end_turn();
      return status;
    });
  }

  // The same for work that needs no turn, and may run after close().
  template <typename Work>
  [[nodiscard]] rf_status while_waiting(const Work& work) {
    ++users_;
    const rf_status status = without_gil(work);
    if (--users_ == 0 && is_closed_) destroy();
    return status;
  }

  // Takes the number of a collective that had a bad argument.
  void refuse();
  // Runs checks of a collective's arguments, and refuses it if they raise.
  template <typename Checks>
  auto check_or_refuse(const Checks& checks) {
    try {
      return checks();
    } catch (const std::exception&) {
      refuse();
      throw;
    }
  }

  // Needs no GIL within while_waiting.
  void abort();
  // Never waits for calls: it aborts them, and the last to return frees the communicator.
  void close();
  static void close_all();

  // The library keeps collectives in order, but not the copies around them. So a collective must
  // wait for any of these whose output it reaches through one.
  void note_under_way(const std::shared_ptr<Call>& collective);
  void await_hidden_dependencies(const Call& collective);

  // Keeps the arrays of a call that nobody can wait for any more, until it has ended.
  void adopt(std::shared_ptr<Call> call);
  void release_orphans();

  // Tables end with their communicator at the latest.
  void own(rf_sharded_table* table) { tables_.insert(table); }
  void release(rf_sharded_table* table);

 private:
  // False if a signal handler raised meanwhile.
  [[nodiscard]] bool take_turn();
  void end_turn();
  void destroy();
  void forget_ended_collectives();

  rf_comm* comm_;
  int rank_;
  int size_;
  unsigned forks_ = fork_count();
  bool is_closed_ = false;
  int users_ = 0;
  std::timed_mutex turn_;
  std::atomic<std::thread::id> holder_;
  std::deque<std::shared_ptr<Call>> orphans_;
  size_t orphans_to_sweep_ = 0;
  std::deque<std::weak_ptr<Call>> under_way_;
  bool has_copy_under_way_ = false;
  std::unordered_set<rf_sharded_table*> tables_;
};

}  // namespace rf::python
