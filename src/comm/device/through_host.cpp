// The route through the host. While the CPU's collective has one piece, the device fetches the next
// and stores the one before.
#include "comm/device/collective.hpp"

namespace rf::comm::on_device {

Routine CollectiveScript::run_through_host() {
  constexpr size_t kPinnedRoomBytes = 4 * kMiB;
  const size_t bytes = piece_bytes(kPinnedRoomBytes);
  const size_t pieces = divide_up(block_bytes_, bytes);
  const size_t room_bytes = round_up(bytes * std::max(send_blocks_, recv_blocks_), kApartBytes);
  std::byte* const pinned = take_block(device::kEveryDevice, 4 * room_bytes);
  const auto input = [=](size_t index) { return pinned + (index % 2 * room_bytes); };
  const auto output = [=](size_t index) { return input(index) + (2 * room_bytes); };
  for (size_t phase = 0; phase < pieces + 2; ++phase) {
    if (phase < pieces) pack(input(phase), piece_at(phase, bytes));
    if (phase >= 2) unpack(output(phase - 2), piece_at(phase - 2, bytes));
    if (phase >= 1 && phase <= pieces) {
      CollectiveCall part = call_;
      part.send = input(phase - 1);
      part.recv = output(phase - 1);
      part.count = piece_at(phase - 1, bytes).bytes / element_bytes_;
      co_await host_step(part);
    }
    co_await completion();
  }
}

}  // namespace rf::comm::on_device
