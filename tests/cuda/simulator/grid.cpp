// Runs kernels one thread at a time, and sorts in CUB's place.
#include <numeric>
#include <vector>

#include "cuda/sort.hpp"
#include "simulator.hpp"

namespace rf::cuda {
namespace {

constexpr size_t kMostSharedBytes = 48 << 10;

template <typename Word>
void sort_on_host(const Sorting& sorting) {
  const auto array = [&](void* address) {
    return static_cast<Word*>(simulator::to_host(address, sorting.count * sizeof(Word)));
  };
  (void)simulator::to_host(sorting.room, sorting.room_bytes);
  const Word* keys = array(sorting.keys);
  const Word* numbers = array(sorting.numbers);
  const uint64_t mask = (uint64_t{1} << sorting.key_bits) - 1;
  std::vector<int64_t> order(sorting.count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int64_t one, int64_t two) {
    return (keys[one] & mask) < (keys[two] & mask);
  });
  std::transform(order.begin(), order.end(), array(sorting.spare_keys),
                 [&](int64_t at) { return keys[at]; });
  std::transform(order.begin(), order.end(), array(sorting.spare_numbers),
                 [&](int64_t at) { return numbers[at]; });
}

}  // namespace

// Backwards, so that a kernel that counts on the order of its threads goes wrong.
void simulate_grid(Stream stream, int64_t blocks, int phases, size_t shared_bytes,
                   std::function<void(const Thread&, int)> kernel) {
  const auto run = [=, kernel = std::move(kernel)] {
    for (int64_t block = blocks - 1; block >= 0; --block) {
      std::vector<Quad> shared((shared_bytes + sizeof(Quad) - 1) / sizeof(Quad), Quad{{~0U, ~0U}});
      for (int phase = 0; phase < phases; ++phase) {
        for (int lane = kBlockThreads - 1; lane >= 0; --lane) {
          kernel({block, blocks, lane, shared.data()}, phase);
        }
      }
    }
  };
  const bool fits =
      shared_bytes <= kMostSharedBytes && blocks >= 0 && blocks <= device::kLargestShort;
  require(fits ? simulator::enqueue(static_cast<cudaStream_t>(stream), run) : cudaErrorInvalidValue,
          "launch a kernel");
}

void sort(Stream stream, Sorting& sorting) {
  const auto run = [given = sorting] {
    given.is_long ? sort_on_host<uint64_t>(given) : sort_on_host<uint32_t>(given);
  };
  require(simulator::enqueue(static_cast<cudaStream_t>(stream), run), "sort");
  std::swap(sorting.keys, sorting.spare_keys);
  std::swap(sorting.numbers, sorting.spare_numbers);
}

}  // namespace rf::cuda
