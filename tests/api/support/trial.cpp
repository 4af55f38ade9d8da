#include "api/support/trial.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

namespace rf::test {
namespace {

constexpr size_t kLineBytes = 64;
constexpr size_t kGuardBytes = 4 * kLineBytes;
constexpr char kFiller = 0x5A;

// Calls visit(piece, tile) for each repetition of each block's tile, until it returns false.
using Visitor = std::function<bool(std::span<std::byte>, const std::byte*)>;
void for_each_piece(std::span<std::byte> buffer, size_t block_bytes,
                    const std::function<Tile(size_t)>& tile_of, const Visitor& visit) {
  for (size_t start = 0; start < buffer.size(); start += block_bytes) {
    Tile tile = tile_of(start / block_bytes);
    while (tile.size() < std::min(block_bytes, 8 * kKiB)) {  // Longer pieces are quicker.
      const size_t length = tile.size();
      tile.resize(2 * length);
      std::memcpy(&tile[length], tile.data(), length);
    }
    for (size_t offset = 0; offset < block_bytes; offset += tile.size()) {
      const size_t length = std::min(tile.size(), block_bytes - offset);
      if (!visit(buffer.subspan(start + offset, length), tile.data())) return;
    }
  }
}

// Gives "" if every block of the buffer repeats its tile.
std::string first_difference(const char* name, std::span<std::byte> buffer, size_t block_bytes,
                             const std::function<Tile(size_t)>& tile_of) {
  std::string text;
  for_each_piece(buffer, block_bytes, tile_of, [&](auto piece, const std::byte* tile) {
    if (std::memcmp(piece.data(), tile, piece.size()) == 0) return true;
    const auto [actual, expected] = std::mismatch(piece.begin(), piece.end(), tile);
    const size_t offset = &*actual - buffer.data();
    text = "byte " + std::to_string(offset % block_bytes) + " of block " +
           std::to_string(offset / block_bytes) + " of " + name + " is " +
           std::to_string(static_cast<int>(*actual)) + ", not " +
           std::to_string(static_cast<int>(*expected));
    return false;
  });
  return text;
}

}  // namespace

void GuardedBuffer::allocate(size_t bytes, size_t misalignment) {
  storage_.assign(bytes + (2 * (kGuardBytes + kLineBytes)), kFiller);
  const size_t past_line = reinterpret_cast<uintptr_t>(storage_.data()) % kLineBytes;
  bytes_ = std::as_writable_bytes(std::span(storage_))
               .subspan(kGuardBytes + kLineBytes - past_line + misalignment, bytes);
}

bool GuardedBuffer::guards_are_intact() const {
  if (storage_.empty()) return true;
  static const std::string kGuard(kGuardBytes - kLineBytes, kFiller);
  return std::memcmp(bytes_.data() - kGuard.size(), kGuard.data(), kGuard.size()) == 0 &&
         std::memcmp(bytes_.data() + bytes_.size(), kGuard.data(), kGuard.size()) == 0;
}

Trial::Trial(rf_comm* comm, const Call& call, uint64_t seed, Placement placement)
    : comm_(comm),
      call_(call),
      rank_(rf_comm_rank(comm)),
      seed_(seed),
      oracle_(call, rf_comm_size(comm), seed),
      block_bytes_(call.count * rf_dtype_size(call.dtype)) {
  Random choices = Random(~seed).branch(rank_);
  const auto misalignment = [&] { return choices.below(2) * choices.below(kLineBytes); };
  if (placement == kEachRankChooses) placement = kPlacements.at(choices.below(3));
  in_place_ = placement != kOutOfPlace;
  null_for_empty_ = choices.below(2) == 0;

  const size_t send_bytes = block_bytes_ * call.send_blocks(rank_, rf_comm_size(comm));
  const size_t recv_bytes = block_bytes_ * call.recv_blocks(rank_, rf_comm_size(comm));
  if (in_place_) {
    const size_t own_block = block_bytes_ * rank_;
    const bool recv_is_own_block = call.function == kReduceScatter && placement == kInPlace;
    buffers_[0].allocate(std::max(send_bytes, recv_bytes), misalignment());
    send_ = buffers_[0].bytes().subspan(call.function == kAllGather ? own_block : 0, send_bytes);
    recv_ = buffers_[0].bytes().subspan(recv_is_own_block ? own_block : 0, recv_bytes);
  } else {
    buffers_[0].allocate(send_bytes, misalignment());
    buffers_[1].allocate(recv_bytes, misalignment());
    send_ = buffers_[0].bytes();
    recv_ = buffers_[1].bytes();
  }
  for_each_piece(
      send_, block_bytes_, [&](size_t block) { return oracle_.input(rank_, block); },
      [](auto piece, const std::byte* tile) {
        std::memcpy(piece.data(), tile, piece.size());
        return true;
      });
}

rf_status Trial::run(double timeout_seconds) {
  rf_call_options options{};
  options.struct_size = sizeof options;
  options.timeout_seconds = timeout_seconds;
  std::array<std::byte, 8> scale{};
  if (call_.reduces() && call_.op == RF_PREMUL_SUM) {
    scale = oracle_.scale(rank_);
    options.scale = scale.data();
  }
  const bool all_default = timeout_seconds == 0 && options.scale == nullptr;
  const auto address = [&](std::span<std::byte> buffer) {
    return buffer.empty() && null_for_empty_ ? nullptr : buffer.data();
  };
  return invoke(comm_, call_, address(send_), address(recv_), all_default ? nullptr : &options);
}

void Trial::overwrite_buffers() {
  for (const std::span<std::byte> buffer : {send_, recv_}) {
    std::memset(buffer.data(), ~kFiller, buffer.size());
  }
}

std::string Trial::fault_after_failure() const {
  if (!std::ranges::all_of(buffers_, &GuardedBuffer::guards_are_intact)) {
    return labelled("bytes outside the buffers were written");
  }
  if (in_place_ && !recv_.empty()) return "";
  return labelled(first_difference("send", send_, block_bytes_,
                                   [&](size_t block) { return oracle_.input(rank_, block); }));
}

std::string Trial::fault_after_success() const {
  const std::string fault = first_difference(
      "recv", recv_, block_bytes_, [&](size_t block) { return oracle_.output(rank_, block); });
  return fault.empty() ? fault_after_failure() : labelled(fault);
}

std::string Trial::run_and_find_fault() {
  const rf_status status = run();
  if (status == RF_OK) return fault_after_success();
  return labelled(std::string(rf_status_name(status)) + ": " + rf_last_error());
}

std::string Trial::labelled(const std::string& fault) const {
  if (fault.empty()) return "";
  return describe(call_) + (in_place_ ? " in place" : "") + " with seed " + std::to_string(seed_) +
         " on rank " + std::to_string(rank_) + ": " + fault;
}

}  // namespace rf::test
