// The way of every collective that is taken over: to rankfold, to the host, or to an error handler.
#pragma once

#include <mutex>

#include "communicator.hpp"
#include "failure.hpp"
#include "fold.hpp"
#include "freeing.hpp"
#include "host.hpp"
#include "signatures.hpp"

namespace rf::mpi {

// A collective first describes its data, and then runs.
class Call {
 public:
  explicit Call(Communicator& communicator)
      : comm(communicator), send(communicator.send), recv(communicator.recv) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  [[nodiscard]] bool is_root(int root) const;

  // Unless some rank cannot be served: calls make(), which packs and calls rankfold, and unpacks.
  template <typename Make>
  [[nodiscard]] bool run(const Make& make, const Fold* fold = nullptr) {
    const bool needs_vote = comm.may_use_devices() ||
                            (fold != nullptr && (fold->is_user_defined() || !fold->is_possible()));
    if (needs_vote && !vote(fold)) return false;
    const rf_status status = make(comm.get());
    has_number_ = true;
    check(status);
    if (fold != nullptr) fold->throw_any_failure();
    recv.unpack();
    return true;
  }

  Communicator& comm;
  Data& send;
  Data& recv;

 private:
  [[nodiscard]] bool vote(const Fold* fold);

  bool has_number_ = false;
};

// MPIs let threads make collectives on MPI_COMM_SELF at once, and libraries count on it.
inline std::recursive_mutex self_mutex;

// serve(call) gives what Call::run does. pass() is the host's function.
template <typename Serve, typename Pass>
int take_over(Function& function, MPI_Comm host, const Serve& serve, const Pass& pass) {
  Reason reason = Reason::kOutsideInit;
  try {
    if (host != MPI_COMM_WORLD && is_being_freed(host)) {
      reason = Reason::kWhileFreeing;
    } else if (host != MPI_COMM_NULL && host != MPI_Comm() && is_host_running()) {
      std::unique_lock lock(self_mutex, std::defer_lock);
      if (host == MPI_COMM_SELF) lock.lock();
      Communicator& comm = Communicator::of(host);
      reason = comm.reason_to_pass();
      if (reason == Reason::kNone) {
        Call call(comm);
        if (!serve(call)) reason = Reason::kArguments;
      }
    }
  } catch (const std::exception&) {
    function.count(Reason::kNone);
    return report_current_exception(host, function.name());
  }
  function.count(reason);
  return reason == Reason::kNone ? MPI_SUCCESS : pass();
}

// Defines an MPI function with a list of signatures.hpp. server(call, arguments...) serves it.
#define RF_TAKE_OVER(function, server, list) \
  RF_IN_EACH_FORM(RF_DEFINE_TAKEN_OVER, function, list, int, server, RF_##list##_NAMES)

#define RF_DEFINE_TAKEN_OVER(function, parameters, server, ...)               \
  RF_EXPORT int function(parameters, MPI_Comm comm) {                         \
    static constinit Function counter(#function);                             \
    return take_over(                                                         \
        counter, comm, [&](Call& call) { return server(call, __VA_ARGS__); }, \
        [&] { return P##function(__VA_ARGS__, comm); });                      \
  }

}  // namespace rf::mpi
