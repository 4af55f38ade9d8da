#include "call.hpp"

#include <array>
#include <string>

namespace rf::mpi {

Call::~Call() {
  // A call with a bad argument must still take its number, or the next would pair with this one.
  if (!has_number_) rf_all_reduce(comm.get(), nullptr, nullptr, 0, 0, 0, nullptr);
  send.clear();
  recv.clear();
}

bool Call::is_root(int root) const {
  if (root < 0 || root >= comm.size()) {
    throw Failure(MPI_ERR_ROOT, "root is " + std::to_string(root) + ", but there are " +
                                    std::to_string(comm.size()) + " ranks");
  }
  return root == comm.rank();
}

// A broadcast's root hears from nobody, so an objection needs a call of its own. All ranks vote
// wherever a correct program can give one a reason; a lone voter gets a mismatch, and not a hang.
bool Call::vote(const Fold* fold) {
  const bool objects =
      (fold != nullptr && !fold->is_possible()) ||
      (comm.may_use_devices() && !(send.is_in_host_memory() && recv.is_in_host_memory()));
  const int64_t element = fold != nullptr && fold->is_user_defined() ? fold->type().size : 0;
  // In pairs of a type that no MPI call maps to, and so none can be taken for a vote.
  std::array<std::array<int64_t, 2>, 3> most = {{{objects ? 1 : 0}, {element}, {-element}}};
  has_number_ = true;
  check(rf_all_reduce(comm.get(), most.data(), most.data(), most.size(), RF_I64_I64, RF_MAXLOC,
                      nullptr));
  const bool is_served = most[0][0] == 0 && most[1][0] == -most[2][0];
  has_number_ = !is_served;
  return is_served;
}

}  // namespace rf::mpi
