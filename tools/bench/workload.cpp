#include "bench/workload.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/sizes.hpp"

namespace rf::bench {
namespace {

// Large buffers start 16 bytes into a page, where glibc puts a block that it maps. Neighbours in
// the heap would be 16 bytes out of step, which makes the string copies of some processors crawl.
std::shared_ptr<std::byte> allocate_plain(size_t bytes) {
  constexpr size_t kPageOffset = 16;
  auto* const block =
      static_cast<std::byte*>(std::malloc(bytes < kPageBytes ? bytes + 1 : bytes + kPageBytes));
  if (block == nullptr) throw_system(fmt::format("allocate a buffer of {} bytes", bytes), ENOMEM);
  const size_t skipped = (kPageOffset - reinterpret_cast<uintptr_t>(block)) % kPageBytes;
  return {bytes < kPageBytes ? block : block + skipped, [block](std::byte*) { std::free(block); }};
}

// How many ranks, from the first, contribute to the result of this one.
int count_terms(Collective collective, int rank, int ranks) {
  if (collective == Collective::kScan) return rank + 1;
  return collective == Collective::kExclusiveScan ? std::max(rank, 1) : ranks;
}

}  // namespace

Workload::Workload(Backend& backend, const Case& subject, size_t phase)
    : rank_(backend.rank()),
      ranks_(backend.size()),
      root_rotates_(describe(subject.collective).has_root && !subject.root),
      block_bytes_(subject.count * find_dtype(subject.dtype)->size),
      input_count_(subject.count * (describe(subject.collective).sends_blocks ? ranks_ : 1)),
      inputs_(Pattern::inputs(
          subject.dtype, subject.op,
          backend.folds_canonically() ? FloatValues::kFractions : FloatValues::kWholeNumbers)),
      call_{.collective = subject.collective,
            .count = subject.count,
            .dtype = subject.dtype,
            .op = subject.op,
            .root = subject.root.value_or(0)},
      phase_(phase) {
  const CollectiveInfo& info = describe(subject.collective);
  if (info.reduces)
    folded_ = inputs_.folded(subject.op, count_terms(subject.collective, rank_, ranks_));
  const auto allocate = [&](size_t bytes) {
    return subject.shared ? backend.allocate_shared(bytes + 1) : allocate_plain(bytes);
  };

  const size_t send_bytes = block_bytes_ * (info.sends_blocks ? ranks_ : 1);
  const size_t recv_bytes = block_bytes_ * (info.receives_blocks ? ranks_ : 1);
  if (subject.in_place) {
    // The smaller buffer is this rank's block of the larger.
    send_buffer_ = allocate(std::max(send_bytes, recv_bytes));
    std::byte* const own_block = send_buffer_.get() + rank_ * block_bytes_;
    input_ = send_bytes < recv_bytes ? own_block : send_buffer_.get();
    call_.recv = recv_bytes < send_bytes ? own_block : send_buffer_.get();
  } else {
    send_buffer_ = allocate(send_bytes);
    recv_buffer_ = allocate(recv_bytes);
    input_ = send_buffer_.get();
    call_.recv = recv_buffer_.get();
  }
  call_.send = input_;

  // A rotating root reaches buffers for the first time in a timed call, so fault them in now.
  if (root_rotates_) {
    std::fill_n(input_, send_bytes, std::byte{1});
    std::fill_n(call_.recv, recv_bytes, std::byte{1});
  }
}

void Workload::advance() {
  ++phase_;
  if (root_rotates_ && ++call_.root == ranks_) call_.root = 0;
}

void Workload::write_input() {
  const bool only_root_sends = call_.collective == Collective::kBroadcast ||
                               call_.collective == Collective::kScatter ||
                               call_.collective == Collective::kScatterV;
  if (only_root_sends && rank_ != call_.root) return;
  inputs_.write(Pattern::origin(rank_) + phase_, input_count_, input_);
}

void Workload::prepare() {
  advance();
  write_input();
}

void Workload::prepare_poisoned() {
  advance();
  const Pattern poison = outputs().inverted();
  std::byte* block = call_.recv;
  for (const size_t position : output_positions()) {
    poison.write(position, call_.count, block);
    block += block_bytes_;
  }
  write_input();
}

size_t Workload::count_wrong() const {
  size_t wrong = 0;
  const std::byte* block = call_.recv;
  for (const size_t position : output_positions()) {
    wrong += outputs().count_differences(position, call_.count, block);
    block += block_bytes_;
  }
  return wrong;
}

std::vector<size_t> Workload::output_positions() const {
  const size_t start = phase_ + (describe(call_.collective).sends_blocks ? rank_ * call_.count : 0);
  std::vector<size_t> positions;
  switch (call_.collective) {
    case Collective::kAllReduce:
    case Collective::kReduceScatter:
    case Collective::kReduceScatterV:
    case Collective::kScan:
      positions.push_back(start);
      break;
    case Collective::kExclusiveScan:
      if (rank_ != 0) positions.push_back(start);
      break;
    case Collective::kReduce:
      if (rank_ == call_.root) positions.push_back(start);
      break;
    case Collective::kGather:
    case Collective::kGatherV:
      if (rank_ != call_.root) break;
      [[fallthrough]];
    case Collective::kAllGather:
    case Collective::kAllGatherV:
    case Collective::kAllToAll:
    case Collective::kAllToAllV:
    case Collective::kAllToAllW:
      for (int peer = 0; peer < ranks_; ++peer) positions.push_back(start + Pattern::origin(peer));
      break;
    case Collective::kBroadcast:
    case Collective::kScatter:
    case Collective::kScatterV:
      positions.push_back(start + Pattern::origin(call_.root));
      break;
    case Collective::kSendRecv:
    case Collective::kPermute:
      positions.push_back(start + Pattern::origin((rank_ + ranks_ - 1) % ranks_));
      break;
    case Collective::kBarrier:
      break;
  }
  return positions;
}

}  // namespace rf::bench
