#include "sharded/loans.hpp"

namespace rf::sharded {

Loans::Loans(comm::Communicator& comm) : comm_(comm), lenders_(comm.size()) {
  const Protocol protocol = comm.origin().settings.protocol;
  are_possible_ = comm.size() > 1 && !comm.established().mesh &&
                  (protocol == Protocol::kAuto || protocol == Protocol::kDirect);
}

std::optional<Loan> Loans::offer(const View& rows) {
  const ops::Layout& layout = rows.layout;
  if (layout.count == 0) return Loan{};
  if (!rows.has_contiguous_rows()) return std::nullopt;
  const int64_t below = -layout.lowest * layout.width();
  const std::optional<os::SharedPlace> place =
      os::locate_shared(rows.data - below, below + ((layout.highest + 1) * layout.width()));
  if (!place) return std::nullopt;
  return Loan{
      os::own_process_card(), {place->segment, place->offset + below}, rows.row_stride_bytes()};
}

std::optional<Source> Loans::borrow(int lender, const Loan& loan, int64_t rows, int64_t row_bytes) {
  if (rows == 0) return Source{};
  const auto& [segment, first] = loan.first_row;
  const auto is_inside = [&](uint64_t offset) {
    return offset <= segment.bytes && std::cmp_less_equal(row_bytes, segment.bytes - offset);
  };
  int64_t reach = 0;
  uint64_t last = 0;
  if (__builtin_mul_overflow(rows - 1, loan.stride, &reach) ||
      __builtin_add_overflow(first, reach, &last) || !is_inside(first) || !is_inside(last)) {
    return std::nullopt;
  }
  const std::byte* const start = lenders_[lender].map(loan.lender, segment);
  if (start == nullptr) return std::nullopt;
  return Source{start + first, loan.stride};
}

bool Loans::agree(bool has_borrowed) {
  uint8_t all = has_borrowed ? 1 : 0;
  comm_.run(comm::CollectiveCall{Collective::kAllReduce, &all, &all, 1, RF_BOOL, RF_LAND});
  are_possible_ = all != 0;
  return are_possible_;
}

// Until this rank enters the barrier, a lender can leave the call only by publishing a failure.
bool Loans::give_back(bool has_borrowed) {
  const engine::Board& board = comm_.established().board();
  std::atomic_thread_fence(std::memory_order_acquire);
  for (int rank = 0; rank < board.size(); ++rank) {
    if (std::optional<Error> failure = board.record(rank).failure.read()) throw *std::move(failure);
  }
  return agree(has_borrowed);
}

}  // namespace rf::sharded
