// Runs schedules over a transport. It never waits: it returns, and can be resumed.
#pragma once

#include <optional>
#include <vector>

#include "engine/courier.hpp"
#include "engine/task.hpp"

namespace rf::engine {

enum class Progress : uint8_t {
  kFinished,
  kRoundEnded,  // A chance to do other things in a long call.
  kBlocked,
  kWrongStamp,
};

class Executor {
 public:
  // A world of one has no transport.
  Executor(transport::Transport* transport, Courier& courier, int ranks);

  // One task must finish before the next is advanced.
  [[nodiscard]] Progress advance(Task& task);

  // Runs the steps at the start of a task that only send, which may happen once the tasks before
  // it have nothing more to send.
  void send_ahead(Task& task);
  [[nodiscard]] static bool has_more_to_send(const Task& task);

  // After kWrongStamp.
  [[nodiscard]] uint64_t found_stamp() const { return found_stamp_; }

 private:
  using Step = schedule::Step;
  using Chunk = schedule::Chunk;

  // Each does all of a step or, but for peeking, none of it.
  [[nodiscard]] bool try_step(Task& task, const Step& step, Chunk chunk, bool may_lend);
  [[nodiscard]] bool try_copy(Task& task, const Step& step, Chunk chunk, bool may_lend);
  // The case of try_exchange in which small calls spend their time: a fold into the output alone.
  [[nodiscard]] bool try_last_fold(Task& task, const Step& step, Chunk chunk);
  [[nodiscard]] bool try_exchange(Task& task, const Step& step, Chunk chunk);
  [[nodiscard]] bool note_arrival(Task& task, int peer, const transport::Message& message,
                                  transport::Arrival arrival);

  [[nodiscard]] bool try_lend(const Task& task, const Step& step, Chunk chunk);
  [[nodiscard]] std::optional<transport::Loan> find_result_to_lend(
      const Task& task, const Step& step, Chunk chunk, const transport::Message& message);
  void lend(const transport::Message& message, std::span<const int> peers,
            const transport::Loan& loan);
  [[nodiscard]] bool try_collect_loans(Cursor& cursor);

  // Computes one part, at those offsets in the step's messages.
  void compute(const Task& task, const Step& step, const schedule::Part& part, Chunk chunk,
               size_t in_offset, std::span<std::byte* const> replies, size_t out_offset);

  void make_room(const Plan& plan);
  [[nodiscard]] std::byte* locate(const Task& task, schedule::Place place, Chunk chunk);

  transport::Transport* transport_;
  Courier& courier_;
  int ranks_;
  // Only the task that is being advanced lends, so that it never waits for a later one's readers.
  bool has_loans_ = false;
  uint64_t unpaid_ = 0;
  bool wrong_stamp_ = false;
  uint64_t found_stamp_ = 0;
  std::vector<kernels::Scale> scales_;
  std::vector<CacheLine> scratch_;          // The schedule's, and then the kernels' workspace.
  std::vector<const std::byte*> messages_;  // Kept while a step is blocked.
  std::vector<std::byte*> replies_;
  std::vector<const std::byte*> inputs_;
  std::vector<std::byte*> outputs_;
};

}  // namespace rf::engine
