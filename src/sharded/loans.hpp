// Lets the ranks of one host read each other's rows in place, if those lie in the shared heap.
#pragma once

#include <optional>

#include "comm/communicator.hpp"
#include "os/peer_memory.hpp"
#include "sharded/view.hpp"

namespace rf::sharded {

// Where a rank has contiguous rows.
struct Loan {
  os::ProcessCard lender{};
  os::SharedPlace first_row{};  // Its segment has 0 bytes if nothing is lent.
  int64_t stride = 0;
};

// The same, in this process.
struct Source {
  const std::byte* first_row = nullptr;
  int64_t stride = 0;
};

class Loans {
 public:
  explicit Loans(comm::Communicator& comm);

  // The same on all ranks. False between hosts, and once some rank has failed to borrow.
  [[nodiscard]] bool are_possible() const { return are_possible_; }

  // Nothing unless peers could read all of those rows.
  [[nodiscard]] static std::optional<Loan> offer(const View& rows);
  // Nothing if the system refuses, or the rows are not where the loan says.
  [[nodiscard]] std::optional<Source> borrow(int lender, const Loan& loan, int64_t rows,
                                             int64_t row_bytes);

  // A barrier, which says whether all ranks could borrow.
  [[nodiscard]] bool agree(bool has_borrowed);
  // The same after reading. It throws if a lender had left the call by then.
  [[nodiscard]] bool give_back(bool has_borrowed);

 private:
  comm::Communicator& comm_;
  bool are_possible_;
  std::vector<os::PeerMemory> lenders_;
};

}  // namespace rf::sharded
