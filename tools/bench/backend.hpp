// What the measuring code needs from a collectives library.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "base/error.hpp"
#include "bench/case.hpp"

namespace rf::bench {

// The arguments of one call, with the meanings that rankfold.h gives them.
struct Call {
  Collective collective;
  const std::byte* send = nullptr;
  std::byte* recv = nullptr;
  size_t count = 0;
  rf_dtype dtype = RF_BYTE;
  rf_op op = RF_SUM;
  int root = 0;
};

// Each rank's factor in a premul_sum.
[[nodiscard]] constexpr int premul_factor(int rank) { return rank % 3 + 1; }

// One rank of a job on one host. Functions throw rf::Error.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  // If not, it is given only values whose sum is exact in any order.
  [[nodiscard]] virtual bool folds_canonically() const = 0;
  virtual void run(const Call& call) = 0;
  // Returns once all the calls have ended.
  virtual void run_together(std::span<const Call> /*calls*/, Mode /*mode*/) {
    throw_invalid("this back end makes only blocking calls");
  }
  [[nodiscard]] virtual std::shared_ptr<std::byte> allocate_shared(size_t /*bytes*/) {
    throw_invalid("this back end has no shared buffers");
  }
  // Lets a library finish work that other ranks await although this rank's call has returned.
  virtual void progress() {}
};

// Passes a message round the ring of ranks. Sends may block, so odd ranks receive first.
template <typename SendTo, typename ReceiveFrom>
void shift_round_ring(int rank, int size, SendTo send_to, ReceiveFrom receive_from) {
  const bool sends_first = rank % 2 == 0;
  const int next = rank + 1 == size ? 0 : rank + 1;
  if (sends_first) send_to(next);
  receive_from(rank == 0 ? size - 1 : rank - 1);
  if (!sends_first) send_to(next);
}

}  // namespace rf::bench
