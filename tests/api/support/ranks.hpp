// Runs a test's body once for each rank. The program that a test is linked into decides whether
// ranks are threads or forked processes. GoogleTest assertions work in both.
#pragma once

#include <gtest/gtest.h>
#include <rankfold/rankfold.h>

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "api/support/board.hpp"
#include "api/support/wiring.hpp"

namespace rf::test {

// Far beyond kTimeLimit, so that an error which only a timeout would reveal fails its test.
inline constexpr double kLongTimeout = 3600;
// For a wait that can only end in a timeout.
inline constexpr double kShortTimeout = 0.1;
// For a wait that must outlast ranks which are running, yet end without one that is absent.
inline constexpr double kModerateTimeout = 1;
// After this, a job counts as hung.
inline constexpr std::chrono::seconds kTimeLimit{100};

struct CommDeleter {
  void operator()(rf_comm* comm) const { rf_comm_destroy(comm); }
};
using Comm = std::unique_ptr<rf_comm, CommDeleter>;

[[nodiscard]] rf_unique_id make_id();
[[nodiscard]] rf_unique_id make_id_on(const char* network_interface);
[[nodiscard]] rf_comm_options with_timeout(double seconds = kLongTimeout);
[[nodiscard]] rf_comm_options with_settings(const char* algorithm, const char* protocol);
// rf_comm_create, with the wiring's transport and host label unless options has either.
rf_status create(const rf_unique_id* id, int rank, int size, rf_comm_options options,
                 rf_comm** out_comm);
// Fails the test if the communicator cannot be made.
[[nodiscard]] Comm join(const rf_unique_id& id, int rank, int size,
                        const rf_comm_options& options = with_timeout());

// One rank of a job. Its ways of waiting go round the library, so they work after a failure too.
class Rank {
 public:
  Rank(Board& board, int own_rank);

  rf_status connect(const rf_comm_options& options = with_timeout());
  // Destroys the communicator now. Otherwise it lasts until every rank's body has returned.
  void leave();

  // A barrier among the ranks whose body is still running.
  void meet();
  void await(const std::function<bool()>& condition);
  // Until peer sleeps inside the library, or its body has returned and it is gone or idle.
  void await_blocked(int peer);
  void await_others_blocked();
  // Until every lower rank is blocked, so that ranks enter a call one by one.
  void await_turn();
  // Until peer's thread or process is gone. It must have left or died.
  void await_end(int peer);

  // These need ranks that are processes.
  [[noreturn]] void exit_without_destroying();
  void kill(int peer);
  void stop(int peer);
  void await_stopped(int peer);
  void resume(int peer);
  void signal(int peer, int signal_number);

  // For the launchers.
  void run(const std::function<void(Rank&)>& body);

  const int rank;
  const int size;
  const rf_unique_id& id;
  rf_comm* comm = nullptr;

 private:
  [[nodiscard]] Seat& seat(int peer) const { return board_.seats.at(peer); }
  [[nodiscard]] bool is_blocked(int peer) const;
  void await_all_blocked(int first, int end);
  void await_meetings(int meetings);

  Board& board_;
};

using Body = std::function<void(Rank&)>;

// The body must call connect() itself.
void run_unconnected_ranks(int size, const Body& body);
void run_ranks(int size, const rf_comm_options& options, const Body& body);
void run_ranks(int size, const Body& body);

// Each launcher defines these two.
void launch(Board& board, const Body& body);
[[nodiscard]] const char* launcher_name();

// A suite that is linked with both launchers carries the launcher's name, to keep its tests apart.
using EitherLauncher = testing::TestWithParam<const char*>;
[[nodiscard]] std::string launcher_suffix(const testing::TestParamInfo<const char*>& info);
#define RUN_WITH_EITHER_LAUNCHER(Suite) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(launcher_name()), launcher_suffix)

}  // namespace rf::test
