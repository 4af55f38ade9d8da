// Turns this rank's record into reports, and the reports of other hosts into their mirrors.
//
// News can overtake data. So a rank is shown as gone or failed only once all that it sent has come
// in, and the engine can then reason as it does in shared memory.
#pragma once

#include "engine/board.hpp"
#include "network/report.hpp"
#include "network/switchboard.hpp"

namespace rf::network {

// Like all that runs on the reactor, it is used and destroyed under the reactor's lock.
class Mirrors {
 public:
  Mirrors(const os::Service& service, const engine::Board& board, Switchboard& switchboard);

  // With at most about that many calls. The facts that are not in the record are left 0.
  [[nodiscard]] Report describe_self(size_t most_calls) const;
  // Empty while any message from sender has been set aside, or if none has come.
  [[nodiscard]] std::optional<Receipt> make_receipt(int sender) const;

  // Each ignores a rank of this host, whose record is there for all to see.
  void show(const Report& report);
  void show(const Loss& loss);
  void note_answer(int rank);
  void note_activity(int rank);
  void doubt_all();

 private:
  struct Ending {
    engine::Presence presence = engine::Presence::kJoined;
    bool has_aborted = false;
    bool is_wordless = false;
    std::optional<Error> failure{};
    Clock::time_point due = Clock::time_point::max();
  };

  void await_data(int rank, Ending ending, Duration limit);
  void publish_due();
  void publish(int rank);

  const engine::Board& board_;
  engine::Outlook& outlook_;
  Switchboard& switchboard_;
  std::map<int, Ending> endings_;
  os::Timer timer_;
};

}  // namespace rf::network
