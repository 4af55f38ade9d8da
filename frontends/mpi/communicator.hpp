// What this library keeps for one MPI communicator, as an attribute of it.
#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <optional>

#include "data.hpp"
#include "poll.hpp"
#include "statistics.hpp"

namespace rf::mpi {

class Communicator {
 public:
  // The first call for a communicator is a collective. The host must be running.
  [[nodiscard]] static Communicator& of(MPI_Comm host);
  // Gives the code of the first error that was still to be reported, or MPI_SUCCESS.
  static int finalize_all();
  // If the world has made no collective, takes part in the survey that would begin its first. The
  // result, if any, waits for the other ranks, and throws if one did make a collective.
  [[nodiscard]] static std::function<void()> announce_leaving();

  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  // kNone if rankfold serves it. The same on all ranks.
  [[nodiscard]] Reason reason_to_pass() const { return reason_; }
  // Whether any rank may pass device memory, which the others could not know.
  [[nodiscard]] bool may_use_devices() const { return may_use_devices_; }
  [[nodiscard]] rf_comm* get() const { return comm_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  // For the one call that is under way. They keep their memory for the next.
  Data send;
  Data recv;
  std::vector<size_t> counts;

 private:
  explicit Communicator(MPI_Comm host);

  [[nodiscard]] static int keyval();
  [[nodiscard]] static Communicator* find(MPI_Comm host);
  [[nodiscard]] static Communicator* make(MPI_Comm host);
  void survey();
  void connect();
  [[nodiscard]] bool are_all_well(bool is_well);
  [[nodiscard]] bool should_stop_connecting();
  int finalize(const char* function);

  MPI_Comm host_;
  int rank_ = 0;
  int size_ = 0;
  Reason reason_ = Reason::kNone;
  bool may_use_devices_ = false;
  bool must_serve_ = false;
  rf_comm* comm_ = nullptr;
  std::exception_ptr failure_;  // Of the first call. All later ones fail alike.

  // While it is being connected.
  std::optional<std::chrono::steady_clock::time_point> deadline_;
  std::optional<Poll> round_;
  bool has_heard_of_failure_ = false;
};

}  // namespace rf::mpi
