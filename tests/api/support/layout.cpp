#include "api/support/layout.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

namespace rf::test {
namespace {

// What sender gives receiver.
Block make_block(const Call& call, int index, int sender, int receiver) {
  Block block{index, call.count, call.dtype, 0};
  if (call.is_uneven() || call.function == kSendRecv) {
    // Where a rank sends or receives only one block, the rank at the other end makes no difference.
    const auto key = [&](int from, int to) {
      if (call.splits_recv() && !call.splits_send()) to = 0;
      if (call.splits_send() && !call.splits_recv()) from = 0;
      if (call.shape % 2 == 0 && from > to) std::swap(from, to);
      return (from * 1000) + to;
    };
    if (call.shape != 0) {
      Random random = Random(call.shape).branch(key(sender, receiver));
      const size_t some = random.below(call.count + 1);
      const size_t few = some >> random.below(std::bit_width(some) + 1);
      block.count = std::array{size_t{0}, few, some, call.count}.at(random.below(4));
      if (call.function == kAllToAllW) {
        block.dtype = RF_I8 + static_cast<int>(random.below(kLastDtype));
        block.count = block.count * rf_dtype_size(call.dtype) / rf_dtype_size(block.dtype);
      }
    }
    const Dissent& dissent = call.dissent;
    const bool same_sender = sender == dissent.sender || !call.splits_recv();
    const bool same_receiver = receiver == dissent.receiver || !call.splits_send();
    if (dissent.sender >= 0 && same_sender && same_receiver) {
      block.count = dissent.count;
      if (dissent.dtype != 0) block.dtype = dissent.dtype;
    }
  }
  block.bytes = block.count *
                (call.function == kAllToAllW ? rf_dtype_size(block.dtype) : call.element_size());
  return block;
}

std::vector<int> numbers_below(size_t end) {
  std::vector<int> numbers(end);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

BufferLayout arrange(const Call& call, std::vector<Block> blocks, bool has_offsets, Random random) {
  BufferLayout layout{std::move(blocks)};
  layout.is_end_to_end = !has_offsets || call.shape == 0 || random.below(4) == 0;
  std::vector<int> order = numbers_below(layout.blocks.size());
  if (!layout.is_end_to_end) random.shuffle(order);
  const size_t unit = call.function == kAllToAllW ? 1 : call.element_size();
  for (const int index : order) {
    Block& block = layout.blocks[index];
    if (!layout.is_end_to_end && random.below(2) == 0) block.gap = unit * random.below(9);
    block.offset = layout.bytes + block.gap;
    layout.bytes = block.offset + block.bytes;
  }
  return layout;
}

template <typename T>
void scribble(std::vector<T>& items) {
  if (!items.empty()) explicit_bzero(items.data(), items.size() * sizeof(T));
}

// A layout as the C functions take it. An empty array is NULL.
struct Arrays {
  Arrays(const Call& call, const BufferLayout& layout) {
    for (const Block& block : layout.blocks) {
      counts.push_back(block.count);
      dtypes.push_back(block.count == 0 && call.shape != 0 ? 0 : block.dtype);
      if (layout.is_end_to_end) continue;
      offsets.push_back(block.offset / (call.function == kAllToAllW ? 1 : call.element_size()));
    }
  }
  Arrays(const Arrays&) = delete;
  Arrays& operator=(const Arrays&) = delete;
  ~Arrays() {
    scribble(counts);
    scribble(offsets);
    scribble(dtypes);
  }

  [[nodiscard]] size_t only_count() const { return counts.empty() ? 0 : counts[0]; }

  std::vector<size_t> counts;
  std::vector<size_t> offsets;
  std::vector<rf_dtype> dtypes;
};

rf_status invoke_with_arrays(rf_comm* comm, const Call& call, const void* send, void* recv,
                             const rf_call_options* options) {
  const int rank = std::max(rf_comm_rank(comm), 0);
  const int size = std::max(rf_comm_size(comm), 1);
  const Arrays out(call, send_layout(call, rank, size));
  const Arrays in(call, recv_layout(call, rank, size));
  switch (call.function) {
    case kReduceScatterV:
      return rf_reduce_scatter_v(comm, send, recv, out.counts.data(), call.dtype, call.op, options);
    case kAllGatherV:
      return rf_all_gather_v(comm, send, out.only_count(), recv, in.counts.data(),
                             in.offsets.data(), call.dtype, options);
    case kGatherV:
      return rf_gather_v(comm, send, out.only_count(), recv, in.counts.data(), in.offsets.data(),
                         call.dtype, call.root, options);
    case kScatterV:
      return rf_scatter_v(comm, send, out.counts.data(), out.offsets.data(), recv, in.only_count(),
                          call.dtype, call.root, options);
    case kAllToAllV:
      return rf_all_to_all_v(comm, send, out.counts.data(), out.offsets.data(), recv,
                             in.counts.data(), in.offsets.data(), call.dtype, options);
    case kAllToAllW:
      return rf_all_to_all_w(comm, send, out.counts.data(), out.offsets.data(), out.dtypes.data(),
                             recv, in.counts.data(), in.offsets.data(), in.dtypes.data(), options);
    case kSendRecv:
      return rf_send_recv(comm, send, out.only_count(), call.root, recv, in.only_count(),
                          call.source, call.dtype, options);
    default:
      break;
  }
  std::vector<rf_rank_pair> pairs = pairs_of(call, size);
  Random(rank).shuffle(pairs);
  const rf_status status =
      rf_permute(comm, send, recv, call.count, call.dtype, pairs.data(), pairs.size(), options);
  scribble(pairs);
  return status;
}

}  // namespace

BufferLayout send_layout(const Call& call, int rank, int size) {
  std::vector<Block> blocks;
  for (const int index : numbers_below(call.send_blocks(rank, size))) {
    blocks.push_back(make_block(call, index, rank, call.splits_send() ? index : call.root));
  }
  const bool has_offsets = call.is_uneven() && call.splits_send() && !call.reduces();
  return arrange(call, std::move(blocks), has_offsets, Random(~call.shape).branch(rank));
}

BufferLayout recv_layout(const Call& call, int rank, int size) {
  std::vector<Block> blocks;
  for (const int index : numbers_below(call.recv_blocks(rank, size))) {
    blocks.push_back(make_block(call, index, call.splits_recv() ? index : call.source, rank));
  }
  const uint64_t key = call.shape % 2 == 0 ? rank : size + rank;
  return arrange(call, std::move(blocks), call.is_uneven() && call.splits_recv(),
                 Random(~call.shape).branch(key));
}

std::vector<rf_rank_pair> pairs_of(const Call& call, int size) {
  Random random(call.shape);
  std::vector<int> targets = numbers_below(size);
  std::ranges::rotate(targets, targets.begin() + 1);
  if (call.shape != 0) random.shuffle(targets);
  std::vector<rf_rank_pair> pairs;
  for (int source = 0; source < size; ++source) {
    if (call.shape % 2 == 0 || random.below(3) != 0) pairs.push_back({source, targets[source]});
  }
  return pairs;
}

rf_status invoke(rf_comm* comm, const Call& call, const void* send, void* recv,
                 const rf_call_options* options) {
  const size_t count = call.count;
  const rf_dtype dtype = call.dtype;
  switch (call.function) {
    case kAllReduce:
      return rf_all_reduce(comm, send, recv, count, dtype, call.op, options);
    case kReduce:
      return rf_reduce(comm, send, recv, count, dtype, call.op, call.root, options);
    case kReduceScatter:
      return rf_reduce_scatter(comm, send, recv, count, dtype, call.op, options);
    case kScan:
      return rf_scan(comm, send, recv, count, dtype, call.op, options);
    case kExclusiveScan:
      return rf_exclusive_scan(comm, send, recv, count, dtype, call.op, options);
    case kAllGather:
      return rf_all_gather(comm, send, recv, count, dtype, options);
    case kAllToAll:
      return rf_all_to_all(comm, send, recv, count, dtype, options);
    case kBroadcast:
      return rf_broadcast(comm, send, recv, count, dtype, call.root, options);
    case kGather:
      return rf_gather(comm, send, recv, count, dtype, call.root, options);
    case kScatter:
      return rf_scatter(comm, send, recv, count, dtype, call.root, options);
    case kBarrier:
      return rf_barrier(comm, options);
    case kSend:
      return rf_send(comm, send, count, dtype, call.root, options);
    case kRecv:
      return rf_recv(comm, recv, count, dtype, call.root, options);
    default:
      return invoke_with_arrays(comm, call, send, recv, options);
  }
}

}  // namespace rf::test
