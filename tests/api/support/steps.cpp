#include "api/support/steps.hpp"

#include <chrono>
#include <thread>

#include "api/support/effort.hpp"

namespace rf::test {

void dawdle(Random& random) {
  const uint64_t choice = random.below(1000);
  if (choice < 2) {
    std::this_thread::sleep_for(std::chrono::microseconds(random.below(10000)));
  } else if (choice < 30) {
    std::this_thread::sleep_for(std::chrono::microseconds(random.below(200)));
  } else if (choice < 150) {
    std::this_thread::yield();
  }
}

std::optional<Call> step_of(const rf_comm* comm, uint64_t seed) {
  const int rank = rf_comm_rank(comm);
  const int size = rf_comm_size(comm);
  Random random = Random(seed).branch(0);
  Call call =
      random_call(seed, size, random.below(16) == 0 ? less_if_sanitized(2 * kMiB) : 16 * kKiB);
  if (random.below(5) == 0) {
    const int sender = call.root;
    const int receiver = static_cast<int>((sender + 1 + random.below(size - 1)) % size);
    const int tag = static_cast<int>(random.below(3));
    if (rank != sender && rank != receiver) return std::nullopt;
    call = rank == sender ? send_to(receiver, call.count, call.dtype, tag)
                          : recv_from(sender, call.count, call.dtype, tag);
  }
  return call;
}

}  // namespace rf::test
