#include <cub/device/device_radix_sort.cuh>

#include "cuda/sort.hpp"

namespace rf::cuda {
namespace {

template <typename Word>
void sort_words(cudaStream_t stream, Sorting& sorting) {
  cub::DoubleBuffer<Word> keys(static_cast<Word*>(sorting.keys),
                               static_cast<Word*>(sorting.spare_keys));
  cub::DoubleBuffer<Word> numbers(static_cast<Word*>(sorting.numbers),
                                  static_cast<Word*>(sorting.spare_numbers));
  size_t bytes = 0;
  const auto run = [&](void* room) {
    return cub::DeviceRadixSort::SortPairs(
        room, bytes, keys, numbers, static_cast<Word>(sorting.count), 0, sorting.key_bits, stream);
  };
  require(run(nullptr), "plan a sort");
  // Plans are made without a device, so they can only estimate what CUB will ask for.
  void* more = nullptr;
  if (bytes > sorting.room_bytes) require(cudaMallocAsync(&more, bytes, stream), "allocate memory");
  const cudaError_t result = run(more != nullptr ? more : sorting.room);
  if (more != nullptr) cudaFreeAsync(more, stream);
  require(result, "sort");
  sorting.keys = keys.Current();
  sorting.numbers = numbers.Current();
}

}  // namespace

void sort(Stream stream, Sorting& sorting) {
  (sorting.is_long ? sort_words<uint64_t> : sort_words<uint32_t>)(static_cast<cudaStream_t>(stream),
                                                                  sorting);
}

}  // namespace rf::cuda
