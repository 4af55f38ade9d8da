// Operations, on any communicators, that start together and end as one.
#pragma once

#include <vector>

#include "async/queue.hpp"

namespace rf::async {

// How the caller wants to hear of the end. The default is by blocking.
struct Completion {
  rf_request** out_request = nullptr;
  rf_completion_callback callback = nullptr;
  void* context = nullptr;
  bool persistent = false;

  // From the options of a call or of a group.
  template <typename Options>
  [[nodiscard]] static Completion read(const Options& options) {
    if (options.persistent != 0 && options.out_request == nullptr) {
      throw_invalid("options.persistent needs options.out_request");
    }
    return {options.out_request, options.on_complete, options.on_complete_context,
            options.persistent != 0};
  }

  [[nodiscard]] bool blocks() const { return out_request == nullptr && callback == nullptr; }
};

class Request : public std::enable_shared_from_this<Request> {
 public:
  // Setting up.
  void add(const std::shared_ptr<Queue>& queue, Operation operation);
  // Operations stay where they are from now on. Unless the caller blocks, this starts the service
  // thread and, as its last act, hands out the handle.
  void finish_setup(const Completion& completion);
  [[nodiscard]] std::span<Operation> operations() { return operations_; }
  [[nodiscard]] Queues queues() const { return queues_; }

  [[nodiscard]] static Request& from_handle(rf_request& handle) {
    return reinterpret_cast<Request&>(handle);
  }
  void drop_handle() noexcept;

  // Throws unless it is persistent and can run again now.
  void check_can_restart() const;
  // Counts as under way from now on. Its operations must follow, to their queues or to cancel().
  void begin_run();
  void set_deferred(bool deferred) { is_deferred_.store(deferred, std::memory_order_relaxed); }
  // Just before its operations go to their queues.
  void hold_queues();
  // Begins a run, and waits for its end if the caller blocks.
  void run();
  // Ends a run whose operations never reached a queue.
  void cancel(const Error* error);

  // Each throws the request's error once it has ended. The first then sets done beforehand.
  void test(int& done);
  void wait();

  void notify(rf_completion_callback callback, void* context);

  // For queues, in this order. The last two follow once note_ends says that no operation is left.
  void note_error(const Error& error);
  [[nodiscard]] bool note_ends(size_t count) { return (remaining_ -= count) == 0; }
  [[nodiscard]] std::shared_ptr<Request> run_callback();
  void declare_ended() { ++runs_ended_; }

  [[nodiscard]] bool has_ended() const { return runs_ended_.load() == runs_begun_.load(); }
  void throw_if_failed() const;
  void check_at_home() const;

 private:
  enum class NoticeState : uint8_t { kUnwanted, kWanted, kEnded };

  [[nodiscard]] bool is_over_for_caller() const;
  void call(const Completion& completion) const;

  os::HomeProcess home_;
  std::vector<Operation> operations_;
  std::vector<std::shared_ptr<Queue>> queues_;
  Completion completion_;
  // Whichever of notify() and the end comes second runs its callback.
  Completion notice_;
  std::atomic<NoticeState> notice_state_ = NoticeState::kUnwanted;

  // It keeps itself alive for the caller's handle, and while it is under way.
  std::shared_ptr<Request> for_handle_;
  std::shared_ptr<Request> for_run_;

  // Counters, since a callback may begin the next run before its own has ended.
  std::atomic<uint64_t> runs_begun_ = 0;
  std::atomic<uint64_t> runs_ended_ = 0;
  std::atomic<size_t> remaining_ = 0;
  std::atomic<bool> is_deferred_ = false;
  std::atomic<bool> has_error_ = false;
  bool holds_queues_ = false;
  std::optional<Error> error_;
  // Runs of an empty request that its own callback began. They end in turn, not within each other.
  size_t repeats_ = 0;
};

}  // namespace rf::async
