#include "api/support/trial.hpp"

#include <algorithm>
#include <cstring>

namespace rf::test {
namespace {

constexpr size_t kLineBytes = 64;
constexpr size_t kGuardBytes = 3 * kLineBytes;
constexpr int kFiller = 0x5A;

void fill(std::span<std::byte> bytes, int value) { std::memset(bytes.data(), value, bytes.size()); }

bool is_filler(std::span<const std::byte> bytes) {
  return bytes.empty() || (bytes[0] == std::byte{kFiller} &&
                           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

bool gaps_are_intact(std::span<const std::byte> buffer, const BufferLayout& layout) {
  return std::ranges::all_of(layout.blocks, [&](const Block& block) {
    return is_filler(buffer.subspan(block.offset - block.gap, block.gap));
  });
}

// Calls visit(block, piece, tile) for each repetition of each block's tile, until it returns false.
using TileOf = std::function<Tile(const Block&)>;
using Visitor = std::function<bool(const Block&, std::span<std::byte>, const std::byte*)>;
void for_each_piece(std::span<std::byte> buffer, const BufferLayout& layout, const TileOf& tile_of,
                    const Visitor& visit) {
  for (const Block& block : layout.blocks) {
    if (block.bytes == 0) continue;
    Tile tile = tile_of(block);
    while (tile.size() < std::min(block.bytes, 8 * kKiB)) {  // Longer pieces are quicker.
      const size_t length = tile.size();
      tile.resize(2 * length);
      std::memcpy(&tile[length], tile.data(), length);
    }
    for (size_t offset = 0; offset < block.bytes; offset += tile.size()) {
      const size_t length = std::min(tile.size(), block.bytes - offset);
      if (!visit(block, buffer.subspan(block.offset + offset, length), tile.data())) return;
    }
  }
}

// Gives "" if every block of the buffer repeats its tile.
std::string first_difference(const char* name, std::span<std::byte> buffer,
                             const BufferLayout& layout, const TileOf& tile_of) {
  std::string text;
  for_each_piece(buffer, layout, tile_of,
                 [&](const Block& block, auto piece, const std::byte* tile) {
                   if (std::memcmp(piece.data(), tile, piece.size()) == 0) return true;
                   const auto [actual, expected] = std::mismatch(piece.begin(), piece.end(), tile);
                   text = "byte " + std::to_string(&*actual - &buffer[block.offset]) +
                          " of block " + std::to_string(block.index) + " of " + name + " is " +
                          std::to_string(static_cast<int>(*actual)) + ", not " +
                          std::to_string(static_cast<int>(*expected));
                   return false;
                 });
  return text;
}

bool can_be_in_place(const Call& call) {
  if (call.function == kAllToAllV || call.function == kAllToAllW) return call.shape % 2 == 0;
  return call.function != kSendRecv;
}

}  // namespace

void GuardedBuffer::allocate(size_t bytes, size_t misalignment, const Allocator& allocator) {
  const size_t total = bytes + (2 * (kGuardBytes + kLineBytes));
  storage_ = allocator ? allocator(total)
                       : std::shared_ptr<void>(operator new(total),
                                               [](void* memory) { operator delete(memory); });
  const std::span storage(static_cast<std::byte*>(storage_.get()), total);
  fill(storage, kFiller);
  const size_t past_line = reinterpret_cast<uintptr_t>(storage.data()) % kLineBytes;
  bytes_ = storage.subspan(kGuardBytes + kLineBytes - past_line + misalignment, bytes);
}

bool GuardedBuffer::guards_are_intact() const {
  return !storage_ || (is_filler({bytes_.data() - kGuardBytes, kGuardBytes}) &&
                       is_filler({bytes_.data() + bytes_.size(), kGuardBytes}));
}

Trial::Trial(rf_comm* comm, const Call& call, uint64_t seed, Placement placement,
             const Allocators& allocators)
    : comm_(comm),
      call_(call),
      rank_(rf_comm_rank(comm)),
      seed_(seed),
      oracle_(call, rf_comm_size(comm), seed),
      send_layout_(send_layout(call, rank_, rf_comm_size(comm))),
      recv_layout_(recv_layout(call, rank_, rf_comm_size(comm))),
      element_size_(call.element_size()) {
  Random choices = Random(~seed).branch(~rank_);
  const auto misalignment = [&] { return choices.below(2) * choices.below(kLineBytes); };
  if (placement == kEachRankChooses) placement = kPlacements.at(choices.below(3));
  in_place_ = placement != kOutOfPlace && can_be_in_place(call);
  null_for_empty_ = choices.below(2) == 0;

  if (in_place_) {
    // A buffer of one block lies at this rank's block of the other.
    const auto start = [&](const BufferLayout& other, bool is_inside) {
      return is_inside && !other.blocks.empty() ? other.blocks[rank_].offset : 0;
    };
    const bool send_is_inside = call.splits_recv() && !call.splits_send();
    const bool recv_is_inside = call.splits_send() && !call.splits_recv() &&
                                !(call.reduces() && placement == kInPlaceAtStart);
    buffers_[0].allocate(std::max(send_layout_.bytes, recv_layout_.bytes), misalignment(),
                         allocators.send);
    send_ = buffers_[0].bytes().subspan(start(recv_layout_, send_is_inside), send_layout_.bytes);
    recv_ = buffers_[0].bytes().subspan(start(send_layout_, recv_is_inside), recv_layout_.bytes);
  } else {
    buffers_[0].allocate(send_layout_.bytes, misalignment(), allocators.send);
    buffers_[1].allocate(recv_layout_.bytes, misalignment(), allocators.recv);
    send_ = buffers_[0].bytes();
    recv_ = buffers_[1].bytes();
  }
  fill_send();
}

void Trial::fill_send() {
  for_each_piece(
      send_, send_layout_, [&](const Block& block) { return oracle_.input(rank_, block); },
      [](const Block&, auto piece, const std::byte* tile) {
        std::memcpy(piece.data(), tile, piece.size());
        return true;
      });
}

rf_status Trial::run(double timeout_seconds) {
  rf_call_options options{};
  options.timeout_seconds = timeout_seconds;
  return run(options);
}

rf_status Trial::run(rf_call_options options) {
  std::array<std::byte, 8> scale{};
  if (call_.reduces() && call_.op == RF_PREMUL_SUM) {
    scale = oracle_.scale(rank_);
    options.scale = scale.data();
  }
  if (call_.reduces() && call_.op == RF_USER) {
    options.user_function = mix_elements;
    options.user_context = &element_size_;
    options.user_element_size = call_.user_element_size;
  }
  if (call_.tag != 0) options.tag = call_.tag;
  const bool all_default = std::ranges::all_of(std::as_bytes(std::span(&options, 1)),
                                               [](std::byte byte) { return byte == std::byte{}; });
  options.struct_size = sizeof options;
  const auto address = [&](std::span<std::byte> buffer) {
    if (buffer.empty() && null_for_empty_) return static_cast<std::byte*>(nullptr);
    return relocate ? relocate(buffer.data()) : buffer.data();
  };
  const rf_status status =
      invoke(comm_, call_, address(send_), address(recv_), all_default ? nullptr : &options);
  explicit_bzero(scale.data(), scale.size());  // A request must have copied it.
  return status;
}

void Trial::renew() {
  oracle_.renew();
  fill(recv_, kFiller);
  fill_send();
}

void Trial::overwrite_buffers() {
  fill(send_, ~kFiller);
  fill(recv_, ~kFiller);
}

std::string Trial::find_stray_write() const {
  const bool intact = std::ranges::all_of(buffers_, &GuardedBuffer::guards_are_intact) &&
                      gaps_are_intact(send_, send_layout_) && gaps_are_intact(recv_, recv_layout_);
  return intact ? "" : "bytes outside the blocks were written";
}

std::string Trial::find_change_to_send() const {
  return first_difference("send", send_, send_layout_,
                          [&](const Block& block) { return oracle_.input(rank_, block); });
}

std::string Trial::fault_before_start() const {
  if (!in_place_ && !is_filler(recv_)) return labelled("recv was written");
  return labelled(find_stray_write() + find_change_to_send());
}

std::string Trial::fault_after_failure() const {
  const bool keeps_send = !in_place_ || recv_.empty() || (call_.has_root() && !call_.reduces());
  return labelled(find_stray_write() + (keeps_send ? find_change_to_send() : ""));
}

std::string Trial::fault_after_success() const {
  const std::string fault = first_difference("recv", recv_, recv_layout_, [&](const Block& block) {
    return oracle_.output(rank_, block);
  });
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
