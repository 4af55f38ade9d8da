// The calls that a thread has put aside between rf_group_start and rf_group_end.
#pragma once

#include <functional>

#include "async/request.hpp"
#include "async/thread_state.hpp"

namespace rf::async {

class Group {
 public:
  // Null if this thread has none.
  [[nodiscard]] static Group* open() { return thread_state.open_group; }

  static void start();
  static void end(const rf_group_options* options);

  // For a call that has no request or callback of its own.
  void add(const std::shared_ptr<Queue>& queue, Operation operation);
  // For one that has. It is set up, and not under way.
  void add(const std::shared_ptr<Request>& request);

  // parent is the queue of the communicator that is split, or null. Creations with the same parent
  // run in order, and all others side by side.
  void add_creation(std::shared_ptr<Queue> parent, std::function<void()> create);

 private:
  // Some operations of one request.
  struct Member {
    std::shared_ptr<Request> request;  // Null for own_.
    size_t first;
    size_t count;
  };

  struct Chain {
    std::shared_ptr<Queue> parent;
    std::vector<std::function<void()>> creations;
    std::exception_ptr error{};

    void run();
  };

  void finish(const rf_group_options* options);
  void check(const Completion& completion) const;
  void cancel(const Error& error, bool take_numbers);
  void create_all();
  void launch(const Completion& completion);
  void note_queue(const std::shared_ptr<Queue>& queue);
  [[nodiscard]] std::span<Operation> operations_of(const Member& member) const;

  int depth_ = 1;
  std::shared_ptr<Request> own_ = std::make_shared<Request>();
  std::vector<Member> members_;
  std::vector<std::shared_ptr<Queue>> queues_;
  std::vector<Chain> chains_;
};

// Each is put aside if a group is open.

// Makes one call of those operations.
void submit(const std::shared_ptr<Queue>& queue, std::span<Operation> operations,
            const Completion& completion);
// Takes the number of a collective that had a bad argument, without waiting.
void submit_refusal(const std::shared_ptr<Queue>& queue, Duration timeout);
// Runs a persistent request again.
void restart(Request& request);
// See Group::add_creation.
void submit_creation(std::shared_ptr<Queue> parent, std::function<void()> create);

}  // namespace rf::async
